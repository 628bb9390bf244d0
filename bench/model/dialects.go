package model

import (
	"encoding/json"
	"fmt"
	"net/http"
)

type reply struct {
	w      http.ResponseWriter
	stream bool
}

// send writes a server-sent event, or the whole body where no stream was asked for.
func (r reply) send(data string) {
	if !r.stream {
		r.w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(r.w, data)
		return
	}
	r.w.Header().Set("Content-Type", "text/event-stream")
	_, _ = fmt.Fprintf(r.w, "data: %s\n\n", data)
}

// event sends a named event whose data repeats the name as its type.
func (r reply) event(name, fields string) {
	r.w.Header().Set("Content-Type", "text/event-stream")
	_, _ = fmt.Fprintf(r.w, "event: %s\ndata: {\"type\":%q%s}\n\n", name, name, fields)
}

func quote(s string) string {
	quoted, _ := json.Marshal(s) // a string always encodes
	return string(quoted)
}

func anthropic(r reply, s turn) {
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+quote(s.Text)+`}`, "end_turn"
	if s.Tool != nil {
		block = fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, s.ID, s.Tool.Name)
		delta, stop = `{"type":"input_json_delta","partial_json":`+quote(s.Tool.Arguments)+`}`, "tool_use"
	}
	r.event("message_start", fmt.Sprintf(`,"message":{"id":"msg_1","type":"message","role":"assistant","model":"scripted","content":[],"usage":{"input_tokens":%d,"output_tokens":0}}`, InputTokens))
	blocks := [][2]string{{block, delta}}
	if s.Thought != "" {
		blocks = [][2]string{{`{"type":"thinking","thinking":"","signature":""}`, `{"type":"signature_delta","signature":` + quote(s.Thought) + `}`}, blocks[0]}
	}
	for i, parts := range blocks {
		index := fmt.Sprint(`,"index":`, i)
		r.event("content_block_start", index+`,"content_block":`+parts[0])
		r.event("content_block_delta", index+`,"delta":`+parts[1])
		r.event("content_block_stop", index)
	}
	r.event("message_delta", fmt.Sprintf(`,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, stop, OutputTokens))
	r.event("message_stop", "")
}

func openAIResponses(r reply, s turn) {
	item := `{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":` + quote(s.Text) + `}]}`
	if s.Tool != nil {
		namespace := ""
		if s.Tool.Namespace != "" {
			namespace = `"namespace":` + quote(s.Tool.Namespace) + ","
		}
		item = fmt.Sprintf(`{"type":"function_call","call_id":%q,%s"name":%q,"arguments":%s}`, s.ID, namespace, s.Tool.Name, quote(s.Tool.Arguments))
	}
	r.event("response.created", `,"response":{"id":"resp_1"}`)
	r.event("response.output_item.done", `,"output_index":0,"item":`+item)
	r.event("response.completed", fmt.Sprintf(`,"response":{"id":"resp_1","usage":{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d}}`,
		InputTokens, OutputTokens, InputTokens+OutputTokens))
}

func openAIChat(r reply, s turn) {
	message, stop := `{"role":"assistant","reasoning_content":`+quote(s.Thought)+`,"content":`+quote(s.Text)+`}`, "stop"
	if s.Tool != nil {
		message = fmt.Sprintf(`{"role":"assistant","reasoning_content":%s,"tool_calls":[{"index":0,"id":%q,"type":"function","function":{"name":%q,"arguments":%s}}]}`,
			quote(s.Thought), s.ID, s.Tool.Name, quote(s.Tool.Arguments))
		stop = "tool_calls"
	}
	object, field := "chat.completion", "message"
	if r.stream {
		object, field = "chat.completion.chunk", "delta"
		defer r.send("[DONE]")
	}
	r.send(fmt.Sprintf(`{"id":"chat_1","object":%q,"created":1,"model":"scripted","choices":[{"index":0,%q:%s,"finish_reason":%q}],"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}}`,
		object, field, message, stop, InputTokens, OutputTokens, InputTokens+OutputTokens))
}

func gemini(r reply, s turn) {
	part := `{"text":` + quote(s.Text) + `}`
	if s.Tool != nil {
		part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, s.Tool.Name, s.Tool.Arguments)
	}
	if s.Thought != "" {
		part = `{"thought":true,"text":` + quote(s.Thought) + `},` + part
	}
	r.send(fmt.Sprintf(`{"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d}}`,
		part, InputTokens, OutputTokens, InputTokens+OutputTokens))
}
