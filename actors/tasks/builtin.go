package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bcode/actors/kit/coder"
	"bcode/messages"
	"bcode/store/secrets"
)

// model is how the built-in agent reaches its provider, within the task's budget.
type model struct {
	*run
	access messages.Access
	window int
}

func (r *run) model(ctx context.Context) (m model, err error) {
	m = model{run: r, access: messages.Access{Model: r.task.Model}}
	if r.task.Agent == messages.Local {
		m.access = messages.Access{Provider: messages.Local}
	}
	m.access.Provider, m.window, err = r.Window(ctx, m.access.Provider)
	m.access.Key = r.envOf(r.id).Get(secrets.Variable(m.access.Provider))
	return m, err
}

func (m model) chat(ctx context.Context, chat messages.Chat) (messages.Answer, error) {
	if m.task.Spent.Tokens >= m.task.Budget.Tokens {
		return messages.Answer{}, m.overBudget(fmt.Sprint(m.task.Budget.Tokens, " tokens"), "max-tokens", fmt.Sprint(2*m.task.Spent.Tokens))
	}
	chat.Access, chat.Caller = m.access, messages.Tasks
	m.self.Doing(0, "waiting for the model")
	defer m.self.Doing(0, "")
	answer, err := m.Chat(ctx, chat, func(messages.ChatChunk) {})
	if ctx.Err() != nil {
		return answer, context.Cause(ctx)
	}
	use := messages.ProviderUse{Provider: m.access.Provider, Calls: 1, Usage: answer.Usage, CachedTokens: answer.CachedTokens}
	if err != nil {
		use.Failures = 1
	} else {
		m.self.Healthy()
	}
	return answer, cmp.Or(m.spend(func(s *messages.Spent) {
		s.Providers, s.Tokens = messages.AddUse(s.Providers, use), s.Tokens+use.Processed()
	}), modelFailure(err))
}

// providerError tells a model's failure from the sandbox's, on its way through the built-in agent.
type providerError struct{ *messages.Failure }

func (e providerError) Unwrap() error { return e.Failure }

func modelFailure(err error) error {
	if failure, ok := errors.AsType[*messages.Failure](err); ok {
		return providerError{failure}
	}
	return err
}

func (r *run) runBuiltIn(ctx context.Context, place coder.Place, instructions string) (outcome messages.Outcome, stopped string, err error) {
	defer func() {
		if refusal, ok := errors.AsType[providerError](err); ok {
			outcome.Failure, err = refusal.Failure, nil
		}
	}()
	m, err := r.model(ctx)
	turns, turnsErr := r.Store.Turns(r.id)
	if err != nil {
		return outcome, "", modelFailure(err)
	}
	if turnsErr != nil {
		turns = nil
		if err := r.spend(func(s *messages.Spent) { s.ContextResets++ }); err != nil {
			return outcome, "", err
		}
	}
	history := r.task.History
	isRetry := len(history) > 1 && history[len(history)-1].Starts == 1
	result, err := coder.Job{
		System: clipTo(r.rules(instructions), m.window/8), Turns: turns, Window: m.window, Limits: r.Config().BuiltIn, Chat: m.chat, Steer: r.steer,
		Condense: isRetry && (r.task.CondenseEachRetry || history[len(history)-2].Stopped != ""),
		Tools:    slices.Concat(place.Reading(), place.Writing(), []coder.Tool{coder.Graph(r.askGraph, r.task.LanguageServers)}),
		Prompt: func(tokens int, fresh bool) string {
			return r.pack(ctx, min(tokens, r.packTokens()), fresh)
		},
		Save: func(turns []messages.Turn, from int) error { return r.Store.SaveTurns(r.id, turns, from) },
		Note: func(kind messages.ActivityKind, text string) {
			if r.say(kind, text); kind == messages.CondensedNote {
				_ = r.spend(func(s *messages.Spent) { s.Condensations++ }) // the save that follows reports a full disk
			}
		},
	}.Run(ctx)
	if result.Reply != "" {
		r.say(messages.AgentSaidNote, result.Reply)
	}
	return messages.Outcome{Reply: result.Reply}, result.Stopped, err
}

// steer gives the built-in agent guidance between two of its steps.
func (r *run) steer() string {
	task, err := r.Store.Task(r.id)
	if err != nil || len(task.Unheard()) == 0 || r.record(func(e *entry) { e.Heard = len(task.Decisions) }) != nil {
		return ""
	}
	return guidance(task.Unheard())
}

func (r *run) askGraph(ctx context.Context, kind, name string) (string, error) {
	var all strings.Builder
	for _, repo := range r.task.Repos {
		text, err := r.QueryCode(ctx, repo.Path, repo.Worktree, kind, name)
		if err != nil && len(r.task.Repos) == 1 {
			return "", err
		} else if err == nil {
			all.WriteString(r.heading(repo) + text)
		}
	}
	return all.String(), nil
}
