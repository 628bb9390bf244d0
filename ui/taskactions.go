package ui

import (
	"slices"
	"strings"

	"bcode/messages"
	"bcode/ui/widget"
)

const unsafeFlag = "--unsafe-no-sandbox"

// taskKeys are the same in the list and in a task's own view.
func (a *app) taskKeys(on func(do func(messages.Task)) func()) []binding {
	return []binding{
		{"r", "run", "Run or resume the task", on(a.runForm)},
		{"i", "interrupt", "Interrupt the task; it can be resumed", on(func(t messages.Task) { a.run("task", "interrupt", t.ID) })},
		{"v", "verify", "Verify what the task's change reaches", on(func(t messages.Task) { a.onHost(shown(a), "verify", t.ID) })},
		{"V", "", "Verify the task with the full gate", on(func(t messages.Task) { a.onHost(shown(a), "verify", t.ID, "--full") })},
		{"A", "apply", "Apply the task to your checkout", on(func(t messages.Task) { a.confirmApply(t, false, started(a)) })},
		{"c", "cancel", "Cancel the task", on(func(t messages.Task) { a.confirmCancel(t, started(a)) })},
		{"x", "clean up", "Clean up the task's worktrees", on(a.confirmCleanUp)},
		{"e", "review", "Ask for a frontier review of the task", on(func(t messages.Task) { a.onHost(shown(a), "frontier", "review", t.ID) })},
		{"a", "", "Store a frontier answer for the task", on(func(t messages.Task) { a.answerForm(t.ID) })},
	}
}

// launcher runs a command, and shows it in its own way.
type launcher func(args ...string)

func started(a *app) launcher { return func(args ...string) { a.run(args...) } }

func shown(a *app) launcher { return func(args ...string) { a.runShown(args...) } }

// onHost asks first if the repository's commands would run with no sandbox.
func (a *app) onHost(launch launcher, args ...string) {
	if !a.settings.get().NoSandbox {
		launch(args...)
		return
	}
	args = append(args, unsafeFlag)
	a.confirm("No sandbox", "sandbox.kind is none, so agents and the repository's commands will run on this machine with all your rights.\n\n$ "+commandLine(args), func() { launch(args...) })
}

func (a *app) confirmTask(t messages.Task, title, text string, launch launcher, args ...string) {
	a.confirm(title, messages.Brief(t.Request, 200)+"\n\n"+text+"\n\n$ "+commandLine(args), func() { launch(args...) })
}

func (a *app) confirmApply(t messages.Task, commit bool, launch launcher) {
	text := "Its changes will be staged in your checkout."
	if commit {
		text = "Its changes will be committed in your checkout."
	}
	if t.Verification != messages.TaskVerified {
		text += " They have not been shown to work."
	}
	a.confirmTask(t, "Apply", text, launch, append([]string{"task", "apply", t.ID}, flagIf(commit, "--commit")...)...)
}

func (a *app) confirmCancel(t messages.Task, launch launcher) {
	a.confirmTask(t, "Cancel", "A cancelled task cannot be resumed. Its branch stays.", launch, "task", "cancel", t.ID)
}

func (a *app) confirmCleanUp(t messages.Task) {
	a.ask("Clean up", messages.Brief(t.Request, 200)+"\n\nIts worktrees will be removed. Keep the branch "+t.Branch+"?",
		answer{"y", "Keep branch", func() { a.run("task", "cleanup", t.ID) }},
		answer{"D", "Delete it too", func() { a.run("task", "cleanup", t.ID, "--delete-branch") }},
		answer{"n", "Not now", nil})
}

// runFields mirror the flags of a run.
func (a *app) runFields() (fields []*formField, flags func() []string) {
	agents, model := textField("Agents", "as configured; or such as codex,claude", optional), textField("Model", "the one in use", optional)
	attempts := textField("Most attempts", "as configured", optional)
	approve, unsafe := switchField("Pre-approve frontier"), switchField("Run without a sandbox")
	fields = []*formField{approve, agents, model, attempts}
	if a.settings.get().NoSandbox {
		fields = slices.Insert(fields, 0, unsafe)
	}
	return fields, func() []string {
		return slices.Concat(flag("--agent", agents.value()), flag("-m", model.value()), flag("--max-attempts", attempts.value()),
			flagIf(approve.on(), "--approve-frontier"), flagIf(unsafe.on(), unsafeFlag))
	}
}

func (a *app) runForm(t messages.Task) {
	guidance := longField("Guidance", "an answer or a hint, if any", optional)
	fields, flags := a.runFields()
	a.fill("Run "+t.ID, func() {
		a.run(slices.Concat([]string{"task", "run", t.ID}, flag("--clarify", guidance.value()), flags(), flagIf(t.Running, "--detach"))...)
	}, append([]*formField{guidance}, fields...)...)
}

func (a *app) createForm(created func(messages.Task)) {
	request, criteria := longField("Request", "what should change", required), longField("Criteria", "one a line", optional)
	workspace, repos := textField("Workspace", "this repository's", optional), textField("Repositories", "all that are enabled", optional)
	now := switchField("Run it now").preset("yes")
	fields, flags := a.runFields()
	a.fill("New task", func() {
		args := slices.Concat([]string{"task", "create"}, flag("-w", workspace.value()), flag("-r", strings.Join(strings.FieldsFunc(repos.value(), isSeparator), ",")))
		for criterion := range strings.Lines(criteria.value()) {
			args = append(args, flag("-c", strings.TrimSpace(criterion))...)
		}
		runFor(a, slices.Concat(args, flags(), []string{"--", request.value()}), func(t messages.Task, err error) {
			if err != nil {
				return
			}
			if created(t); now.on() {
				a.run(append([]string{"task", "run", t.ID}, flags()...)...)
			}
		})
	}, append([]*formField{request, criteria, workspace, repos, now}, fields...)...)
}

func isSeparator(r rune) bool { return r == ',' || r == ' ' }

func (a *app) answerForm(task string) {
	file := textField("File", "the path of the answer", required)
	a.fill("Frontier answer for "+task, func() { a.run("frontier", "answer", "--", task, a.expand(file.value())) }, file)
}

// outputOf is all that the commands about a task have printed.
func (a *app) outputOf(task string) (lines []widget.Line) {
	for _, j := range a.jobs {
		if slices.Contains(j.args, task) {
			lines = append(append(lines, j.transcript()...), nil)
		}
	}
	return lines
}
