package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"bcode/actors/kit/git"
	"bcode/actors/kit/legacy"
	"bcode/messages"
	"bcode/supervisors"
)

// tasksConsidered is how many of the newest tasks ops-next looks at.
const tasksConsidered = 20

// overview reads only the newest of each list, whatever the size of the history.
func (d *daemon) overview(ctx context.Context, query messages.OverviewQuery) (messages.Overview, error) {
	o := messages.Overview{
		Agents: []messages.Teammate{}, Bridges: []messages.Status{}, Latest: []messages.Message{},
		Claims: d.board.Claims(messages.Query{}), Conflicts: d.board.Conflicts(),
	}
	var errs [4]error
	for _, mate := range d.board.Teammates() {
		if len(query.Agents) > 0 && !slices.Contains(query.Agents, mate.Agent) {
			continue
		}
		latest, err := d.store.Headlines(messages.Query{Agent: mate.Agent, Limit: 1})
		if err != nil {
			return o, err
		}
		o.Agents = append(o.Agents, mate)
		if len(latest) > 0 && !slices.ContainsFunc(o.Latest, func(m messages.Message) bool { return m.ID == latest[0].ID }) {
			o.Latest = append(o.Latest, latest[0])
		}
		if mate.Bridge != "" {
			o.Bridges = append(o.Bridges, d.tree.Status(messages.ActorName(messages.Bridges, mate.Agent)))
		}
	}
	slices.SortFunc(o.Latest, func(a, b messages.Message) int { return cmp.Compare(a.Number, b.Number) })
	o.Requests, errs[0] = d.requests(messages.Query{Limit: query.Requests})
	o.Workflow, errs[1] = d.store.Workflow(query.Workflow)
	o.Resolved, errs[2] = d.store.FinishedClaims(query.Resolved)
	o.Sessions, errs[3] = d.drift(ctx, messages.DriftQuery{Query: messages.Query{Limit: query.Sessions}, Shell: query.Shell, MaxAge: query.MaxAge})
	return o, errors.Join(errs[:]...)
}

// undecidedConsidered bounds the look at blocked and escalated requests.
const undecidedConsidered = 20

func (d *daemon) nextChore(ctx context.Context, query messages.ChoreQuery) (messages.Chore, error) {
	chore := func(kind string, priority int, summary string, command ...string) messages.Chore {
		return messages.Chore{Kind: kind, Priority: priority, Summary: summary, Command: append([]string{}, command...)}
	}
	for _, mate := range d.board.Teammates() {
		if mate.Bridge == messages.Paused || (mate.Bridge == messages.Stopped && mate.Queue > 0) {
			return chore("bridge-recover", 100, fmt.Sprintf("%s: %s, with %d in its queue", mate.Agent, mate.Why, mate.Queue), "bridge", "recover", mate.Agent), nil
		}
	}
	for _, row := range d.tree.Snapshot() {
		if group, _ := messages.SplitName(row.Name); row.State == messages.Paused && (group == messages.Services || row.Name == messages.Inference) {
			return chore("actor-recover", 95, row.Name+" is paused: "+row.Error, strings.Fields(supervisors.ResumeCommand(row.Name))[1:]...), nil
		}
	}
	open := d.board.Open(func(r messages.Request) bool { return r.State != messages.RequestRunning })
	sweepable := func(state messages.RequestState) int {
		return slices.IndexFunc(open, func(r messages.Request) bool {
			if d.aged(r).State != state {
				return false
			}
			action, _ := d.board.NextStep(r, false)
			return action != ""
		})
	}
	describe := func(r messages.Request) string {
		return fmt.Sprintf("%s from %s to %s is %s: %s", r.ID, r.From, r.To, d.aged(r).State, messages.Brief(r.Summary, 80))
	}
	if i := slices.IndexFunc(open, func(r messages.Request) bool { return r.To == messages.Operator }); i >= 0 {
		return chore("request-answer", 90, fmt.Sprintf("%s; answer with `bcode done --request-id %s --summary …`", describe(open[i]), open[i].ID)), nil
	}
	if i := sweepable(messages.RequestStale); i >= 0 {
		return chore("request-sweep", 80, describe(open[i]), "request", "sweep", "--agent", open[i].From), nil
	}
	if undecided, err := d.store.UndecidedRequests(undecidedConsidered); err != nil {
		return messages.Chore{}, err
	} else if len(undecided) > 0 {
		return chore("request-resolve", 70, describe(undecided[0]), "request", "resolve", "--request-id", undecided[0].ID), nil
	}
	if i := sweepable(messages.RequestAcknowledged); i >= 0 {
		return chore("request-sweep", 60, describe(open[i]), "request", "sweep", "--agent", open[i].From), nil
	}
	for _, request := range open {
		if held := d.holdUp(request); d.aged(request).State == messages.RequestStale && held != nil && held.RetryAt == nil {
			return chore("request-waiting", 55, fmt.Sprintf("%s; %s: %s", describe(request), held.Error, held.Hint)), nil
		}
	}
	if conflicts := d.board.Conflicts(); len(conflicts) > 0 {
		c := conflicts[0]
		return chore("claim-conflict", 50, fmt.Sprintf("%s (%s) and %s (%s) both claim %s; one must run `bcode release`", c.First.Agent, c.First.Scope, c.Second.Agent, c.Second.Scope, c.Over)), nil
	}
	tasks, err := d.store.Tasks(messages.Query{Limit: tasksConsidered})
	if err != nil {
		return messages.Chore{}, err
	}
	for _, task := range slices.Backward(tasks) {
		if task.Block != nil && task.Block.Code != messages.Interrupted {
			return chore("task-blocked", 45, fmt.Sprintf("%s is blocked: %s; %s", task.ID, task.Block.Cause, task.Block.Hint)), nil
		}
	}
	drifts, err := d.drift(ctx, messages.DriftQuery{Shell: query.Shell, MaxAge: query.MaxAge})
	for _, drift := range drifts {
		summary := fmt.Sprintf("%s's session %s is %s", drift.Agent, drift.Scope, drift.Status)
		if drift.Status == messages.Drifting {
			return chore("session-remediate", 40, summary, "remediate", "--agent", drift.Agent, "--scope", drift.Scope, "--repo", drift.Path), nil
		} else if drift.Advice != "" {
			return chore("session-remediate", 40, summary+"; "+drift.Advice), nil
		}
	}
	return messages.Chore{Command: []string{}}, err
}

// importFolder reads place.Dir.
func (d *daemon) importFolder(ctx context.Context, place messages.Place) (report messages.ImportReport, err error) {
	if place.Repo != "" {
		if place.Repo, err = git.Root(place.Repo); err != nil {
			return report, err
		}
	}
	d.importing.Lock()
	defer d.importing.Unlock()
	defer debug.FreeOSMemory()
	report, err = legacy.Import(ctx, d.store, place.Dir, place.Repo)
	_, reloadErr := askBoard(d, messages.BoardInbox.Reload)(context.WithoutCancel(ctx), struct{}{})
	return report, cmp.Or(err, reloadErr)
}
