package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"bcode/actors/kit/lazy"
	"bcode/messages"
)

// anthropicMaxTokens is for a call that sets no limit, which this API requires.
const anthropicMaxTokens = 16_000

type anthropicAPI struct{ options []option.RequestOption }

func newAnthropic(settings messages.Provider, key string) anthropicAPI {
	return anthropicAPI{[]option.RequestOption{
		option.WithBaseURL(cmp.Or(settings.BaseURL, "https://api.anthropic.com")), option.WithAPIKey(key), option.WithMaxRetries(0),
	}}
}

// thinkingBlock is a thought with its signature, or one that the provider has sealed as Data.
type thinkingBlock struct{ Thinking, Signature, Data string }

func (a anthropicAPI) chat(ctx context.Context, chat messages.Chat, settings messages.Provider, onText func(string)) (answer messages.Answer, err error) {
	params, err := anthropicParams(chat, settings)
	if err != nil {
		return answer, err
	}
	service := anthropic.NewMessageService(a.options...)
	stream := service.NewStreaming(ctx, params)
	defer stream.Close()
	var message anthropic.Message
	for stream.Next() {
		if err := message.Accumulate(stream.Current()); err != nil {
			return answer, err
		}
		onText(stream.Current().Delta.Text)
	}
	if err := stream.Err(); err != nil || message.StopReason == "" {
		return answer, fromAnthropic(cmp.Or(err, errCutOff))
	}
	if message.StopReason == anthropic.StopReasonRefusal {
		return answer, withheld(settings.Name, cmp.Or(message.StopDetails.Explanation, "a refusal"))
	}
	var thoughts []thinkingBlock
	for _, block := range message.Content {
		switch block.Type {
		case "text":
			answer.Text += block.Text
		case "tool_use":
			answer.Calls = append(answer.Calls, messages.ToolCall{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
		case "thinking", "redacted_thinking":
			thoughts = append(thoughts, thinkingBlock{block.Thinking, block.Signature, block.Data})
		}
	}
	used := message.Usage
	answer.Usage = messages.Usage{InputTokens: int(used.InputTokens + used.CacheReadInputTokens + used.CacheCreationInputTokens), OutputTokens: int(used.OutputTokens)}
	answer.CachedTokens = int(used.CacheReadInputTokens)
	answer.CutShort = message.StopReason == anthropic.StopReasonMaxTokens || message.StopReason == anthropic.StopReasonModelContextWindowExceeded
	if thoughts != nil {
		answer.Reasoning, err = json.Marshal(thoughts)
	}
	return answer, err
}

func anthropicParams(chat messages.Chat, settings messages.Provider) (anthropic.MessageNewParams, error) {
	params := anthropic.MessageNewParams{
		Model: settings.Model, MaxTokens: int64(cmp.Or(chat.MaxTokens, anthropicMaxTokens)), CacheControl: anthropic.NewCacheControlEphemeralParam(),
	}
	if settings.Effort != "" {
		params.Thinking.OfAdaptive = &anthropic.ThinkingConfigAdaptiveParam{}
		if params.OutputConfig.Effort = anthropic.OutputConfigEffort(settings.Effort); settings.Effort == "minimal" {
			params.OutputConfig.Effort = anthropic.OutputConfigEffortLow
		}
	}
	if chat.System != "" {
		params.System = []anthropic.TextBlockParam{{Text: chat.System}}
	}
	for _, tool := range chat.Tools {
		definition := anthropic.ToolParam{Name: tool.Name, Description: anthropic.String(tool.Description)}
		if err := json.Unmarshal(tool.Parameters, &definition.InputSchema.ExtraFields); err != nil {
			return params, badTool(tool, err)
		}
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &definition})
	}
	for _, turn := range chat.Turns {
		if blocks := anthropicBlocks(turn, reasoningOf(turn, settings)); turn.ByModel {
			params.Messages = append(params.Messages, anthropic.NewAssistantMessage(blocks...))
		} else {
			params.Messages = append(params.Messages, anthropic.NewUserMessage(blocks...))
		}
	}
	return params, nil
}

// anthropicBlocks puts thoughts and tool results first, as the API demands.
func anthropicBlocks(turn messages.Turn, reasoning []byte) (blocks []anthropic.ContentBlockParamUnion) {
	var thoughts []thinkingBlock
	_ = json.Unmarshal(reasoning, &thoughts) // most turns have none
	for _, thought := range thoughts {
		if thought.Data != "" {
			blocks = append(blocks, anthropic.NewRedactedThinkingBlock(thought.Data))
		} else {
			blocks = append(blocks, anthropic.NewThinkingBlock(thought.Signature, thought.Thinking))
		}
	}
	for _, result := range turn.Results {
		blocks = append(blocks, anthropic.NewToolResultBlock(anthropicID(result.Call), textOf(messages.Turn{Text: result.Text}), false))
	}
	if text := textOf(turn); text != "" {
		blocks = append(blocks, anthropic.NewTextBlock(text))
	}
	for _, call := range turn.Calls {
		blocks = append(blocks, anthropic.NewToolUseBlock(anthropicID(call), argumentsOf(call), call.Name))
	}
	return blocks
}

var notInID = lazy.Regexp(`[^a-zA-Z0-9_-]`)

// anthropicID keeps to the characters that the API allows, which another provider's ids need not.
func anthropicID(call messages.ToolCall) string { return notInID().ReplaceAllString(call.ID, "_") }

func (a anthropicAPI) models(ctx context.Context) (models []messages.RemoteModel, err error) {
	service := anthropic.NewModelService(a.options...)
	pages := service.ListAutoPaging(ctx, anthropic.ModelListParams{})
	for pages.Next() {
		models = append(models, messages.RemoteModel{ID: pages.Current().ID, Context: int(pages.Current().MaxInputTokens)})
	}
	return models, fromAnthropic(pages.Err())
}

func fromAnthropic(err error) error {
	if refusal, ok := errors.AsType[*anthropic.Error](err); ok && refusal.Response != nil {
		// A proxy may answer in HTML.
		said := cmp.Or(refusal.Message, refusal.RawJSON(), http.StatusText(refusal.StatusCode))
		return &apiError{refusal.StatusCode, refusal.Response.Header, said + " " + string(refusal.Type())}
	}
	return err
}
