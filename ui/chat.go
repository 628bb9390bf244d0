package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"bcode/messages"
	"bcode/ui/widget"
)

// chatView turns messages into tasks, and steers the current one.
type chatView struct {
	app        *app
	transcript widget.Pager
	input      *widget.Input
	typing     bool
	// agent and model are for the next runs. Empty leaves them as configured.
	agent, model string

	// feed is nil with no current task.
	feed *taskFeed
	// launching is the command that a message waits on until its run is seen to have begun. Others are held meanwhile.
	launching *job
	held      []string
	// stopping is set from a task's last word until its actors have gone.
	stopping bool
	// lastNote is not said again in the outcome.
	lastNote string

	checklist  *source[[]setupStep]
	registered string
}

func newChat(a *app) *chatView {
	v := &chatView{app: a, transcript: widget.Pager{Tail: true}, input: widget.NewInput(true), typing: true}
	v.checklist = newSource(a, 0, nil, reading[[]setupStep](a, "setup", "--check"))
	return v
}

// task is the zero one if there is none.
func (v *chatView) task() messages.Task {
	if v.feed == nil {
		return messages.Task{}
	}
	return v.feed.task
}

func (v *chatView) field() *widget.Input {
	if !v.typing {
		return nil
	}
	return v.input
}

func (v *chatView) typingKeys() []binding {
	escape := "views"
	if v.task().Running {
		escape = "interrupt"
	}
	return []binding{
		{"enter", "send", "send the message", v.submit},
		{"esc", escape, "interrupt the run, or else leave the field", v.escape},
		{"ctrl+j alt+enter", "new line", "add a line", func() { v.input.Insert("\n") }},
		{"tab", "", "complete a command", v.complete},
		{"↑", "history", "an earlier message", func() { v.input.Recall(-1) }},
		{"↓", "", "a later message", func() { v.input.Recall(1) }},
	}
}

func (v *chatView) keys() []binding {
	if v.typing {
		return append(v.typingKeys(), pages(&v.transcript)...)
	}
	return append([]binding{
		{"enter i", "type", "back to the field", func() { v.typing = true }},
		{"/", "command", "", func() { v.typing = true; v.input.SetText(cmp.Or(v.input.Text(), "/")) }},
	}, moves(&v.transcript)...)
}

func (v *chatView) allKeys() (table []binding) {
	for _, command := range v.commands() {
		table = append(table, binding{command.name, "", command.about, func() { command.do("") }})
	}
	return slices.Concat(v.typingKeys(), pages(&v.transcript), table)
}

func (v *chatView) escape() {
	if t := v.task(); t.Running {
		v.echo(v.app.run("task", "interrupt", t.ID))
	} else {
		v.typing = false
	}
}

// add indents lines under the message that led to them.
func (v *chatView) add(lines ...widget.Line) {
	for _, line := range lines {
		v.transcript.Append(line.Indented())
	}
}

func (v *chatView) tell(tone widget.Tone, text string) { v.add(tone.Lines(text)...) }

func (v *chatView) echo(j *job) { v.tell(widget.Faint, "$ "+messages.Brief(j.line, 200)) }

func (v *chatView) submit() {
	text := v.input.Take()
	if text == "" {
		return
	}
	if len(v.transcript.Lines()) > 0 {
		v.transcript.Append(nil)
	}
	v.transcript.Append(widget.Under(widget.Title.Of("❯ "), widget.Strong.Lines(text))...)
	v.transcript.Scroll(widget.Far)
	// A message may well begin with a path.
	if name, argument, _ := strings.Cut(text, " "); text[0] == '/' && !strings.ContainsAny(name[1:], "/.") && !strings.Contains(text, "\n") {
		v.command(name, strings.TrimSpace(argument))
	} else {
		v.send(text)
	}
}

// send does what the state of the current task calls for.
func (v *chatView) send(text string) {
	switch t := v.task(); {
	case v.launching != nil:
		v.held = append(v.held, text)
		v.tell(widget.Faint, "Queued.")
	case t.Running:
		j := v.app.run("task", "run", t.ID, "--clarify", text, "--detach")
		v.echo(j)
		j.then = func() {
			switch {
			case j.err == nil:
				v.tell(widget.Faint, "Queued. The agent gets it when its turn ends.")
			case v.task().Status.Final():
				v.send(text) // the task ended first
			default:
				v.add(widget.Line{j.mark(), j.result()})
			}
		}
	case t.ID != "" && !t.Status.Final():
		v.launch(t.ID, flag("--clarify", text)...)
	case t.Status == messages.TaskCompleted:
		v.create(text, t.ID)
	default:
		v.create(text, "")
	}
}

func (v *chatView) create(request, from string) {
	args := slices.Concat([]string{"task", "create"}, flag("--from", from), flag("--agent", v.agent), []string{"--", request})
	v.launching = runFor(v.app, args, func(t messages.Task, err error) {
		if v.launching = nil; err != nil {
			v.tell(widget.Bad, "✘ "+messages.Explain(err))
			v.release()
			return
		}
		v.transcript.Append(widget.Line{widget.Accent.Of("◆ "), widget.Strong.Of("Task " + t.ID), widget.Faint.Of(" · branch " + t.Branch)})
		v.forget()
		v.feed = v.app.followTask(t.ID, v.updated)
		v.feed.task = t
		v.launch(t.ID)
	})
	v.echo(v.launching)
}

func (v *chatView) launch(id string, flags ...string) {
	v.app.onHost(func(args ...string) {
		j := v.app.run(args...)
		v.launching = j
		v.echo(j)
		j.then = func() {
			if v.launching != j {
				return // the task did run, and its outcome says the rest
			} else if j.err != nil {
				v.add(widget.Line{j.mark(), j.result()})
			}
			v.release()
		}
	}, slices.Concat([]string{"task", "run", id}, flags, flag("--agent", v.agent), flag("-m", v.model))...)
}

// release sends what was held.
func (v *chatView) release() {
	held := strings.Join(v.held, "\n\n")
	if v.launching, v.held = nil, nil; held != "" {
		v.send(held)
	}
}

func (v *chatView) forget() {
	if v.feed != nil {
		v.feed.stop()
	}
	v.feed, v.stopping = nil, false
}

func (v *chatView) updated(update messages.TaskUpdate) {
	t := update.Task
	v.stopping = v.stopping || slices.ContainsFunc(update.Activity, func(note messages.Activity) bool { return note.Kind == messages.TaskStoppedNote })
	// Between runs, the output of the user's own commands has said it all.
	told := []messages.ActivityKind{messages.TaskStoppedNote, messages.TaskCreatedNote, messages.TaskGuidedNote}
	for _, note := range update.Activity {
		if (t.Running || v.stopping) && !slices.Contains(told, note.Kind) {
			v.add(activityLines(note)...)
			v.lastNote = note.Text
		}
	}
	stopped := v.stopping && !t.Running
	if v.feed.task = t; stopped {
		v.stopping = false
		next := "Type to start a new task."
		if t.Status == messages.TaskCompleted {
			next = "/diff to review · /apply to take · or follow up"
		} else if !t.Status.Final() {
			next = "Type an answer or guidance · /resume · /cancel"
		}
		if strings.HasSuffix(v.lastNote, t.Summary) {
			t.Summary = ""
		}
		v.add(append(outcome(t), widget.Line{widget.Faint.Of(next)})...)
	}
	if v.launching != nil && v.launching.followsTask() && (t.Running || stopped) {
		v.release()
	}
}

// register makes the repository a workspace on its first use, which also indexes it.
func (v *chatView) register(settings Settings) {
	if settings.Repo != v.registered {
		v.registered = settings.Repo
		show := reading[messages.Workspace](v.app, "workspace", "show")
		v.app.spawn(func() { _, _ = show(v.app.ctx, "") }) // the first task reports what is wrong
	}
}

// drawWelcome leaves out the introduction before it would cut the checklist.
func (v *chatView) drawWelcome(c widget.Canvas) {
	var needs []widget.Line
	if settings := v.app.settings; settings.err != nil {
		needs = widget.Bad.Lines("✘ " + messages.Explain(settings.err))
	} else if settings.loaded && settings.value.Repo == "" {
		needs = widget.Warn.Lines("■ This is not a git repository: /git-init makes one.")
	}
	needs = widget.WrapAll(needs, c.W)
	if len(openSteps(v.checklist.get())) > 0 {
		needs = append(needs, section("First run: /setup does these; /agent picks a CLI", checklistLines(v.checklist.value))...)
	}
	intro := widget.WrapAll(widget.Faint.Lines("It is made on a branch of its own, and verified. Your checkout changes only with /apply.\nFor the other views, press esc and then ← or a key at the left."), c.W)
	if len(intro)+len(needs) >= c.H {
		intro = nil
	}
	lines := slices.Concat([]widget.Line{{widget.Strong.Of("Describe a change, and press enter.")}}, intro, needs)
	c.Top(min(1, c.H-len(lines)))
	for row, line := range lines {
		c.Print(row, line...)
	}
}

func (v *chatView) draw(c widget.Canvas) {
	const mostRows = 8
	// From now on, also while the chat is out of sight.
	v.app.settings.arrived = v.register
	v.register(v.app.settings.get())
	t, title := v.task(), "new task"
	switch {
	case t.Running:
		title, v.input.Placeholder = fmt.Sprintf("%s %s · %s · attempt %d", spinner(), t.ID, t.Phase, t.Attempts), "Add guidance, or press esc to interrupt"
	case t.Status == messages.TaskCompleted:
		title, v.input.Placeholder = "follows "+t.ID, "Follow up, or /diff, /apply, /new"
	case t.ID != "" && !t.Status.Final():
		title, v.input.Placeholder = "resumes "+t.ID, "Answer, or give guidance"
	default:
		v.input.Placeholder = "Describe a change, or type / for commands"
	}
	if who := strings.TrimSpace(v.agent + " " + v.model); who != "" {
		title += " · " + who
	}
	box := c.Bottom(v.input.Rows(c.W-6, min(mostRows, c.H/3)) + 2)
	box.OnClick(func(int) { v.typing = true })
	prompt(v.app.panel(box, title, v.typing), v.input, v.typing && v.app.focused())

	if len(v.transcript.Lines()) == 0 {
		v.drawWelcome(c.Inset())
	} else {
		if open := openSteps(v.checklist.value); len(open) > 0 && t.ID == "" {
			c.Top(1).Inset().Print(0, widget.Warn.Of("■ Set-up is open: "+strings.Join(open, ", ")), widget.Faint.Of("  /setup"))
			v.checklist.get()
		}
		v.transcript.Draw(c.Inset())
	}
	if v.typing && v.app.focused() {
		drawOffers(c, v.offers())
	}
}
