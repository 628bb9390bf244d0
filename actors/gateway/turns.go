package gateway

import (
	"encoding/json"
	"strings"

	"bcode/messages"
)

// reasoningOf returns a turn's reasoning, if it came from this provider.
func reasoningOf(turn messages.Turn, settings messages.Provider) []byte {
	if turn.ReasoningBy != settings.Name {
		return nil
	}
	return turn.Reasoning
}

// argumentsOf gives a call's arguments to an API that takes only an object.
func argumentsOf(call messages.ToolCall) map[string]any {
	var arguments map[string]any
	if json.Unmarshal([]byte(call.Arguments), &arguments) != nil || arguments == nil {
		return map[string]any{} // what another model garbled becomes none
	}
	return arguments
}

// textOf is for the APIs that refuse a blank text and also a turn with no content.
// One empty answer would otherwise fail each later call of its conversation.
func textOf(turn messages.Turn) string {
	switch {
	case strings.TrimSpace(turn.Text) != "":
		return turn.Text
	case len(turn.Calls)+len(turn.Results) == 0:
		return "(empty)"
	}
	return ""
}
