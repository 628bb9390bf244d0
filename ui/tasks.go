package ui

import (
	"fmt"
	"slices"
	"strings"

	"bcode/messages"
	"bcode/ui/render"
	"bcode/ui/widget"
)

// tasksView is the list of tasks, or one of them in full.
type tasksView struct {
	app    *app
	all    *source[[]*messages.Task]
	table  widget.Table[*messages.Task]
	filter widget.Tabs
	search *widget.Input
	typing bool
	// wanted is selected when it comes into the list.
	wanted string
	detail *taskView
}

func newTasks(a *app) *tasksView {
	v := &tasksView{app: a, search: widget.NewInput(false), detail: newTaskView(a)}
	v.filter.Names = []string{"all", string(messages.TaskActive), string(messages.TaskBlocked), string(messages.TaskCompleted), string(messages.TaskCancelled)}
	v.search.Placeholder = "part of a request or an id"
	list := &taskList{daemon: a.Daemon, named: map[string]bool{}}
	v.all = newSource(a, 0, list.minds, list.fetch)
	v.table = widget.Table[*messages.Task]{
		Columns: []widget.Column{
			{Title: "TASK", Spare: 1}, {Title: "STATUS"}, {Title: "PHASE", Spare: 5}, {Title: "VERIFICATION"}, {Title: "TRIES", Spare: 3},
			{Title: "TOKENS", Spare: 4}, {Title: "AGE", Spare: 6}, {Title: "REQUEST", Least: 20},
		},
		Cells: func(t *messages.Task) []widget.Span {
			return append([]widget.Span{widget.Faint.Of(t.ID), statusOf(*t), widget.Plain.Of(string(t.Phase)), verdictTone(t.Verification).Of(string(t.Verification))},
				plain(fmt.Sprint(t.Attempts), render.Amount(render.TaskTokens(*t)), ago(t.CreatedAt), messages.Brief(t.Request, 200))...)
		},
		Key: func(t *messages.Task) string { return t.ID },
		Clicked: func(again bool) {
			if t, _ := v.table.Selected(); again {
				v.open(t.ID)
			}
		},
	}
	return v
}

// open shows a task in full, from any view.
func (v *tasksView) open(id string) {
	v.app.show(v)
	v.typing, v.wanted = false, id
	v.detail.open(id)
}

func (v *tasksView) field() *widget.Input {
	if !v.typing {
		return nil
	}
	return v.search
}

func (v *tasksView) keys() []binding {
	a := v.app
	if v.detail.feed != nil {
		return v.detail.keys()
	}
	clearSearch := func() { v.typing = false; v.search.SetText("") }
	if v.typing {
		return append(moves(&v.table), binding{"enter", "keep", "", func() { v.typing = false }}, binding{"esc", "clear", "", clearSearch})
	}
	selected := func(do func(messages.Task)) func() {
		return withRow(a, &v.table, "a task", func(t *messages.Task) { do(*t) })
	}
	return slices.Concat([]binding{
		{"enter", "open", "Open the task", selected(func(t messages.Task) { v.open(t.ID) })},
		{"n", "new", "Create a task", func() { a.createForm(func(t messages.Task) { v.wanted = t.ID }) }},
		{"f", "filter", "Filter the tasks by status", func() { v.filter.Step(1) }},
		{"/", "search", "Search the tasks", func() { v.typing = true }},
		{"esc", "", "clear the search", clearSearch},
	}, a.taskKeys(selected), moves(&v.table))
}

func (v *tasksView) draw(c widget.Canvas) {
	if v.detail.feed != nil {
		v.detail.draw(c)
		return
	}
	all, query := v.all.get(), strings.ToLower(v.search.Text())
	v.table.SetRows(slices.DeleteFunc(slices.Clone(all), func(t *messages.Task) bool {
		return (v.filter.At > 0 && string(t.Status) != v.filter.Name()) ||
			(query != "" && !strings.Contains(t.ID, query) && !strings.Contains(strings.ToLower(t.Request), query))
	}))
	if v.wanted != "" && v.table.Select(func(t *messages.Task) bool { return strings.HasPrefix(t.ID, v.wanted) }) {
		v.wanted = ""
	}
	v.filter.Draw(c.Top(1))
	title, empty := fmt.Sprintf("Tasks (%d)", len(all)), "No tasks yet.\nPress n, or describe a change in Chat (1)."
	if v.table.Len() < len(all) {
		title, empty = fmt.Sprintf("Tasks (%d of %d)", v.table.Len(), len(all)), "No task matches.\nf changes the filter, and esc clears the search."
	}
	c = v.app.panel(c, title, true)
	if v.typing || query != "" {
		prompt(c.Top(1), v.search, v.typing && v.app.focused())
	}
	v.table.Draw(c, v.app.focused(), v.all.or(empty))
}
