package daemon

import (
	"context"
	"errors"
	"slices"

	"bcode/actors/kit/llama"
	"bcode/messages"
	"bcode/store/catalog"
	"bcode/supervisors/mailbox"
	"bcode/supervisors/policy"
)

// models is the agents' way to the gateway and the local model.
type models struct{ *daemon }

func (m models) Chat(ctx context.Context, chat messages.Chat, progress func(messages.ChatChunk)) (messages.Answer, error) {
	last, err := mailbox.Ask(ctx, m.gateway.Inbox, messages.GatewayInbox.Chat, messages.ChatJob{Chat: chat, Wanted: ctx, Progress: progress})
	if err != nil {
		return messages.Answer{}, messages.Hiccup("%v", err)
	}
	// The worker ends with ctx, and progress must not be called after this returns.
	chunk := <-last
	if chunk.Failure != nil {
		return messages.Answer{}, chunk.Failure
	}
	return *chunk.Answer, nil
}

func (m models) Admit(ctx context.Context, caller string) (messages.Permit, error) {
	return mailbox.Ask(ctx, m.gateway.Inbox, messages.GatewayInbox.Admit, caller)
}

// Local starts the inference actor if it is stopped.
func (m models) Local(ctx context.Context) (messages.Endpoint, func(), error) {
	if m.tree.Status(messages.Inference).State == messages.Stopped {
		host, _ := m.inferenceSetup()
		started := make(chan error, 1)
		// Not in this goroutine, which whoever holds the team may be waiting for.
		go func() {
			_, err := m.team.apply(messages.Control{Action: messages.Start, Group: messages.Inference, Env: host.Env, Dir: "/"})
			started <- err
		}()
		select {
		case err := <-started:
			if err != nil {
				return messages.Endpoint{}, nil, messages.Hiccup("cannot start the local model: %v", err)
			}
		case <-ctx.Done():
			return messages.Endpoint{}, nil, ctx.Err()
		}
	}
	return m.inference.Acquire(ctx)
}

// inferenceSetup is how the inference actor was last started.
func (d *daemon) inferenceSetup() (llama.Host, policy.Rules) {
	s := setup{env: ownEnv(), config: d.team.Config()}
	if m := d.team.member(messages.Inference); m != nil {
		s = m.current()
	}
	return llama.Host{Runner: d.runner, Env: s.env, Home: d.home, Settings: s.config.Inference}, s.rules()
}

// resumeLocalAgents lets the bridges that were held up by the local model try again.
func (t *team) resumeLocalAgents() {
	for _, m := range t.all() {
		if name := m.current().Name; slices.Contains(t.dependencies(name), messages.Inference) {
			t.tree.Forgive(name)
		}
	}
}

// hasLocalModel reports whether the user has set one up.
func (d *daemon) hasLocalModel() bool {
	choices, err := catalog.Load(d.home)
	return err != nil || choices.Model != "" || d.team.Config().Inference.External()
}

func (d *daemon) chat(ctx context.Context, chat messages.Chat, send func(messages.ChatChunk) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answer, err := models{d}.Chat(ctx, chat, func(chunk messages.ChatChunk) {
		if send(chunk) != nil {
			cancel()
		}
	})
	if failure, ok := errors.AsType[*messages.Failure](err); ok {
		return send(messages.ChatChunk{Failure: failure})
	}
	return send(messages.ChatChunk{Answer: &answer})
}

func (d *daemon) remoteModels(ctx context.Context, access messages.Access) ([]messages.RemoteModel, error) {
	offered, err := d.gateway.Models(ctx, access)
	if err != nil {
		return nil, errors.New(messages.Explain(err))
	}
	return offered, nil
}

func (d *daemon) runtime() messages.Runtime {
	row := d.tree.Status(messages.Inference)
	if row.PID != 0 {
		usage := d.meter.Of(row.PID)
		row.CPUPercent, row.MemoryBytes = usage.CPUPercent, usage.MemoryBytes
	}
	return d.inference.Status(row)
}

// startRuntime returns when the model is served, or the actor has paused.
func (d *daemon) startRuntime(ctx context.Context, start messages.RuntimeStart) (messages.Runtime, error) {
	command := messages.Control{Action: messages.Recover, Group: messages.Inference, Env: start.Shell.Env, Dir: start.Shell.Dir}
	if start.Restart || start.Afresh {
		command.Action = messages.Restart
	}
	if start.Afresh {
		d.inference.ForgetCeiling()
	}
	if _, err := d.team.apply(command); err != nil {
		return messages.Runtime{}, err
	}
	if _, release, err := d.inference.Acquire(ctx); err == nil {
		release()
	}
	return d.runtime(), ctx.Err()
}
