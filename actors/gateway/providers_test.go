package gateway

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
)

// exchange has a provider's SDK send turns to a server that gives one answer.
func exchange(t *testing.T, name string, status int, body string, turns ...messages.Turn) (answer messages.Answer, failure *messages.Failure, sent string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		raw, _ := io.ReadAll(r.Body)
		sent = string(raw)
		w.Header().Set("Content-Type", map[bool]string{true: "text/event-stream", false: "application/json"}[status == http.StatusOK])
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	defer server.Close()
	l := line{settings: messages.Provider{Name: name, Model: "m", BaseURL: server.URL}, key: "dummy-key"}
	var err error
	l.provider, err = newProvider(t.Context(), l.settings, l.key)
	require.NoError(t, err)
	answer, err = l.chat(t.Context(), messages.Chat{Turns: append([]messages.Turn{{Text: "hello"}}, turns...)}, l.settings, func(string) {})
	if err != nil {
		failure = classify(err, l)
	}
	answer.ByModel, answer.ReasoningBy = true, name
	return answer, failure, sent
}

func data(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

func anthropicStops(reason string) string {
	return "event: message_start\n" + data(`{"type":"message_start","message":{"content":[]}}`) +
		"event: message_delta\n" + data(`{"type":"message_delta","delta":{"stop_reason":"`+reason+`"}}`)
}

func geminiStops(reason, parts string) string {
	return data(`{"candidates":[{"content":{"parts":[` + parts + `]},"finishReason":"` + reason + `"}]}`)
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		provider string
		status   int
		body     string
		class    messages.Class
		cause    string
	}{
		{"openai", 200, data(`{"choices":[{"delta":{},"finish_reason":"content_filter"}]}`), messages.Rejected, "^openai withheld"},
		{"openai", 200, data(`{"error":{"code":500,"message":"Context size has been exceeded.","type":"server_error"}}`), messages.Rejected, "^" + messages.ContextExceeded},
		{"openai", 200, data(`{"error":{"message":"It broke."}}`), messages.Transient, "It broke"},
		{"openai", 400, `{"object":"error","message":"This model's maximum context length is 4096 tokens.","code":400}`, messages.Rejected, "^" + messages.ContextExceeded},
		{"openai", 404, `{"error":"model 'm' not found"}`, messages.Config, "model 'm' not found"},
		{"openai", 401, `<html>Sign in, dummy-key</html>`, messages.Auth, `Sign in, \[key\]`},
		{"openai", 403, ``, messages.Auth, "Forbidden"},
		{"anthropic", 200, anthropicStops("refusal"), messages.Rejected, "^anthropic withheld"},
		{"anthropic", 200, "event: error\n" + data(`{"type":"error","error":{"type":"rate_limit_error","message":"Slow down."}}`), messages.RateLimit, "Slow down"},
		{"anthropic", 502, `<html>The proxy is down</html>`, messages.Transient, "The proxy is down"},
		{"gemini", 200, geminiStops("SAFETY", ""), messages.Rejected, "^gemini withheld its answer: SAFETY"},
		{"gemini", 200, geminiStops("MALFORMED_FUNCTION_CALL", ""), messages.MalformedResponse, "MALFORMED_FUNCTION_CALL"},
	} {
		_, failure, _ := exchange(t, c.provider, c.status, c.body)
		if assert.NotNil(t, failure, c.body) {
			assert.Equal(t, c.class, failure.Class, c.body)
			assert.Regexp(t, c.cause, failure.Cause)
		}
	}
}

func TestGeminisDelayIsInItsDetails(t *testing.T) {
	_, failure, _ := exchange(t, "gemini", 429, `{"error":{"code":429,"message":"Check your plan and billing details.","details":[{"retryDelay":"26s"}]}}`)
	assert.Equal(t, messages.RateLimit, failure.Class)
	assert.WithinDuration(t, time.Now().Add(26*time.Second), failure.ResetAt, 5*time.Second)
}

func TestUnusualAnswers(t *testing.T) {
	answer, _, _ := exchange(t, "anthropic", 200, anthropicStops("model_context_window_exceeded"))
	assert.True(t, answer.CutShort)

	answer, _, _ = exchange(t, "openai", 200, data(`{"choices":[{"delta":{"refusal":"I cannot."},"finish_reason":"stop"}]}`))
	assert.Equal(t, "I cannot.", answer.Text)

	call := `{"choices":[{"delta":{"tool_calls":[{"index":0,"id":%q,"function":{"name":"read","arguments":"{}"}}]},"finish_reason":"tool_calls"}]}`
	answer, _, _ = exchange(t, "openai", 200, data(fmt.Sprintf(call, "a"), fmt.Sprintf(call, "b")))
	assert.Equal(t, []messages.ToolCall{{ID: "a", Name: "read", Arguments: "{}"}, {ID: "b", Name: "read", Arguments: "{}"}}, answer.Calls)
}

func TestHistoryIsSentInAFormThatTheAPITakes(t *testing.T) {
	call := messages.ToolCall{ID: "functions.read:0", Name: "read", Arguments: "null"}
	history := []messages.Turn{
		{ByModel: true}, {Text: "go on"},
		{ByModel: true, Text: "\n", Calls: []messages.ToolCall{call}}, {Results: []messages.ToolResult{{Call: call, Text: "text"}}},
	}
	_, _, sent := exchange(t, "anthropic", 200, "", history...)
	assert.Contains(t, sent, `{"content":[{"text":"(empty)","type":"text"}],"role":"assistant"}`)
	assert.Contains(t, sent, `{"content":[{"id":"functions_read_0","input":{},`)
	assert.Contains(t, sent, `"tool_use_id":"functions_read_0"`)

	own, _, _ := exchange(t, "gemini", 200, geminiStops("STOP", `{"functionCall":{"name":"list"},"thoughtSignature":"c2ln"},{"text":""}`))
	assert.Equal(t, "{}", own.Calls[0].Arguments)
	_, _, sent = exchange(t, "gemini", 200, "", append(history, own.Turn)...)
	assert.Contains(t, sent, `"parts":[{"text":"(empty)"}]`)
	assert.Contains(t, sent, `"thoughtSignature":"skip/thought/signature/validator"`, "the same bytes, in the other base64")
	assert.Contains(t, sent, `"parts":[{"functionCall":{"name":"list"},"thoughtSignature":"c2ln"}]`)
}
