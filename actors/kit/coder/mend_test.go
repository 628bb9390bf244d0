package coder

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"bcode/messages"
)

func mended(answer messages.Answer) []messages.ToolCall {
	return (&loop{Job: Job{Tools: Place{}.Writing()}}).mend(answer).Calls
}

func FuzzMendedCallsAreValidJSON(f *testing.F) {
	for _, seed := range []string{
		`{"path": "a", "content": "x",}`, "```json\n{'cmd': 'ls'}\n```", `"{\"file\": \"a\"}"`, "{\"content\": \"a\nb", `{"line": "3", "path": null}`, "[[{\xff",
		`<tool_call>{"name": "bash", "arguments": {"command": "ls"}}</tool_call>`, `[{"name": "write", "parameters": "{}"}]`,
	} {
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, written string, cutShort bool) {
		for _, turn := range []messages.Turn{{Text: written}, {Calls: []messages.ToolCall{{Name: written, Arguments: written}}}} {
			for _, call := range mended(messages.Answer{Turn: turn, CutShort: cutShort}) {
				var object map[string]json.RawMessage
				require.NoError(t, json.Unmarshal([]byte(call.Arguments), &object))
				require.True(t, object != nil && call.ID != "" && call.Name != "", "%+v", call)
				require.NotContains(t, describe(call), "\n")
			}
		}
	})
}

// However a call is wrapped and wherever it is cut off, it writes all of its file or none.
func FuzzACallWritesAllOrNothing(f *testing.F) {
	for _, seed := range []string{"# Use\n```go\nfunc f() {}\n```\nThe end.", `say "</tool_call>" \`, "half of a file"} {
		f.Add(seed, uint(12))
	}
	f.Fuzz(func(t *testing.T, content string, cut uint) {
		content = strings.ToValidUTF8(content, "")
		var quoted strings.Builder
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(false)
		require.NoError(t, encoder.Encode(content))
		args := `{"path": "a", "content": ` + strings.TrimSpace(quoted.String()) + "}"
		call := `{"name": "write", "arguments": ` + args + "}"
		for _, text := range []string{args, call, "[" + call + "]", "So:\n```json\n" + call + "\n```", "<tool_call>\n" + call + "\n</tool_call>"} {
			for _, kept := range []string{text, text[:len(text)-int(cut%uint(len(text)))]} {
				answer := messages.Answer{Turn: messages.Turn{Text: kept}, CutShort: kept != text}
				if text == args {
					answer.Turn = messages.Turn{Calls: []messages.ToolCall{{Name: "write", Arguments: kept}}}
				}
				calls := mended(answer)
				require.True(t, len(calls) == 1 || answer.CutShort, kept)
				for _, call := range calls {
					if got, err := parse(call.Arguments); err == nil {
						require.Equal(t, &content, got.Content, kept)
					} else {
						require.True(t, answer.CutShort, kept)
						require.ErrorContains(t, err, "cut off")
					}
				}
			}
		}
	})
}

func TestOurOwnNameForAnArgumentWins(t *testing.T) {
	args, err := parse(`{"contents": "no", "content": "yes", "text": "no"}`)
	require.NoError(t, err)
	require.Equal(t, "yes", *args.Content)
}
