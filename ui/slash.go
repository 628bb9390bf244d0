package ui

import (
	"cmp"
	"slices"
	"strings"

	"bcode/messages"
	"bcode/ui/widget"
)

// slashCommand is typed in the chat. The table drives completion, /help and the palette.
type slashCommand struct {
	name, argument, about string
	do                    func(argument string)
}

func (v *chatView) commands() []slashCommand {
	a := v.app
	onTask := func(do func(t messages.Task, flagged bool)) func(string) {
		return func(argument string) {
			if t := v.task(); t.ID != "" {
				do(t, argument != "")
			} else {
				v.tell(widget.Warn, "There is no current task. Describe a change first.")
			}
		}
	}
	return []slashCommand{
		{"/diff", "", "Show the current task's changes", onTask(func(t messages.Task, _ bool) { v.diff(t) })},
		{"/apply", "[--commit]", "Bring its changes into your checkout", onTask(func(t messages.Task, commit bool) { a.confirmApply(t, commit, v.relay) })},
		{"/verify", "[--full]", "Verify the current task again", onTask(func(t messages.Task, full bool) {
			a.onHost(v.relay, append([]string{"verify", t.ID}, flagIf(full, "--full")...)...)
		})},
		{"/review", "", "Ask a frontier model to review it", onTask(func(t messages.Task, _ bool) { a.onHost(v.relay, "frontier", "review", t.ID) })},
		{"/resume", "", "Go on with a task that has stopped", onTask(func(t messages.Task, _ bool) { v.launch(t.ID) })},
		{"/cancel", "", "Cancel the current task", onTask(func(t messages.Task, _ bool) { a.confirmCancel(t, v.relay) })},
		{"/new", "", "Start the next task from HEAD", func(string) { v.forget(); v.tell(widget.Faint, "The next message starts a new task from HEAD.") }},
		{"/open", "", "Open the current task in full", onTask(func(t messages.Task, _ bool) { a.tasks.open(t.ID) })},
		{"/status", "", "Show its status, attempts, tokens and time", onTask(func(t messages.Task, _ bool) { v.add(outcome(t)...) })},
		{"/agent", "[NAME]", "Choose who does the next task", v.chooseAgent},
		{"/model", "[NAME]", "Use another model for the next runs", func(name string) {
			v.model = name
			v.tell(widget.Faint, "The next runs use "+cmp.Or(name, "the configured model")+".")
		}},
		{"/index", "", "Index the repository again", func(string) { v.relay("index") }},
		{"/setup", "", "Install and configure what is missing", func(string) { a.openWizard() }},
		{"/git-init", "", "Make this folder a git repository", func(string) { v.relay("git-init") }},
		{"/clear", "", "Clear the conversation from the screen", func(string) { v.transcript.Reset() }},
		{"/help", "", "List the chat's commands and keys", func(string) { v.add(helpLines(v.allKeys())...) }},
		{"/quit", "", "Leave the interface", func(string) { a.quit() }},
	}
}

func (v *chatView) command(name, argument string) {
	commands := v.commands()
	i := slices.IndexFunc(commands, func(c slashCommand) bool { return c.name == name })
	switch {
	case i < 0:
		v.tell(widget.Warn, "There is no command "+name+". /help lists them.")
	case argument != "" && commands[i].argument != "[NAME]" && commands[i].argument != "["+argument+"]":
		v.tell(widget.Warn, strings.TrimSpace("Write it as "+name+" "+commands[i].argument))
	default:
		commands[i].do(argument)
	}
}

// offers are the commands that begin as the field does.
func (v *chatView) offers() (words []Word) {
	text := v.input.Text()
	if !strings.HasPrefix(text, "/") {
		return nil
	}
	for _, c := range v.commands() {
		words = append(words, Word{c.name, strings.TrimSpace(c.about + " " + c.argument)})
	}
	return startingWith(words, text)
}

func (v *chatView) complete() {
	if offers := v.offers(); len(offers) > 0 {
		v.input.SetText(completion(offers))
	}
}

// relay runs a command, and adds what it printed to the conversation.
func (v *chatView) relay(args ...string) {
	j := v.app.run(args...)
	v.echo(j)
	j.then = func() { v.add(j.out.Lines()...) }
}

func (v *chatView) diff(t messages.Task) {
	var patch strings.Builder
	j := v.app.start(&patch, []string{"task", "diff", t.ID})
	v.echo(j)
	j.then = func() {
		if j.err != nil || patch.Len() == 0 {
			v.add(j.out.Lines()...)
		} else {
			v.add(diffLines(patch.String())...)
		}
	}
}

func (v *chatView) chooseAgent(names string) {
	known := v.app.settings.get().Agents
	choose := func(agent string) {
		v.agent = agent
		v.tell(widget.Faint, "The next task goes to "+cmp.Or(agent, "the configured agents")+".")
	}
	if asked := strings.FieldsFunc(messages.Fold(names), isSeparator); len(asked) > 0 {
		if i := slices.IndexFunc(asked, func(name string) bool { return !slices.Contains(known, name) }); i >= 0 {
			v.tell(widget.Warn, "There is no agent "+asked[i]+". There are: "+strings.Join(known, ", "))
		} else {
			choose(strings.Join(asked, ","))
		}
		return
	}
	options := []option{{[]string{"as configured"}, func() { choose("") }}}
	for _, name := range known {
		options = append(options, option{[]string{name}, func() { choose(name) }})
	}
	v.app.pick("Who does the next task?", []widget.Column{{Least: 20}}, options).preselect(v.agent)
}
