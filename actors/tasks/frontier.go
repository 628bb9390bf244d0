package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"bcode/actors/kit/agents"
	"bcode/actors/kit/leaks"
	"bcode/actors/kit/sandbox"
	"bcode/messages"
	"bcode/store/config"
	"bcode/supervisors/wake"
)

const (
	// approveWithin is how long a task waits for the person who is watching it.
	approveWithin = 5 * time.Minute
	// noObjection is the whole answer of a reviewer who finds nothing.
	noObjection = "APPROVE"
	preamble    = "You are advising another engineer, who works on the task below. You cannot see or change the files. Be brief and concrete.\n\n"
)

func question(trigger messages.Trigger) string {
	switch trigger {
	case messages.DesignRisk:
		return "Which design should it take, and which mistakes must it avoid?"
	case messages.RepeatedFailure:
		return "Why does it keep failing, and what should be done differently?"
	}
	return "Review the change. List what must be mended before it is merged. If there is nothing, answer with the one word " + noObjection + "."
}

// consider moves the task to escalating if one of the triggers fires.
func (r *run) consider(e *entry, triggers ...trigger) bool {
	used := len(slices.DeleteFunc(slices.Clone(e.Escalations), func(old messages.Escalation) bool {
		return old.Trigger == messages.OnRequest || old.State == messages.Declined || old.State == messages.Withheld
	}))
	settings, _ := r.settings(*e.Task) // a run does not start with an error
	for _, fires := range triggers {
		if kind, reason := fires(*e.Task, settings.Escalation); reason != "" && bool(settings.Frontier.Enabled) && used < e.Budget.Escalations {
			r.open(e, kind, reason)
			e.Phase = messages.Escalating
			return true
		}
	}
	return false
}

// open adds an escalation that has no packet and no state yet.
func (t *Tasks) open(e *entry, trigger messages.Trigger, reason string) {
	e.Escalations = append(e.Escalations, messages.Escalation{
		Task: e.ID, Number: len(e.Escalations) + 1, Trigger: trigger, Reason: messages.Brief(reason, 300), Destination: t.Config().Frontier.Provider,
		Heads: heads(*e.Task), Attempt: len(e.History), Time: time.Now(),
	})
}

// escalate takes the last escalation one step on. Whatever becomes of it, the task goes on.
func (r *run) escalate(ctx context.Context) (err error) {
	i := len(r.task.Escalations) - 1
	for r.task.Escalations[i].Trigger == messages.OnRequest {
		i--
	}
	escalation := r.task.Escalations[i]
	switch state := escalation.State; {
	case state == "":
		_, err = r.propose(ctx, escalation)
	case state == messages.Proposed && escalation.Destination != config.Manual:
		err = r.awaitRuling(ctx, escalation)
	case state == messages.Approved || state == messages.Sent:
		r.self.Doing(0, "asking "+escalation.Destination)
		_, err = r.consult(ctx, escalation, r.envOf(r.id), r.box)
	default:
		err = r.record(func(e *entry) {
			if e.Phase = messages.Implementing; escalation.Trigger == messages.PreMergeReview {
				e.Phase = messages.Verifying
			}
		})
	}
	return err
}

func (r *run) awaitRuling(ctx context.Context, escalation messages.Escalation) error {
	approved, why := r.task.ApproveFrontier || !bool(r.Config().Frontier.RequireApproval), "nobody was there to approve it; --approve-frontier would"
	if !approved && r.task.Attended {
		r.self.Doing(0, "waiting for your approval")
		waiting, cancel := wake.WithTimeout(ctx, approveWithin, nil)
		defer cancel()
		_ = r.changed.Await(waiting, func() bool {
			task, err := r.Store.Task(r.id)
			return err != nil || task.Escalations[escalation.Number-1].State != messages.Proposed
		})
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	_, err := r.rule(escalation, approved, why)
	return err
}

func (t *Tasks) amend(escalation messages.Escalation, change func(*entry, *messages.Escalation)) (messages.Escalation, error) {
	task, err := t.update(escalation.Task, func(e *entry) error {
		change(e, &e.Escalations[escalation.Number-1])
		return nil
	})
	if err != nil {
		return escalation, err
	}
	return task.Escalations[escalation.Number-1], nil
}

// rule leaves alone an escalation that has been decided.
func (t *Tasks) rule(escalation messages.Escalation, approved bool, whyNot string) (messages.Escalation, error) {
	return t.amend(escalation, func(e *entry, now *messages.Escalation) {
		if now.State == messages.Proposed && approved {
			now.State = messages.Approved
		} else if now.State == messages.Proposed {
			now.State, now.Answer = messages.Declined, whyNot
			e.note(messages.FrontierStateNote, "the packet stays here: %s", whyNot)
		}
	})
}

// propose writes the packet.
func (r *run) propose(ctx context.Context, escalation messages.Escalation) (messages.Escalation, error) {
	tokens := int(r.Config().Frontier.MaxPacketTokens)
	ask := "\n# Question\nYou are asked because " + escalation.Reason + ". " + question(escalation.Trigger) + "\n"
	home := r.git.Env.Get("HOME")
	room := tokens - len(preamble+ask)/messages.BytesPerToken - 20
	packet := r.anonymous(r.scanner().Redact(preamble+clipTo(r.pack(ctx, room, true), room)+ask), home)
	path := filepath.Join(r.folder(r.id), frontierFolder, fmt.Sprintf("%d-packet.md", escalation.Number))
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(packet), 0o600)); err != nil {
		return escalation, err
	}
	return r.amend(escalation, func(e *entry, now *messages.Escalation) {
		now.State, now.Packet, now.Bytes, now.Tokens = messages.Proposed, path, len(packet), len(packet)/messages.BytesPerToken
		switch {
		case len(home) > 1 && strings.Contains(strings.ToLower(packet), strings.ToLower(home)+"/"):
			now.State, now.Answer = messages.Withheld, "the path of your home folder is still in it"
			e.note(messages.FrontierStateNote, "the packet stays here: %s", now.Answer)
		case now.Destination == config.Manual:
			e.note(messages.FrontierStateNote, "%s: show %s to a stronger model, then run `bcode frontier answer %s FILE`", now.Reason, path, e.ID)
		default:
			e.note(messages.FrontierAsksNote, "%s (%s): about %d tokens for %s, in %s", now.Reason, now.Trigger, now.Tokens, now.Destination, path)
		}
	})
}

// anonymous replaces this machine's paths, also where JSON or a URL has escaped them, and the keys of the environment.
func (r *run) anonymous(text, home string) string {
	var pairs []string
	name := func(path, stand string) {
		if len(path) > 1 {
			pairs = append(pairs, path, stand, strings.ReplaceAll(path, "/", `\/`), stand, url.QueryEscape(path), stand)
		}
	}
	for _, repo := range r.task.Repos {
		name(repo.Worktree, repo.Name)
		name(repo.Path, repo.Name)
	}
	name(r.Home.Data, "<bcode>")
	name(r.Home.State, "<bcode>")
	name(home, "~")
	return strings.NewReplacer(pairs...).Replace(agents.SecretsIn(r.git.Env).Replace(text))
}

// consult sends an approved packet to an agent that has an empty folder, and its own login.
func (t *Tasks) consult(ctx context.Context, escalation messages.Escalation, env messages.Env, runner sandbox.Runner) (messages.Escalation, error) {
	packet, err := os.ReadFile(escalation.Packet)
	folder := filepath.Join(t.Home.Scratch(), messages.NewID("frontier"))
	defer sandbox.RemoveAll(folder) //nolint:errcheck // the next daemon empties the folder anyway
	empty := filepath.Join(folder, "empty")
	if err = cmp.Or(err, os.MkdirAll(empty, 0o700)); err == nil {
		escalation, err = t.amend(escalation, func(e *entry, now *messages.Escalation) {
			now.State = messages.Sent
			e.note(messages.FrontierStateNote, "the packet is sent to %s", now.Destination)
		})
	}
	if err != nil {
		return escalation, err
	}
	agent := t.Agent(escalation.Destination, env)
	agent.Config.Timeout = t.Config().Frontier.Timeout
	outcome := agent.Run(ctx, agents.Task{
		Prompt: string(packet), Repo: empty, Log: io.Discard, Started: func(int) {},
		Box: &agents.Box{Sandbox: runner, Room: sandbox.Room{Dir: empty, ReadOnly: true}, State: filepath.Join(folder, "state")},
	})
	switch {
	case ctx.Err() != nil:
		return escalation, context.Cause(ctx)
	case outcome.Killed:
		return escalation, messages.Fail(messages.Crash, "%s was killed from outside", agent.Name)
	case outcome.Failure == nil:
		return t.advise(escalation, messages.Advised, outcome.Reply)
	}
	return t.amend(escalation, func(e *entry, now *messages.Escalation) {
		now.State, now.Answer = messages.AdviceNotGiven, outcome.Failure.Error()
		e.note(messages.FrontierStateNote, "%s gave no advice: %s", now.Destination, now.Answer)
	})
}

func (t *Tasks) advise(escalation messages.Escalation, state messages.EscalationState, answer string) (messages.Escalation, error) {
	const mostTokens = 4000
	if err := os.WriteFile(strings.TrimSuffix(escalation.Packet, "packet.md")+"answer.md", []byte(answer), 0o600); err != nil {
		return escalation, err
	}
	return t.amend(escalation, func(e *entry, now *messages.Escalation) {
		now.State, now.Answer = state, clipTo(strings.TrimSpace(answer), mostTokens)
		if !strings.EqualFold(strings.Trim(now.Answer, "*.! "), noObjection) {
			e.decide(messages.ByFrontier, now.Answer)
		}
		e.note(messages.FrontierStateNote, "%s advises: %s", now.Destination, now.Answer)
	})
}

// Review proposes an escalation for a task in any state. It sends nothing.
func (t *Tasks) Review(ctx context.Context, wish messages.TaskShell) (messages.Escalation, error) {
	task, err := t.update(wish.ID, func(e *entry) error {
		switch settings, err := t.settings(*e.Task); {
		case err != nil:
			return err
		case !bool(settings.Frontier.Enabled):
			file := t.Home.Config
			if t.Config().Frontier.Enabled {
				file = config.WorkspaceFile(file, e.Workspace)
			}
			return fmt.Errorf("frontier escalation is off: set `frontier: {enabled: true}` in %s", file)
		case len(e.Escalations) >= mostDecisions:
			return errors.New("the task has had all the reviews that it can hold")
		}
		t.open(e, messages.OnRequest, "the user wants a review")
		return nil
	})
	if err != nil {
		return messages.Escalation{}, err
	}
	r := &run{worktrees: t.worktrees(task.ID, wish.Env), task: task, scanner: sync.OnceValue(leaks.NewScanner)}
	return r.propose(ctx, task.Escalations[len(task.Escalations)-1])
}

// Rule takes the user's word on an escalation. One that they asked for is sent here, and any other by its task.
func (t *Tasks) Rule(ctx context.Context, ruling messages.Ruling) (escalation messages.Escalation, err error) {
	task, err := t.Store.Task(ruling.ID)
	number := cmp.Or(ruling.Number, len(task.Escalations))
	if err == nil && (number < 1 || number > len(task.Escalations) || task.Escalations[number-1].Packet == "") {
		err = fmt.Errorf("%s has no such packet: make one with `bcode frontier review %[1]s`", task.ID)
	}
	if err != nil {
		return escalation, err
	}
	if escalation = task.Escalations[number-1]; ruling.Answer != "" {
		if escalation.State == messages.AdvisedByHand && escalation.Answer == strings.TrimSpace(ruling.Answer) {
			return escalation, nil
		}
		return t.advise(escalation, messages.AdvisedByHand, ruling.Answer)
	}
	if escalation, err = t.rule(escalation, ruling.Approve, "you declined"); err != nil || escalation.Trigger != messages.OnRequest || escalation.State != messages.Approved {
		return escalation, err
	}
	open, err := sandbox.Open(ctx, t.host(ruling.Env, ruling.Unsafe))
	if err != nil {
		return escalation, errors.New(messages.Explain(err))
	}
	return t.consult(ctx, escalation, ruling.Env, open)
}

// Escalations returns a task's, or with no id those of all tasks, oldest first.
func (t *Tasks) Escalations(id string) (all []messages.Escalation, err error) {
	tasks := make([]messages.Task, 1)
	if id == "" {
		tasks, err = t.Store.EscalatedTasks()
	} else {
		tasks[0], err = t.Store.Task(id)
	}
	all = []messages.Escalation{}
	for _, task := range tasks {
		all = append(all, task.Escalations...)
	}
	return all, err
}

// Frontier calls no model.
func (t *Tasks) Frontier(ctx context.Context, env messages.Env) (messages.FrontierStatus, error) {
	settings := t.Config().Frontier
	status := messages.FrontierStatus{
		Enabled: bool(settings.Enabled), Provider: settings.Provider, RequireApproval: bool(settings.RequireApproval), MaxPacketTokens: int(settings.MaxPacketTokens),
		Ready: agents.FindingOf(settings.Provider)("you carry the packets", nil), Escalations: map[messages.EscalationState]int{},
	}
	if settings.Provider != config.Manual {
		status.Ready = agents.FindingOf(settings.Provider)(t.Agent(settings.Provider, env).Check(ctx))
	}
	all, err := t.Escalations("")
	for _, escalation := range all {
		status.Escalations[escalation.State]++
	}
	return status, err
}
