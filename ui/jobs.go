package ui

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"bcode/messages"
	"bcode/ui/render"
	"bcode/ui/widget"
)

const (
	mostJobs = 200
	// endWithin is how long interrupted operations get to clear up when the user quits.
	endWithin = 15 * time.Second
)

var errInterrupted = errors.New("interrupted")

// job is one operation: a command, and what it has printed.
type job struct {
	args []string
	line string
	out  widget.Pager
	// then, if set, is called when the job has ended, however it did.
	then func()

	began, ended time.Time
	err          error
	cancel       context.CancelCauseFunc
	interrupted  bool
	done         chan struct{}
}

func (j *job) running() bool { return j.ended.IsZero() }

func (j *job) interrupt() {
	j.interrupted = true
	j.cancel(errInterrupted)
}

// followsTask reports whether the work is the daemon's, and so can go on without the interface.
func (j *job) followsTask() bool {
	words := strings.Replace(strings.Join(j.args, " "), "task-", "task ", 1)
	return strings.HasPrefix(words, "task run") || strings.HasPrefix(words, "task resume") || (strings.HasPrefix(words, "task create") && slices.Contains(j.args, "--run"))
}

func (j *job) mark() widget.Span {
	switch {
	case j.running():
		return widget.Accent.Of(spinner() + " ")
	case j.err == nil:
		return widget.Good.Of("✔ ")
	case errors.Is(j.err, errInterrupted) || messages.KindOf(j.err) == messages.NeedsUser:
		return widget.Warn.Of("■ ")
	}
	return widget.Bad.Of("✘ ")
}

func (j *job) result() widget.Span {
	switch {
	case j.running():
		return widget.Faint.Of("running")
	case j.err == nil:
		return widget.Good.Of("done")
	}
	return widget.Bad.Of(messages.Explain(j.err))
}

func (j *job) took() string {
	if j.running() {
		return render.Span(time.Since(j.began).Round(time.Second))
	}
	return render.Span(j.ended.Sub(j.began))
}

// transcript is the command line and its output.
func (j *job) transcript() []widget.Line {
	return slices.Concat([]widget.Line{{widget.Accent.Of("$ "), widget.Strong.Of(j.line)}}, j.out.Lines())
}

func commandLine(args []string) string { return "bcode " + shellquote.Join(args...) }

// run starts a command, and shows its line.
func (a *app) run(args ...string) *job { return a.start(nil, args) }

// runThen goes on only if the command succeeds.
func (a *app) runThen(next func(), args ...string) {
	j := a.run(args...)
	j.then = func() {
		if j.err == nil {
			next()
		}
	}
}

// runFor hands on what a command prints as JSON, or its error.
func runFor[T any](a *app, args []string, then func(T, error)) *job {
	var stdout bytes.Buffer
	end := slices.Index(append(slices.Clone(args), "--"), "--")
	j := a.start(&stdout, slices.Insert(slices.Clone(args), end, "--json"))
	j.then = func() {
		var value T
		if j.err == nil {
			j.err = json.Unmarshal(stdout.Bytes(), &value)
		}
		then(value, j.err)
	}
	return j
}

// start also writes the command's result to copied, if that is set.
func (a *app) start(copied io.Writer, args []string) *job {
	// Not the interface's own context: a task that is left running must not be interrupted.
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(a.ctx))
	j := &job{
		args: args, line: commandLine(args), out: widget.Pager{Tail: true},
		began: time.Now(), cancel: cancel, done: make(chan struct{}),
	}
	if i := slices.IndexFunc(a.jobs, func(old *job) bool { return !old.running() }); i >= 0 && len(a.jobs) >= mostJobs {
		a.jobs = slices.Delete(a.jobs, i, i+1)
	}
	a.jobs, a.status = append(a.jobs, j), statusLine{job: j}

	output := &inflow{app: a, most: 16 << 20, to: &j.out}
	command := Command{Args: args, Stdout: output, Stderr: output, User: asker{a, ctx, j.line}}
	if copied != nil {
		command.Stdout = io.MultiWriter(output, copied)
	}
	a.spawn(func() {
		defer close(j.done)
		err := a.Run(ctx, command)
		if err != nil && ctx.Err() != nil {
			err = errInterrupted
		}
		cancel(nil)
		a.post(func() { a.finish(j, err) })
	})
	return j
}

func (a *app) finish(j *job, err error) {
	j.ended, j.err = time.Now(), err
	if err != nil {
		j.out.Append(widget.Bad.Lines(messages.Explain(err))...)
	}
	if err != nil || a.status.job == j {
		a.status = statusLine{job: j}
	}
	fmt.Fprintf(a.Log, "%s  %s: %s\n", j.ended.Format(time.DateTime), messages.Brief(j.line, 300), widget.Line{j.result()})
	a.expireAll()
	if j.then != nil {
		j.then()
	}
}

func (a *app) runningJobs() []*job {
	return slices.DeleteFunc(slices.Clone(a.jobs), func(j *job) bool { return !j.running() })
}

// quit asks first if anything is running.
func (a *app) quit() {
	jobs := a.runningJobs()
	unfollowed := a.chat.task().Running && !slices.ContainsFunc(jobs, func(j *job) bool { return slices.Contains(j.args, a.chat.task().ID) })
	if len(jobs) == 0 && !unfollowed {
		a.terminal.Stop()
		return
	} else if top, ok := a.top().(*question); ok && top.title == "Quit" {
		return
	}
	var text strings.Builder
	for _, j := range jobs {
		text.WriteString(messages.Brief(j.line, 200) + "\n")
	}
	if unfollowed {
		text.WriteString("task " + a.chat.task().ID + "\n")
	}
	answers := []answer{{"i", "Interrupt and quit", func() {
		for _, j := range jobs {
			j.interrupt()
		}
		if unfollowed {
			a.run("task", "interrupt", a.chat.task().ID).then = a.terminal.Stop
		} else {
			a.terminal.Stop()
		}
	}}, {"s", "Stay", func() {}}}
	if unfollowed || slices.ContainsFunc(jobs, (*job).followsTask) {
		text.WriteString("\nTasks can go on in the daemon; anything else ends with the interface. An interrupted task keeps its work.")
		answers = slices.Insert(answers, 0, answer{"l", "Leave running", a.terminal.Stop})
	}
	a.ask("Quit", "Still running:\n"+text.String(), answers...)
}

// endJobs lets commands stop their children, once the terminal is restored. A task that was not interrupted goes on.
func (a *app) endJobs() {
	deadline := time.After(endWithin)
	jobs := slices.DeleteFunc(a.runningJobs(), func(j *job) bool { return j.followsTask() && !j.interrupted })
	for _, j := range jobs {
		j.interrupt()
	}
	for _, j := range jobs {
		select {
		case <-j.done:
		case <-deadline:
			return
		}
	}
}

// asker turns a command's questions into dialogs.
type asker struct {
	app  *app
	ctx  context.Context
	line string
}

// await opens a dialog, and closes it if the command is interrupted first.
func await[T any](u asker, open func(reply func(T)) layer) (reply T) {
	replies := make(chan T, 1)
	var dialog layer
	u.app.post(func() { dialog = open(func(value T) { replies <- value }) })
	select {
	case reply = <-replies:
	case <-u.ctx.Done():
		u.app.post(func() { u.app.close(dialog) })
	}
	return reply
}

func (u asker) Confirm(text string) bool {
	return await(u, func(reply func(bool)) layer {
		field := u.app.field()
		q := u.app.ask(u.line, text, answer{"y", "Yes", func() { reply(true) }}, answer{"n", "No", func() { reply(false) }})
		// A y in the middle of a sentence is no consent.
		q.noLetters = field != nil && field.Text() != ""
		return q
	})
}

func (u asker) Secret(what string) (string, error) {
	secret := await(u, func(reply func(string)) layer {
		key := textField(what, "", required)
		key.Masked, key.Placeholder = true, "it is not shown or logged"
		f := u.app.fill(u.line, func() { reply(key.value()) }, key)
		f.cancelled = func() { reply("") }
		return f
	})
	if secret == "" {
		return "", messages.Errorf(messages.NeedsUser, "no key was given")
	}
	return secret, nil
}
