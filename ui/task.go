package ui

import (
	"cmp"
	"context"
	"slices"

	"bcode/messages"
	"bcode/messages/client"
	"bcode/ui/render"
	"bcode/ui/widget"
)

const (
	overviewTab = iota
	activityTab
	diffTab
	verificationTab
	escalationsTab
	outputTab
	taskTabs
)

// taskView is one task in full. feed is nil while none is open.
type taskView struct {
	app           *app
	feed          *taskFeed
	tabs          widget.Tabs
	pagers        [taskTabs]widget.Pager
	diff, reports *source[[]widget.Line]
}

func newTaskView(a *app) *taskView {
	v := &taskView{app: a, tabs: widget.Tabs{Names: []string{"Overview", "Activity", "Diff", "Verification", "Escalations", "Output"}}}
	mine := func(e messages.Event) bool {
		return v.feed != nil && e.Actor == messages.ActorName(messages.Tasks, v.feed.id)
	}
	v.diff = newSource(a, 0, mine, func(ctx context.Context, id string) (lines []widget.Line, err error) {
		diffs, err := client.Do(ctx, a.Daemon, messages.DiffTask, messages.TaskShell{ID: id, Env: a.Shell.Env})
		for _, diff := range diffs {
			lines = append(lines, section(diff.Repo, diffLines(diff.Patch))...)
		}
		return withoutGap(lines), err
	})
	v.reports = newSource(a, 0, mine, func(ctx context.Context, id string) ([]widget.Line, error) {
		task, taskErr := client.Do(ctx, a.Daemon, messages.ShowTask, id)
		reports, err := client.Do(ctx, a.Daemon, messages.ShowReports, id)
		return reportLines(task, reports), cmp.Or(taskErr, err)
	})
	return v
}

// withoutGap drops the blank line above a first section.
func withoutGap(lines []widget.Line) []widget.Line { return lines[min(1, len(lines)):] }

// reportLines has the verdict and the links between repositories first, where a pager has them in sight.
func reportLines(task messages.Task, all messages.TaskReports) []widget.Line {
	if len(all.Reports) == 0 {
		return nil
	}
	verdict, _ := all.Verdict()
	head := widget.Line{verdictTone(verdict).Of(render.Verdict(verdict))}
	if !all.Cover(task) {
		head = append(head, widget.Warn.Of("  ▲ stale: the work has changed since"))
	}
	lines := []widget.Line{head, nil}
	if all.Compatibility != nil {
		lines = append(append(lines, widget.Plain.Lines(render.Compatibility(*all.Compatibility))...), nil)
		all.Compatibility = nil
	}
	return append(lines, widget.Plain.Lines(render.Reports(all))...)
}

func (v *taskView) close() {
	if v.feed != nil {
		v.feed.stop()
	}
	v.feed = nil
}

func (v *taskView) open(id string) {
	v.close()
	v.tabs.At, v.pagers = overviewTab, [taskTabs]widget.Pager{activityTab: {Tail: true}, outputTab: {Tail: true}}
	v.diff.expire()
	v.reports.expire()
	v.feed = v.app.followTask(id, func(update messages.TaskUpdate) {
		for _, note := range update.Activity {
			v.pagers[activityTab].Append(widget.Under(widget.Faint.Of(note.Time.Local().Format("15:04:05 ")), activityLines(note))...)
		}
	})
}

func (v *taskView) keys() []binding {
	return slices.Concat([]binding{{"esc q", "back", "back to the list", v.close}}, tabKeys(&v.tabs, "tab"),
		v.app.taskKeys(func(do func(messages.Task)) func() {
			return func() {
				if v.feed != nil && v.feed.task.ID != "" {
					do(v.feed.task)
				}
			}
		}), moves(&v.pagers[v.tabs.At]))
}

func (v *taskView) draw(c widget.Canvas) {
	t := v.feed.task
	if t.ID == "" {
		notice := "Loading…"
		if v.feed.err != nil {
			notice = messages.Explain(v.feed.err) + "\nesc goes to the list."
		}
		v.app.panel(c, v.feed.id, true).Notice(notice)
		return
	}
	v.tabs.Draw(c.Top(1))
	pager, empty := &v.pagers[v.tabs.At], "Nothing has happened yet. r runs the task."
	switch v.tabs.At {
	case overviewTab:
		pager.Set(overviewLines(t))
	case diffTab:
		pager.Set(v.diff.of(t.ID))
		empty = v.diff.or("No changes yet. r runs the task.")
	case verificationTab:
		pager.Set(v.reports.of(t.ID))
		empty = v.reports.or("Not verified yet. v checks what the change reaches, and V runs the full gate.")
	case escalationsTab:
		var lines []widget.Line
		for _, e := range t.Escalations {
			lines = append(lines, escalationLines(e)...)
		}
		pager.Set(withoutGap(lines))
		empty = "No escalations. e asks for a frontier review."
	case outputTab:
		pager.Set(v.app.outputOf(t.ID))
		empty = "No command about this task has been run from here. r runs it."
	}
	mark, word, _ := taskState(t)
	pager.DrawOr(v.app.panel(c, t.ID+" "+mark+" "+word+" · "+string(t.Phase), true), empty)
}
