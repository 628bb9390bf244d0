package tasks

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"bcode/actors/kit/agents"
	"bcode/actors/kit/coder"
	"bcode/messages"
	"bcode/store/config"
)

const (
	// mostKills is how often something else may end an agent within one attempt before that counts as its own crash.
	mostKills = 5
	// mostLines of an agent's output go into the activity of one start. Its log has more.
	mostLines, mostLogged = 1000, 100_000
	// questionMark starts a line with which an agent CLI asks the user.
	questionMark = "QUESTION:"
)

func (r *run) isBuiltIn(agent string) bool {
	return (agent == messages.BuiltIn || agent == messages.Local) && len(r.Config().Agents[agent].Command) == 0
}

// implement has an agent work, in the attempt that is open or in a new one.
func (r *run) implement(ctx context.Context) error {
	if err := r.chooseAgent(); err != nil {
		return err
	}
	if err := r.openAttempt(); err != nil {
		return err
	}
	place, instructions, err := r.place(ctx, r.task, r.box)
	if err != nil {
		return err
	}
	watching, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	task := r.task
	watcher.Go(func() { r.watchFiles(watching, task) })
	var outcome messages.Outcome
	var stopped string
	if r.isBuiltIn(r.task.Agent) {
		outcome, stopped, err = r.runBuiltIn(ctx, place, instructions)
	} else {
		outcome, err = r.runCLI(ctx, place, instructions)
	}
	stop()
	watcher.Wait()
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return err
	}
	if failure := outcome.Failure; failure != nil && failure.Class == messages.Transient {
		return failure
	}
	r.self.Healthy()
	if r.task, err = r.checkpoint(ctx, fmt.Sprint("Attempt ", r.task.Attempts)); err != nil {
		return err
	}
	for _, repo := range r.task.Repos {
		r.claim(ctx, repo, repo.Changed)
	}
	return r.afterAgent(outcome, stopped)
}

// chooseAgent stays with the agent that has the work for as long as it can do it.
func (r *run) chooseAgent() error {
	isHeld := func(agent string) bool {
		hold, ok := r.task.Holds[agent]
		return ok && (hold.ResetAt.IsZero() || time.Now().Before(hold.ResetAt))
	}
	if !isHeld(r.task.Agent) {
		return nil
	}
	if next := slices.IndexFunc(r.task.Agents, func(agent string) bool { return !isHeld(agent) }); next >= 0 {
		return r.record(func(e *entry) { e.handOver(e.Agents[next]) })
	}

	var soonest *messages.Failure
	var causes []string
	for _, agent := range r.task.Agents {
		hold := r.task.Holds[agent]
		if causes = append(causes, agent+": "+hold.Cause); hold.Class == messages.RateLimit && (soonest == nil || hold.ResetAt.Before(soonest.ResetAt)) {
			soonest = &hold
		}
	}
	if soonest == nil {
		return blocked{Code: messages.AgentUnavailable, Cause: strings.Join(causes, "; "), Hint: cmp.Or(r.task.Holds[r.task.Agent].Hint, "mend that") + ", or name another with --agent"}
	}
	// A limit that states no end is tried again after the policy's delay.
	err := r.record(func(e *entry) {
		maps.DeleteFunc(e.Holds, func(_ string, hold messages.Failure) bool {
			return hold.Class == messages.RateLimit && hold.ResetAt.IsZero()
		})
	})
	soonest.Hint = ""
	return cmp.Or(err, error(soonest))
}

// handOver records each agent's turn as a decision only once: agents that are all
// rate-limited take turns for days, and every decision goes into every prompt.
func (e *entry) handOver(to string) {
	hold, takesOver := e.Holds[e.Agent], "so "+to+" takes over the work"
	why := fmt.Sprintf("%s cannot go on (%s), %s", e.Agent, hold.Error(), takesOver)
	if !slices.ContainsFunc(e.Decisions, func(d messages.Decision) bool {
		return d.Source == messages.ByPolicy && strings.HasSuffix(d.Text, takesOver)
	}) {
		e.decide(messages.ByPolicy, why)
	}
	e.Agent = to
	e.note(messages.FailoverNote, "%s", why)
}

func (r *run) openAttempt() error {
	task := r.task
	isOpen := task.Attempts > 0 && task.History[task.Attempts-1].State == messages.AttemptActive
	if !isOpen && task.Attempts >= task.Budget.Attempts {
		return r.overBudget(fmt.Sprint(task.Budget.Attempts, " attempts"), "max-attempts", fmt.Sprint(task.Attempts+3))
	}
	return r.record(func(e *entry) {
		if !isOpen {
			e.History = append(e.History, messages.Attempt{State: messages.AttemptActive})
			if n := len(e.History); n > 1 {
				e.attempt().Agent, e.attempt().Conversation = e.History[n-2].Agent, e.History[n-2].Conversation
			}
			e.note(messages.AttemptNote, "attempt %d, by %s", len(e.History), e.Agent)
		}
		if e.attempt().Agent != e.Agent {
			e.attempt().Agent, e.attempt().Conversation = e.Agent, ""
		}
		// The pack that is about to be made has all the guidance so far.
		e.attempt().Starts++
		e.Heard = len(e.Decisions)
	})
}

func (r *run) afterAgent(outcome messages.Outcome, stopped string) error {
	failure, account := outcome.Failure, messages.Brief(r.scanner().Redact(outcome.Reply[max(0, len(outcome.Reply)-8<<10):]), 1000)
	var questions []string
	for line := range strings.Lines(outcome.Reply) {
		if question, ok := strings.CutPrefix(strings.TrimSpace(line), questionMark); ok && r.asksFirst() && !hasChanges(r.task) {
			questions = append(questions, messages.Brief(question, 500))
		}
	}
	return r.record(func(e *entry) {
		attempt := e.attempt()
		attempt.Account, attempt.Stopped, attempt.Conversation = account, stopped, cmp.Or(outcome.Conversation, attempt.Conversation)
		switch {
		case outcome.Killed && attempt.Kills < mostKills:
			attempt.Kills++
			e.note(messages.AgentStoppedNote, "%s was killed from outside, and starts again at no cost", e.Agent)
		// A command that edits and prints nothing has done nothing wrong.
		case failure == nil || failure.Class == messages.MalformedResponse:
			if e.Phase = messages.Verifying; stopped != "" {
				e.note(messages.AgentStoppedNote, "%s", stopped)
			}
			if len(questions) > 0 {
				e.History, e.Phase = e.History[:len(e.History)-1], messages.Implementing
				e.block(ambiguous(e.ID, questions))
			}
		case failure.Class == messages.Crash:
			attempt.Conversation = ""
			r.reject(e, e.Agent+" crashed: "+failure.Cause, "crash")
		default:
			hold := *failure
			if hold.Class != messages.RateLimit || !hold.ResetAt.After(time.Now()) {
				hold.ResetAt = time.Time{}
			}
			hold.Hint, _, _ = strings.Cut(hold.Hint, "; then run `bcode bridge")
			hold.Hint, _, _ = strings.Cut(hold.Hint, ", then run `bcode ")
			if e.Holds == nil {
				e.Holds = map[string]messages.Failure{}
			}
			// An attempt in which nothing has happened is not shown as one.
			if e.Holds[e.Agent] = hold; !hasChanges(*e.Task) && len(e.History) == 1 && outcome.Usage.OutputTokens == 0 && e.Spent.Tokens == 0 {
				e.History = e.History[:0]
			}
		}
	})
}

func hasChanges(task messages.Task) bool {
	return slices.ContainsFunc(task.Repos, func(repo messages.TaskRepo) bool { return len(repo.Changed) > 0 })
}

func (r *run) asksFirst() bool {
	return bool(r.Config().Task.Contract) && r.Config().Task.Ambiguity != config.Proceed
}

func (r *run) runCLI(ctx context.Context, place coder.Place, instructions string) (messages.Outcome, error) {
	agent := r.Agent(r.task.Agent, r.envOf(r.id))
	agent.Dir = r.task.Repos[0].Path
	agent.Config.Env = maps.Collect(maps.All(agent.Config.Env))
	agent.Config.Env["BCODE_TASK"], agent.Config.Env["BCODE_ATTEMPT"] = r.id, fmt.Sprint(r.task.Attempts)

	rules := r.rules(instructions)
	if r.asksFirst() && !hasChanges(r.task) {
		rules += "\n- If the request can be read in ways that differ in behaviour, and nothing in the repository settles it, change nothing, and reply with lines that start " + questionMark
	}
	conversation := r.task.History[r.task.Attempts-1].Conversation
	if r.task.CondenseEachRetry {
		conversation = ""
	}
	job := agents.Task{
		Prompt: rules + "\n\n" + r.pack(ctx, r.packTokens(), conversation == ""), Conversation: conversation,
		Repo: filepath.Join(place.Room.Dir, place.Dir), Edit: true,
		Box: &agents.Box{Sandbox: r.box, Room: place.Room, Dir: place.Dir, State: filepath.Join(r.folder(r.id), agentsFolder, agent.Name)},
		Log: &activityLog{run: r}, Started: func(pid int) { r.self.Doing(pid, agent.Name+" is working") },
	}
	outcome := agent.Run(ctx, job)
	r.self.Doing(0, "")
	use := messages.ProviderUse{Provider: agent.Name, Calls: 1, Usage: outcome.Usage}
	if agent.UsesLocalModel() {
		use.Provider = messages.Local
	}
	if outcome.Failure != nil && outcome.Failure.Class != messages.MalformedResponse {
		use.Failures = 1
	}
	return outcome, r.spend(func(s *messages.Spent) { s.Providers = messages.AddUse(s.Providers, use) })
}

// activityLog takes an agent CLI's account of its run, from one goroutine at a time.
type activityLog struct {
	*run
	lines int
}

func (a *activityLog) Write(data []byte) (int, error) {
	if a.lines++; a.lines > mostLogged {
		return len(data), nil
	} else if a.lines > mostLines {
		return a.self.Log.Write(data)
	}
	if tool, ok := bytes.CutPrefix(data, []byte(agents.ToolMark)); ok {
		a.say(messages.AgentToolNote, string(bytes.TrimSpace(tool)))
	} else if text := bytes.TrimSpace(data); len(text) > 0 {
		a.say(messages.AgentSaidNote, string(text))
	}
	return len(data), nil
}
