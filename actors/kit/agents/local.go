package agents

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"bcode/actors/kit/coder"
	"bcode/actors/kit/sandbox"
	"bcode/messages"
	"bcode/store/config"
)

// Models is how an agent reaches the gateway. Errors are *messages.Failure.
type Models interface {
	Chat(ctx context.Context, chat messages.Chat, progress func(messages.ChatChunk)) (messages.Answer, error)
	// Local waits until the local model is served, and keeps it so until release.
	Local(ctx context.Context) (_ messages.Endpoint, release func(), _ error)
	Admit(ctx context.Context, caller string) (messages.Permit, error)
}

const (
	// AssumedContext is for a server of the user's whose context is not configured.
	AssumedContext = 32768
	// In a smaller context, tools and their results would crowd out the request.
	leastContextForTools = 8192
	longestAnswer        = 8192
	leastFileBytes       = 512
)

func answerLimit(window int) int { return min(window/2, longestAnswer) }

// BuiltIn reports whether the agent is the local model itself, with no program around it.
func (a Agent) BuiltIn() bool { return a.Name == messages.Local && !a.Custom() }

// UsesLocalModel reports whether the agent needs the inference actor.
func (a Agent) UsesLocalModel() bool { return a.BuiltIn() || a.Config.Model != "" }

// askModel is a run of the built-in agent on a request, for which it can read but not edit.
func (a Agent) askModel(ctx context.Context, task Task) (outcome messages.Outcome, err error) {
	if task.Edit {
		return outcome, messages.Fail(messages.Rejected, "local cannot edit in a session: send it without --session, or use `bcode task create --agent local`")
	}
	task.Started(0)
	endpoint, release, err := a.Models.Local(ctx)
	if err != nil {
		return outcome, err
	}
	defer release()
	job := coder.Job{
		Window: cmp.Or(endpoint.Context, AssumedContext), Limits: config.DefaultTasks().BuiltIn,
		Prompt: func(tokens int, _ bool) string {
			return showFiles(task.Repo, task.Files, max(tokens*messages.BytesPerToken-len(task.Prompt), leastFileBytes)) + task.Prompt
		},
		Note: func(kind messages.ActivityKind, text string) {
			if kind == messages.AgentToolNote {
				fmt.Fprintln(task.Log, "\n"+ToolMark+text)
			}
		},
	}
	job.Chat = func(ctx context.Context, chat messages.Chat) (messages.Answer, error) {
		chat.Provider, chat.Caller, chat.MaxTokens = messages.Local, a.Name, answerLimit(job.Window)
		answer, err := a.Models.Chat(ctx, chat, func(chunk messages.ChatChunk) {
			if chunk.Again {
				chunk.Text = "\n[the model's server restarted; it answers again]\n"
			}
			_, _ = io.WriteString(task.Log, chunk.Text)
		})
		outcome.Usage = outcome.Usage.Plus(answer.Usage)
		return answer, err
	}
	if job.Window >= leastContextForTools {
		job.Tools = a.readingTools(ctx, task)
	}
	result, err := job.Run(ctx)
	if outcome.Reply = result.Reply; err == nil && result.Reply == "" {
		err = messages.Fail(messages.MalformedResponse, "the model ended without a reply%s", strings.TrimSuffix(": "+result.Stopped, ": "))
	} else if result.CutShort {
		outcome.Reply += "\n[The model's answer was cut off at its limit.]"
	}
	return outcome, err
}

// readingTools are none if there is no sandbox for them to act in.
func (a Agent) readingTools(ctx context.Context, task Task) []coder.Tool {
	box, err := sandbox.Open(ctx, sandbox.Host{Runner: a.Runner, Env: a.Env, Home: a.Home, Settings: a.Sandbox})
	room := sandbox.Room{Dir: task.Repo, ReadOnly: true}
	if err == nil {
		room.Mounts, err = sandbox.Masks(task.Repo)
	}
	if err != nil {
		fmt.Fprintln(task.Log, "[it has only the files that the request names: "+messages.Explain(err)+"]")
		return nil
	}
	return coder.Place{Sandbox: box, Room: room}.Reading()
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
	return &localModel{permit, cmp.Or(endpoint.Model, messages.Local), cmp.Or(endpoint.Context, AssumedContext)}, func() {
		permit.Revoke()
		unhold()
	}, nil
}
