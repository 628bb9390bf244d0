package coder

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"bcode/messages"
	"bcode/store/config"
)

// However long the work, and wherever it is cut short, each call fits and answers every tool call before it.
func TestTheConversationStaysWholeAndWithinTheContext(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		window, steps := rapid.IntRange(2000, 20_000).Draw(t, "window"), rapid.IntRange(1, 60).Draw(t, "steps")
		errCut := errors.New("cut short")
		var saved []messages.Turn
		done := 0
		job := Job{
			Window: window, Limits: config.DefaultTasks().BuiltIn, Note: func(messages.ActivityKind, string) {},
			Prompt: func(tokens int, _ bool) string { return "GOAL" + strings.Repeat("x", tokens) },
			Tools: []Tool{tool("shell", "", func(_ context.Context, args arguments, _ int) (string, bool, error) {
				return args.Command + strings.Repeat("y", rapid.IntRange(0, 50_000).Draw(t, "output")), true, nil
			}, "command", "")},
			Save: func(turns []messages.Turn, from int) error {
				if rapid.IntRange(0, 20).Draw(t, "fault") == 20 {
					return errCut
				}
				saved = append(saved[:from:from], turns[from:]...)
				return nil
			},
			Chat: func(_ context.Context, chat messages.Chat) (answer messages.Answer, err error) {
				require.Contains(t, chat.Turns[0].Text, "GOAL")
				require.LessOrEqual(t, tokensOf(chat.Turns...), window)
				for i, turn := range chat.Turns {
					require.Equal(t, i%2 == 1, turn.ByModel)
					if turn.ByModel {
						require.Len(t, chat.Turns[i+1].Results, len(turn.Calls))
					}
				}
				answer.ByModel, answer.Text, answer.Usage.InputTokens = true, "done", tokensOf(chat.Turns...)
				if done++; done < steps {
					answer.Calls = []messages.ToolCall{{Name: "bash", Arguments: fmt.Sprintf(`{"cmd": "%d"}`, done)}}
				}
				return answer, nil
			},
		}
		result, err := job.Run(context.Background())
		for errors.Is(err, errCut) {
			job.Turns = slices.Clone(saved)
			result, err = job.Run(context.Background())
		}
		require.NoError(t, err)
		require.Equal(t, "done", result.Reply)
	})
}
