package gateway

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/genai"

	"bcode/messages"
)

type gemini struct{ client *genai.Client }

func newGemini(ctx context.Context, settings messages.Provider, key string) (gemini, error) {
	client, err := genai.NewClient(ctx, &genai.ClientConfig{APIKey: key, Backend: genai.BackendGeminiAPI, HTTPOptions: genai.HTTPOptions{
		BaseURL: cmp.Or(settings.BaseURL, "https://generativelanguage.googleapis.com"), RetryOptions: &genai.HTTPRetryOptions{Attempts: new(int32(1))},
	}})
	return gemini{client}, err
}

func (g gemini) chat(ctx context.Context, chat messages.Chat, settings messages.Provider, onText func(string)) (answer messages.Answer, err error) {
	var contents []*genai.Content
	for _, turn := range chat.Turns {
		contents = append(contents, geminiContent(turn, reasoningOf(turn, settings)))
	}
	var parts []*genai.Part
	var finish genai.FinishReason
	for response, err := range g.client.Models.GenerateContentStream(ctx, settings.Model, contents, geminiConfig(chat, settings)) {
		if err != nil {
			return answer, fromGemini(err)
		}
		if used := response.UsageMetadata; used != nil {
			answer.Usage = messages.Usage{InputTokens: int(used.PromptTokenCount), OutputTokens: int(used.CandidatesTokenCount + used.ThoughtsTokenCount)}
			answer.CachedTokens = int(used.CachedContentTokenCount)
		}
		if feedback := response.PromptFeedback; feedback != nil && feedback.BlockReason != "" {
			return answer, messages.Fail(messages.Rejected, "gemini blocked the prompt: %s", feedback.BlockReason)
		}
		if len(response.Candidates) == 0 {
			continue
		}
		finish = cmp.Or(response.Candidates[0].FinishReason, finish)
		for _, part := range cmp.Or(response.Candidates[0].Content, &genai.Content{}).Parts {
			// The SDK would send an empty text back as a part with no data, which the API refuses.
			if part.Text != "" || part.FunctionCall != nil {
				parts = append(parts, part)
			}
			if !part.Thought {
				answer.Text += part.Text
				onText(part.Text)
			}
			if call := part.FunctionCall; call != nil {
				arguments := []byte("{}")
				if call.Args != nil {
					arguments, _ = json.Marshal(call.Args) // they came as JSON
				}
				answer.Calls = append(answer.Calls, messages.ToolCall{ID: cmp.Or(call.ID, messages.NewID(ownCallID)), Name: call.Name, Arguments: string(arguments)})
			}
		}
	}
	switch finish {
	case "":
		return answer, errCutOff
	case genai.FinishReasonStop, genai.FinishReasonUnspecified:
	case genai.FinishReasonMaxTokens, genai.FinishReasonContinuation:
		answer.CutShort = true
	case genai.FinishReasonMalformedFunctionCall, genai.FinishReasonMalformedResponse, genai.FinishReasonUnexpectedToolCall, genai.FinishReasonOther:
		return answer, messages.Fail(messages.MalformedResponse, "gemini broke off its answer: %s", finish)
	default:
		return answer, withheld(settings.Name, string(finish))
	}
	// A signature belongs to the part that it came on, so all the parts are carried.
	answer.Reasoning, err = json.Marshal(parts)
	return answer, err
}

// ownCallID starts the id of a call to which Gemini gave none.
const ownCallID = "bcode"

func geminiConfig(chat messages.Chat, settings messages.Provider) *genai.GenerateContentConfig {
	config := &genai.GenerateContentConfig{MaxOutputTokens: int32(chat.MaxTokens)}
	if chat.System != "" {
		config.SystemInstruction = genai.NewContentFromText(chat.System, genai.RoleUser)
	}
	if level := settings.Effort; level == "xhigh" || level == "max" {
		config.ThinkingConfig = &genai.ThinkingConfig{ThinkingLevel: genai.ThinkingLevelHigh}
	} else if level != "" {
		config.ThinkingConfig = &genai.ThinkingConfig{ThinkingLevel: genai.ThinkingLevel(strings.ToUpper(level))}
	}
	var functions []*genai.FunctionDeclaration
	for _, tool := range chat.Tools {
		functions = append(functions, &genai.FunctionDeclaration{Name: tool.Name, Description: tool.Description, ParametersJsonSchema: tool.Parameters})
	}
	if functions != nil {
		config.Tools = []*genai.Tool{{FunctionDeclarations: functions}}
	}
	return config
}

func geminiContent(turn messages.Turn, reasoning []byte) *genai.Content {
	content := &genai.Content{Role: genai.RoleUser}
	if turn.ByModel {
		content.Role = genai.RoleModel
	}
	// The model's own parts will not do if they are empty, or if its call was found in its text.
	var own []*genai.Part
	if json.Unmarshal(reasoning, &own) == nil && slices.ContainsFunc(own, func(part *genai.Part) bool {
		return part != nil && (part.FunctionCall != nil || (len(turn.Calls) == 0 && part.Text != ""))
	}) {
		content.Parts = own
		return content
	}
	for _, result := range turn.Results {
		part := genai.NewPartFromFunctionResponse(result.Call.Name, map[string]any{"output": result.Text})
		if !strings.HasPrefix(result.Call.ID, ownCallID) {
			part.FunctionResponse.ID = result.Call.ID
		}
		content.Parts = append(content.Parts, part)
	}
	if text := textOf(turn); text != "" {
		content.Parts = append(content.Parts, genai.NewPartFromText(text))
	}
	for i, call := range turn.Calls {
		part := genai.NewPartFromFunctionCall(call.Name, argumentsOf(call))
		if i == 0 {
			part.ThoughtSignature, _ = base64.URLEncoding.DecodeString(unsigned)
		}
		if !strings.HasPrefix(call.ID, ownCallID) {
			part.FunctionCall.ID = call.ID
		}
		content.Parts = append(content.Parts, part)
	}
	return content
}

// unsigned is the signature of a call that Gemini did not make. It refuses a turn whose first call has none.
const unsigned = "skip_thought_signature_validator"

func (g gemini) models(ctx context.Context) (models []messages.RemoteModel, err error) {
	for model, err := range g.client.Models.All(ctx) {
		if err != nil {
			return nil, fromGemini(err)
		}
		if slices.Contains(model.SupportedActions, "generateContent") {
			models = append(models, messages.RemoteModel{ID: strings.TrimPrefix(model.Name, "models/"), Context: int(model.InputTokenLimit)})
		}
	}
	return models, nil
}

// fromGemini finds the delay in the error's details, where the others have a header.
func fromGemini(err error) error {
	refusal, ok := errors.AsType[genai.APIError](err)
	if !ok {
		return err
	}
	for _, detail := range refusal.Details {
		if delay, ok := detail["retryDelay"]; ok {
			refusal.Message = fmt.Sprintf("retry in %v: %s", delay, refusal.Message)
		}
	}
	return &apiError{refusal.Code, nil, cmp.Or(refusal.Message, refusal.Status)}
}
