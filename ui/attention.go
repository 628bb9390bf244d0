package ui

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"bcode/messages"
	"bcode/ui/render"
	"bcode/ui/widget"
)

const (
	// teamAge finds what comes with no event: a request going stale, and an edit in a session.
	teamAge = 10 * time.Second
	// lookAge keeps each message from having git look at every session again.
	lookAge = messages.Duration(5 * time.Second)
	// plenty is how much of each of the team's lists is read.
	plenty = 100
)

// attention is the part of the ops view that is about the team's work.
type attention struct {
	app      *app
	chore    *source[messages.Chore]
	overview *source[messages.Overview]
	table    widget.Table[concern]
}

// concern has a request if it is about one.
type concern struct {
	state, who, what string
	request          messages.Request
}

func isTeamEvent(event messages.Event) bool { return !isActorEvent(event) && !isTaskEvent(event) }

func newAttention(a *app) attention {
	return attention{
		app:      a,
		chore:    newSource(a, teamAge, func(e messages.Event) bool { return !isTaskEvent(e) }, calling(a, messages.NextChore, messages.ChoreQuery{Shell: a.Shell, MaxAge: lookAge})),
		overview: newSource(a, teamAge, isTeamEvent, calling(a, messages.ShowOverview, messages.OverviewQuery{Requests: plenty, Sessions: plenty, Workflow: 1, Resolved: 1, Shell: a.Shell, MaxAge: lookAge})),
		table: widget.Table[concern]{
			Columns: []widget.Column{{}, {Least: 12}, {Least: 10}},
			Cells: func(c concern) []widget.Span {
				return append([]widget.Span{widget.Warn.Of(c.state)}, plain(c.who, c.what)...)
			},
			Key: func(c concern) string { return c.request.ID + c.who + c.what },
		},
	}
}

func (t *attention) refresh() {
	var rows []concern
	overview := t.overview.get()
	for _, r := range overview.Requests {
		if r.State == messages.RequestStale || r.State.NeedsDecision() || (r.State == messages.RequestAcknowledged && time.Since(r.Since) >= time.Minute) {
			rows = append(rows, concern{string(r.State), r.From + " → " + r.To, r.Summary, r})
		}
	}
	for _, c := range overview.Conflicts {
		rows = append(rows, concern{state: "conflict", who: c.First.Agent + ", " + c.Second.Agent, what: "both claim " + c.Over})
	}
	for _, d := range overview.Sessions {
		if d.Status != messages.DriftClean && d.Status != messages.DriftAligned {
			rows = append(rows, concern{state: string(d.Status), who: d.Agent, what: d.Scope + ": " + cmp.Or(render.List(d.Outside), d.Advice)})
		}
	}
	t.table.SetRows(rows)
}

// next is the top item of `ops-next`.
func (t *attention) next() widget.Line {
	chore := t.chore.get()
	if n := t.table.Len(); chore.Kind == "" && n > 0 {
		return widget.Line{widget.Warn.Of("▲ " + render.Plural(n, "item") + " to look at: press tab.")}
	} else if chore.Kind == "" {
		idle := "✔ Nothing needs you."
		if !slices.ContainsFunc(t.app.tree.value, func(row messages.Status) bool { return controllable(row.Name) }) {
			idle += " u starts agents and services."
		}
		return widget.Line{widget.Faint.Of(t.chore.or(idle))}
	}
	return widget.Line{widget.Warn.Of("▲ Next: "), widget.Strong.Of(chore.Kind), widget.Plain.Of("  " + chore.Summary)}
}

func (t *attention) keys() []binding {
	return []binding{
		{"a", "do next", "Do the most pressing thing", t.apply},
		{"s", "sweep", "Sweep overdue requests", t.sweep},
		{"p", "approve", "Approve the selected request", t.resolve("approve")},
		{"c", "close", "Close the selected request", t.resolve("close")},
		{"e", "escalate", "Escalate the selected request", t.resolve("escalate")},
		{"enter", "", "show the selected request's trace", t.withRequest(func(r messages.Request) { t.app.runShown("request", "trace", r.ID) })},
	}
}

// apply runs the command that was shown, not whatever has become the most pressing since.
func (t *attention) apply() {
	a, chore := t.app, t.chore.get()
	switch {
	case chore.Kind == "":
		a.say(widget.Plain, t.chore.or("Nothing needs you."))
	case len(chore.Command) == 0:
		a.display(chore.Kind, widget.Plain.Lines("This takes your judgement.\n\n"+chore.Summary))
	case chore.Kind == "bridge-recover":
		a.run(chore.Command...)
	case chore.Kind == "request-resolve":
		by := func(key, label string) answer {
			return answer{key, label, func() { a.run(slices.Concat(chore.Command, []string{"--action", firstWord(label)})...) }}
		}
		a.ask(chore.Kind, chore.Summary, by("p", "Approve"), by("c", "Close"), by("e", "Escalate"), answer{"n", "Not now", nil})
	default:
		a.confirmRun(chore.Kind, chore.Summary, chore.Command...)
	}
}

func (t *attention) sweep() {
	selected, _ := t.table.Selected()
	t.app.confirmRun("Sweep", "Overdue requests get a reminder, go to another agent, or are escalated.",
		append([]string{"request", "sweep"}, flag("--agent", selected.request.From)...)...)
}

func (t *attention) withRequest(do func(messages.Request)) func() {
	return func() {
		if selected, _ := t.table.Selected(); selected.request.ID != "" {
			do(selected.request)
		} else {
			t.app.say(widget.Warn, "Select a request that needs attention first.")
		}
	}
}

func (t *attention) resolve(verb string) func() {
	return t.withRequest(func(r messages.Request) {
		t.app.confirmRun("Request "+r.ID, fmt.Sprintf("From %s to %s, %s: %s", r.From, r.To, r.State, messages.Brief(r.Summary, 300)), "request", verb, r.ID)
	})
}
