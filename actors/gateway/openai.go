package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/shared"

	"bcode/actors/kit/llama"
	"bcode/messages"
)

// reasoningField is where llama-server and other compatible servers put the model's thinking.
const reasoningField = "reasoning_content"

// openAI speaks chat completions: to OpenAI, to a compatible service, and to llama-server.
type openAI struct{ options []option.RequestOption }

// Only the services are made, since the SDK's client would read the vendor's variables.
func newOpenAI(settings messages.Provider, key string) openAI {
	options := []option.RequestOption{option.WithBaseURL(cmp.Or(settings.BaseURL, "https://api.openai.com/v1")), option.WithMaxRetries(0), option.WithMiddleware(readRefusal)}
	if key != "" {
		options = append(options, option.WithAPIKey(key))
	}
	return openAI{options}
}

func newLocal(endpoint messages.Endpoint, key string, release func()) (provider, func()) {
	client, local := llama.Client(endpoint), newOpenAI(messages.Provider{BaseURL: llama.BaseURL(endpoint) + "/v1"}, key)
	local.options = append(local.options, option.WithHTTPClient(client))
	done := func() {
		client.CloseIdleConnections()
		release()
	}
	if endpoint.Socket != "" {
		return managed{local, client, llama.BaseURL(endpoint)}, done
	}
	return local, done
}

func (o openAI) chat(ctx context.Context, chat messages.Chat, settings messages.Provider, onText func(string)) (answer messages.Answer, err error) {
	params, err := openAIParams(chat, settings)
	if err != nil {
		return answer, err
	}
	service := openai.NewChatCompletionService(o.options...)
	stream := service.NewStreaming(ctx, params)
	defer stream.Close()
	var text, reasoning strings.Builder
	calls, finish := map[int64]int{}, ""
	for stream.Next() {
		chunk := stream.Current()
		if chunk.Usage.TotalTokens > 0 {
			answer.Usage = messages.Usage{InputTokens: int(chunk.Usage.PromptTokens), OutputTokens: int(chunk.Usage.CompletionTokens)}
			answer.CachedTokens = int(chunk.Usage.PromptTokensDetails.CachedTokens)
		}
		if len(chunk.Choices) == 0 {
			continue
		}
		delta := chunk.Choices[0].Delta
		finish = cmp.Or(chunk.Choices[0].FinishReason, finish)
		text.WriteString(delta.Content + delta.Refusal)
		onText(delta.Content + delta.Refusal)
		var thought string
		_ = json.Unmarshal([]byte(delta.JSON.ExtraFields[reasoningField].Raw()), &thought) // most chunks have none
		reasoning.WriteString(thought)
		for _, part := range delta.ToolCalls {
			// Some compatible servers give every call the index 0.
			if at, begun := calls[part.Index]; !begun || (part.Function.Name != "" && part.ID != "" && part.ID != answer.Calls[at].ID) {
				calls[part.Index], answer.Calls = len(answer.Calls), append(answer.Calls, messages.ToolCall{})
			}
			call := &answer.Calls[calls[part.Index]]
			call.ID, call.Name, call.Arguments = cmp.Or(call.ID, part.ID), cmp.Or(call.Name, part.Function.Name), call.Arguments+part.Function.Arguments
		}
	}
	if err := stream.Err(); err != nil || finish == "" {
		return answer, fromOpenAI(cmp.Or(err, errCutOff))
	}
	if finish == "content_filter" {
		return answer, withheld(settings.Name, finish)
	}
	answer.Text, answer.CutShort = text.String(), finish == "length"
	if reasoning.Len() > 0 {
		answer.Reasoning, err = json.Marshal(reasoning.String())
	}
	return answer, err
}

func openAIParams(chat messages.Chat, settings messages.Provider) (openai.ChatCompletionNewParams, error) {
	params := openai.ChatCompletionNewParams{
		Model: settings.Model, ReasoningEffort: shared.ReasoningEffort(settings.Effort),
		StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
	}
	// OpenAI's newer models refuse the older name, which is the one that other servers know.
	if limit := openai.Int(int64(chat.MaxTokens)); chat.MaxTokens > 0 && settings.Name == "openai" {
		params.MaxCompletionTokens = limit
	} else if chat.MaxTokens > 0 {
		params.MaxTokens = limit
	}
	for _, tool := range chat.Tools {
		definition := shared.FunctionDefinitionParam{Name: tool.Name, Description: openai.String(tool.Description)}
		if err := json.Unmarshal(tool.Parameters, &definition.Parameters); err != nil {
			return params, badTool(tool, err)
		}
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(definition))
	}
	if chat.System != "" {
		params.Messages = append(params.Messages, openai.SystemMessage(chat.System))
	}
	for _, turn := range chat.Turns {
		for _, result := range turn.Results {
			params.Messages = append(params.Messages, openai.ToolMessage(result.Text, result.Call.ID))
		}
		if turn.ByModel {
			params.Messages = append(params.Messages, openAIModelTurn(turn, reasoningOf(turn, settings)))
		} else if turn.Text != "" {
			params.Messages = append(params.Messages, openai.UserMessage(turn.Text))
		}
	}
	return params, nil
}

func openAIModelTurn(turn messages.Turn, reasoning json.RawMessage) openai.ChatCompletionMessageParamUnion {
	message := openai.AssistantMessage(turn.Text)
	for _, call := range turn.Calls {
		message.OfAssistant.ToolCalls = append(message.OfAssistant.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{
			OfFunction: &openai.ChatCompletionMessageFunctionToolCallParam{
				ID: call.ID, Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Name, Arguments: call.Arguments},
			},
		})
	}
	// Left out, it would change the prompt's start and so void the server's cache.
	if reasoning != nil {
		message.OfAssistant.SetExtraFields(map[string]any{reasoningField: reasoning})
	}
	return message
}

func (o openAI) models(ctx context.Context) (models []messages.RemoteModel, err error) {
	service := openai.NewModelService(o.options...)
	pages := service.ListAutoPaging(ctx)
	for pages.Next() {
		models = append(models, messages.RemoteModel{ID: pages.Current().ID})
	}
	return models, pages.Err()
}

// readRefusal comes before the SDK, which takes only OpenAI's own form of error and
// otherwise loses the cause or the status. Compatible servers and proxies have other forms.
func readRefusal(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	const longest = 64 << 10
	response, err := next(request)
	if err != nil || response.StatusCode < http.StatusBadRequest {
		return response, err
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, longest)) // the status alone will do
	return nil, &apiError{response.StatusCode, response.Header, cmp.Or(openAIErrorText(body), http.StatusText(response.StatusCode))}
}

func fromOpenAI(err error) error {
	if broken, ok := errors.AsType[*ssestream.StreamError](err); ok {
		return &apiError{http.StatusOK, nil, openAIErrorText(broken.Event.Data)}
	}
	return err
}

func openAIErrorText(body []byte) string {
	var usual struct {
		Error struct{ Message, Code, Type string }
	}
	_ = json.Unmarshal(body, &usual) // llama-server's code is a number
	if e := usual.Error; e.Message != "" {
		return strings.TrimSpace(e.Message + " " + cmp.Or(e.Code, e.Type))
	}
	return strings.TrimSpace(string(body))
}
