package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"bcode/messages"
	"bcode/ui/render"
	"bcode/ui/widget"
)

const (
	// A restart history has a cell for each minute.
	historyCells = 10
	historySpan  = historyCells * time.Minute
	// meterEvery renews CPU and memory. All else in the tree comes with events.
	meterEvery = 5 * time.Second
)

// opsPane is the part of the ops view that has the keys.
type opsPane int

const (
	treePane opsPane = iota
	attentionPane
	logPane
	opsPanes
)

// opsView is the live tree, with the selected actor's trouble and log, and what needs the user.
type opsView struct {
	app  *app
	pane opsPane
	// actors holds places in the tree, which its cells need whole.
	actors    widget.Table[actorRow]
	log       logTail
	attention attention
}

type actorRow struct {
	*messages.Status
	index int
}

func newOps(a *app) *opsView {
	v := &opsView{app: a, attention: newAttention(a)}
	v.attention.table.Clicked = func(bool) { v.pane = attentionPane }
	v.actors = widget.Table[actorRow]{
		Columns: []widget.Column{
			{Title: "ACTOR", Least: 22}, {Title: "STATE"}, {Title: "PID", Spare: 6}, {Title: "RESTARTS"}, {Title: "LAST 10 MIN", Spare: 2},
			{Title: "UP", Spare: 7}, {Title: "QUEUE", Spare: 3}, {Title: "CPU", Spare: 5}, {Title: "MEMORY", Spare: 4}, {Title: "NOTE", Least: 9},
		},
		Cells: v.cells, Key: func(row actorRow) string { return row.Name }, Clicked: func(bool) { v.pane = treePane },
	}
	return v
}

func stateMark(state messages.State) (string, widget.Tone) {
	switch state {
	case messages.Running:
		return "●", widget.Good
	case messages.Paused:
		return "✘", widget.Bad
	case messages.Backoff, messages.Waiting, messages.Starting:
		return "▲", widget.Warn
	}
	return "○", widget.Faint
}

func (v *opsView) cells(row actorRow) []widget.Span {
	now := time.Now()
	shared := render.StatusCells(v.app.tree.value, row.index, now)
	name, state, pid, restarts, cpu, memory := shared[0], shared[1], shared[2], shared[3], shared[5], shared[6]
	_, tone := stateMark(row.State)
	nameTone, historyTone, uptime, queue, note := tone, widget.Faint, "-", "-", messages.Brief(row.Activity, 200)
	if row.State == messages.Running {
		nameTone, uptime = widget.Plain, ago(row.Since)
	}
	if row.Queue > 0 {
		queue = fmt.Sprint(row.Queue)
	}
	if row.RetryAt != nil {
		wait := render.Span(row.RetryAt.Sub(now).Round(time.Second))
		note = fmt.Sprintf("in %s, after %s", strings.Replace(wait, ".0s", "s", 1), row.Failure)
	} else if row.State == messages.Paused {
		note = string(row.Failure)
	}
	history := make([]int, historyCells)
	for _, at := range v.app.failures[row.Name] {
		if minutes := int(now.Sub(at) / time.Minute); 0 <= minutes && minutes < historyCells {
			history[historyCells-1-minutes]++
			historyTone = widget.Bad
		}
	}
	const fullCell = 4
	return []widget.Span{
		nameTone.Of(strings.TrimPrefix(name, "  ")), tone.Of(state), widget.Faint.Of(pid), widget.Plain.Of(restarts), historyTone.Of(widget.Spark(history, fullCell)),
		widget.Faint.Of(uptime), widget.Plain.Of(queue), widget.Plain.Of(cpu), widget.Plain.Of(memory), nameTone.Of(note),
	}
}

func (v *opsView) keys() []binding {
	var scrolled widget.Scroller = &v.actors
	if v.pane == attentionPane {
		scrolled = &v.attention.table
	} else if v.pane == logPane && v.log.Pager != nil {
		scrolled = v.log.Pager
	}
	step := func(by opsPane) func() {
		return func() {
			if v.pane = (v.pane + by + opsPanes) % opsPanes; v.pane == attentionPane && v.attention.table.Len() == 0 {
				v.pane += by
			}
		}
	}
	return slices.Concat([]binding{
		{"tab", "pane", "the next pane: tree, attention, log", step(1)},
		{"shift+tab", "", "the previous pane", step(-1)},
		{"r", "recover", "Recover the selected actor", v.control(messages.Recover)},
		{"R", "restart", "Restart the selected actor", v.control(messages.Restart)},
		{"x", "stop", "Stop the selected actor", v.control(messages.Stop)},
	}, v.attention.keys(), []binding{
		{"u", "up", "Bring the agents and services up", func() { v.app.run("up") }},
	}, moves(scrolled))
}

func controllable(actor string) bool {
	group, _ := messages.SplitName(actor)
	return group == messages.Bridges || group == messages.Services || actor == messages.Inference
}

func (v *opsView) control(action messages.Action) func() {
	return withRow(v.app, &v.actors, "an actor", func(row actorRow) {
		group, name := messages.SplitName(row.Name)
		args := []string{strings.TrimSuffix(group, "s"), string(action), name}
		if row.Name == messages.Inference {
			args = []string{"runtime", strings.Replace(string(action), string(messages.Recover), string(messages.Start), 1)}
		}
		switch {
		case !controllable(row.Name):
			v.app.say(widget.Warn, "Select a bridge, a service or inference first.")
		case action == messages.Stop:
			v.app.confirmRun("Stop "+row.Name, "It stays stopped until you start it. A request that it is working on goes back to its queue.", args...)
		default:
			v.app.run(args...)
		}
	})
}

// refresh selects, at first, the first actor in trouble, else the first that can be steered.
func (v *opsView) refresh() {
	source := v.app.tree
	if time.Since(source.fetched) > meterEvery && !source.flying {
		source.expire()
	}
	tree, first := source.get(), v.actors.Len() == 0
	rows := make([]actorRow, len(tree))
	for i := range tree {
		rows[i] = actorRow{&tree[i], i}
	}
	if v.actors.SetRows(rows); first && !v.actors.Select(func(row actorRow) bool { return row.State == messages.Paused }) {
		v.actors.Select(func(row actorRow) bool { return row.Name == messages.Daemon })
		v.actors.Select(func(row actorRow) bool { return controllable(row.Name) })
	}
	if v.attention.refresh(); v.pane == attentionPane && v.attention.table.Len() == 0 {
		v.pane = treePane
	}
}

func (v *opsView) draw(c widget.Canvas) {
	const sideBySideFrom, stackedFrom = 130, 18
	a := v.app
	v.refresh()
	c.Top(1).Inset().Print(0, v.attention.next()...)
	selected, ok := v.actors.Selected()
	if !ok {
		a.panel(c, "Tree", true).Notice(a.tree.or("") + "\nPress u to bring it up.")
		return
	}
	v.log.follow(a, selected.Name)

	var trouble []widget.Line
	if words := render.Trouble(*selected.Status); len(words) > 0 {
		trouble = []widget.Line{{widget.Bad.Of(words[0])}, {widget.Strong.Of("next: "), widget.Plain.Of(strings.TrimPrefix(words[1], "next: "))}}
	}
	// In a small window, what needs attention shows only while it has the keys.
	concerns, rows := v.attention.table.Len(), min(v.actors.Len()+3, c.H*3/5)
	title, box := "Tree", c.Part(0, 0, 0, 0)
	switch {
	case concerns == 0:
	case c.W >= sideBySideFrom:
		below := c.Part(0, rows, c.W, c.H)
		box = below.Left(c.W * 2 / 5)
	case c.H >= stackedFrom || v.pane == attentionPane:
		share := c.H / 5
		if v.pane == attentionPane {
			share = c.H * 2 / 5
		}
		box = c.Bottom(min(concerns+2, max(4, share)))
		rows = min(rows, c.H*3/5)
	default:
		title += " · tab: " + render.Plural(concerns, "thing") + " to look at"
	}
	beside := concerns > 0 && c.W >= sideBySideFrom
	if v.pane == logPane && !beside {
		rows = min(rows, max(4, c.H/4))
	}
	v.actors.Draw(a.panel(c.Top(rows), title, v.pane == treePane), v.pane == treePane && a.focused(), "")
	v.attention.table.Draw(a.panel(box, fmt.Sprintf("Needs attention (%d)", concerns), v.pane == attentionPane), v.pane == attentionPane && a.focused(), "")
	if beside {
		c.Left(box.W)
	}

	title = selected.Name + " log"
	if selected.PID != 0 {
		title += fmt.Sprintf(" · %.1f%% CPU · %s", selected.CPUPercent, render.Bytes(selected.MemoryBytes))
	}
	c.OnClick(func(int) { v.pane = logPane })
	c = a.panel(c, title, v.pane == logPane)
	trouble = widget.WrapAll(trouble, c.W)
	if v.pane != logPane || c.H > 2*len(trouble) {
		c.Top(len(trouble)).Text(trouble...)
	}
	v.log.DrawOr(c, cmp.Or(selected.Activity, "It has printed nothing."))
}
