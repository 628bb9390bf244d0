package ui

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"bcode/messages"
	"bcode/ui/render"
	"bcode/ui/widget"
)

// frontierView is how escalation is set up, and every escalation so far.
type frontierView struct {
	app    *app
	status *source[messages.FrontierStatus]
	all    *source[[]messages.Escalation]
	table  widget.Table[messages.Escalation]
}

func newFrontier(a *app) *frontierView {
	v := &frontierView{
		app: a, status: newSource(a, 0, nil, calling(a, messages.ShowFrontier, a.Shell.Env)),
		all: newSource(a, teamAge, isTaskEvent, calling(a, messages.ListEscalation, "")),
	}
	v.table = widget.Table[messages.Escalation]{
		Columns: []widget.Column{{Title: "TASK"}, {Title: "WHY", Spare: 2}, {Title: "STATE"}, {Title: "TO", Spare: 3}, {Title: "TOKENS", Spare: 5}, {Title: "OUTCOME", Spare: 4}, {Title: "AGE", Spare: 6}, {Title: "REASON", Least: 14}},
		Cells: func(e messages.Escalation) []widget.Span {
			return plain(e.Task, string(e.Trigger), string(e.State), e.Destination, render.Amount(e.Tokens), e.Outcome, ago(e.Time), e.Reason)
		},
		Key: func(e messages.Escalation) string { return fmt.Sprint(e.Task, e.Number) },
	}
	return v
}

func (v *frontierView) keys() []binding {
	a := v.app
	return append([]binding{
		{"enter", "open task", "Open the escalation's task", withRow(a, &v.table, "an escalation", func(e messages.Escalation) {
			a.tasks.open(e.Task)
			a.tasks.detail.tabs.At = escalationsTab
		})},
		{"a", "answer", "Store an answer to the escalation", withRow(a, &v.table, "an escalation", func(e messages.Escalation) { a.answerForm(e.Task) })},
	}, moves(&v.table)...)
}

func (v *frontierView) draw(c widget.Canvas) {
	status, all := v.status.get(), v.all.get()
	counts := map[messages.EscalationState]int{}
	for _, e := range all {
		counts[e.State]++
	}
	var summary []string
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		summary = append(summary, fmt.Sprint(counts[state], " ", state))
	}
	lines := widget.Faint.Lines(v.status.or(""))
	if len(lines) == 0 {
		setting := "off; frontier.enabled in the configuration turns it on"
		if status.Enabled {
			setting = fmt.Sprintf("on · asks first: %s · at most %s tokens", render.YesOrNo(status.RequireApproval), render.Amount(status.MaxPacketTokens))
		}
		ready := widget.Line{widget.Faint.Of("Provider     "), widget.Plain.Of(status.Provider + "  "), verdictMark(status.Ready.Verdict), widget.Plain.Of("  " + status.Ready.Detail)}
		lines = slices.Concat(facts("Escalation", setting), []widget.Line{ready}, facts("Next", status.Ready.Hint, "So far", strings.Join(summary, " · ")))
	}
	lines = widget.WrapAll(lines, c.W-4)
	c.Top(min(len(lines)+2, c.H-5)).Box("Settings", false).Text(lines...)
	v.table.SetRows(newestFirst(all))
	v.table.Draw(v.app.panel(c, "Escalations", true), v.app.focused(), v.all.or("No task has asked a stronger model.\ne on a task in Tasks (2) asks for a review."))
}
