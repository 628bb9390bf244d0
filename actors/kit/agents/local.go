package agents

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"bcode/messages"
)

// Models is how an agent reaches the gateway. Errors are *messages.Failure.
type Models interface {
	Chat(ctx context.Context, chat messages.Chat, progress func(messages.ChatChunk)) (messages.Answer, error)
	// Local waits until the local model is served, and keeps it so until release.
	Local(ctx context.Context) (_ messages.Endpoint, release func(), _ error)
	Admit(ctx context.Context, caller string) (messages.Permit, error)
}

const (
	// assumedContext is for a server of the user's whose context is not configured.
	assumedContext = 32768
	// Code has about three bytes to a token, and files get up to two thirds of the context.
	fileBytesPerToken = 2
	longestAnswer     = 8192
	leastFileBytes    = 512
)

func answerLimit(window int) int { return min(window/2, longestAnswer) }

// BuiltIn reports whether the agent is the local model itself, with no program around it.
func (a Agent) BuiltIn() bool { return a.Name == messages.Local && !a.Custom() }

// UsesLocalModel reports whether the agent needs the inference actor.
func (a Agent) UsesLocalModel() bool { return a.BuiltIn() || a.Config.Model != "" }

// askModel is a run of the built-in agent. If the files overflow the context, it shows less of them.
func (a Agent) askModel(ctx context.Context, task Task) (messages.Outcome, error) {
	if task.Edit {
		return messages.Outcome{}, messages.Fail(messages.Rejected, "local cannot edit: send it without --session")
	}
	task.Started(0)
	endpoint, release, err := a.Models.Local(ctx)
	if err != nil {
		return messages.Outcome{}, err
	}
	defer release()
	window := cmp.Or(endpoint.Context, assumedContext)
	for room := window*fileBytesPerToken - len(task.Prompt); ; room /= 2 {
		files := showFiles(task.Repo, task.Files, max(room, leastFileBytes))
		answer, err := a.Models.Chat(ctx, messages.Chat{
			Access: messages.Access{Provider: messages.Local}, Caller: a.Name, MaxTokens: answerLimit(window),
			Turns: []messages.Turn{{Text: files + task.Prompt}},
		}, func(chunk messages.ChatChunk) {
			if chunk.Again {
				chunk.Text = "\n[the model's server restarted; it answers again]\n"
			}
			_, _ = io.WriteString(task.Log, chunk.Text)
		})
		failure, _ := errors.AsType[*messages.Failure](err)
		switch {
		case failure != nil && strings.HasPrefix(failure.Cause, messages.ContextExceeded) && files != "" && room > leastFileBytes:
			room = min(room, len(files))
			continue
		case err == nil && strings.TrimSpace(answer.Text) == "":
			err = messages.Fail(messages.MalformedResponse, "the model ended without a reply")
		case answer.CutShort:
			answer.Text += "\n[The model's answer was cut off at its limit.]"
		}
		return messages.Outcome{Reply: strings.TrimSpace(answer.Text), Usage: answer.Usage}, err
	}
}

// showFiles shares room among the named files. It reads nothing outside the
// repository, and says what it leaves out.
func showFiles(repo string, names []string, room int) string {
	root, err := os.OpenRoot(repo)
	if err != nil {
		return ""
	}
	defer root.Close()
	var shown strings.Builder
	for i, name := range names {
		if inside, err := filepath.Rel(repo, name); err == nil {
			name = inside
		}
		share := (room - shown.Len()) / (len(names) - i)
		if share < len(name) && i > 0 {
			fmt.Fprintf(&shown, "[%d more files do not fit.]\n\n", len(names)-i)
			break
		}
		fmt.Fprintf(&shown, "File %s:\n```\n%s\n```\n\n", name, excerpt(root, name, share))
	}
	return shown.String()
}

func excerpt(root *os.Root, name string, limit int) string {
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
		return "[There is no such file in the repository.]"
	}
	file, err := root.Open(name)
	if err != nil {
		return "[It cannot be read.]"
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, int64(limit)+1)) // what was read is still worth showing
	switch {
	case bytes.IndexByte(content, 0) >= 0:
		return "[It is not text.]"
	case len(content) > limit:
		content = append(content[:limit], "\n[The rest does not fit.]"...)
	}
	return strings.ToValidUTF8(string(content), "")
}

// tokenVariable carries a run's permit, for a CLI whose settings can name a variable.
const tokenVariable = "BCODE_MODEL_TOKEN"

// localModel is the local model, as one run of a CLI is to reach it.
type localModel struct {
	messages.Permit
	name    string
	context int
}

// reachLocalModel loads the model first, so that a CLI does not time out on it.
func (a Agent) reachLocalModel(ctx context.Context) (_ *localModel, release func(), err error) {
	endpoint, unhold, err := a.Models.Local(ctx)
	if err != nil {
		return nil, nil, err
	}
	permit, err := a.Models.Admit(ctx, a.Name)
	if err != nil {
		unhold()
		return nil, nil, err
	}
	return &localModel{permit, cmp.Or(endpoint.Model, messages.Local), cmp.Or(endpoint.Context, assumedContext)}, func() {
		permit.Revoke()
		unhold()
	}, nil
}
