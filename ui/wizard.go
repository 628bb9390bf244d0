package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"bcode/messages"
	"bcode/ui/render"
	"bcode/ui/widget"
)

// setupStep is a row of `setup --check`.
type setupStep struct {
	Step   string `json:"step"`
	Done   bool   `json:"done"`
	Detail string `json:"detail"`
}

func openSteps(steps []setupStep) (names []string) {
	for _, step := range steps {
		if !step.Done {
			names = append(names, step.Step)
		}
	}
	return names
}

// about words an open step for a newcomer, where its detail is an error message.
func (s setupStep) about() string {
	about := map[string]string{
		"config": "a file for settings", "inference": "llama-server, to run a local model",
		"model": "a local model, or else a cloud provider", "sandbox": "a sandbox for the checks",
	}[s.Step]
	if s.Done || about == "" {
		return s.Detail
	}
	return about
}

func checklistLines(steps []setupStep) (lines []widget.Line) {
	for _, step := range steps {
		mark := widget.Warn.Of(fmt.Sprintf("☐ %-10s ", step.Step))
		if step.Done {
			mark = widget.Good.Of(fmt.Sprintf("✔ %-10s ", step.Step))
		}
		lines = append(lines, widget.Line{mark, widget.Faint.Of(step.about())})
	}
	return lines
}

// load reads something for a dialog, and says what went wrong if it cannot.
func load[T any](a *app, then func(T), args ...string) {
	a.say(widget.Faint, spinner()+" "+commandLine(args))
	a.spawn(func() {
		value, err := reading[T](a, args...)(a.ctx, "")
		a.post(func() {
			if a.status = (statusLine{}); err != nil {
				a.say(widget.Bad, commandLine(args)+": "+messages.Explain(err))
			} else {
				then(value)
			}
		})
	})
}

// openWizard is the first of a chain of dialogs, each of which runs commands.
func (a *app) openWizard() {
	load(a, func(machine messages.Machine) {
		a.pick("Set-up: where does the model run?", []widget.Column{{}, {Least: 20}}, []option{
			{[]string{"Local", "on this machine, with llama.cpp"}, func() { load(a, a.chooseLocal, "model", "list") }},
			{[]string{"Cloud", "a provider's API, with your key"}, a.chooseProvider},
			{[]string{"As it is", "only install what is missing"}, func() { a.installMissing(nil) }},
		}).intro = widget.Faint.Lines(render.Machine(machine))
	}, "hw")
}

func (a *app) chooseLocal(models []localModel) {
	var options []option
	for _, m := range models {
		options = append(options, option{[]string{m.Name, fitWords(m.Level), render.Bytes(m.Model.Bytes), m.Status, m.note()}, func() { a.installMissing(&m) }})
	}
	p := a.pick("Set-up: which local model?", []widget.Column{{Title: "MODEL", Least: 16}, {Title: "FIT"}, {Title: "SIZE"}, {Title: "STATUS", Spare: 2}, {Title: "NOTE", Spare: 1}}, options)
	if i := slices.IndexFunc(models, func(m localModel) bool { return m.Recommended }); i >= 0 {
		p.preselect(models[i].Name)
	}
}

func (a *app) chooseProvider() {
	var options []option
	for _, name := range slices.DeleteFunc(slices.Clone(messages.Providers), func(name string) bool { return name == messages.Local }) {
		options = append(options, option{[]string{name}, func() {
			load(a, func(p providerState) {
				if name != "openai-compatible" {
					a.keepKey(p, "")
					return
				}
				address := textField("Address", "https://example.com/v1", required).preset(p.BaseURL)
				a.fill("Set-up: the service", func() { a.keepKey(p, address.value()) }, address)
			}, "provider", "show", name)
		}})
	}
	a.pick("Set-up: which provider?", []widget.Column{{}}, options)
}

// keepKey leaves the key to the command, whose own prompt is the masked field.
func (a *app) keepKey(p providerState, address string) {
	next := func() {
		a.runThen(func() { a.chooseRemote(p.Provider) }, append([]string{"provider", "use", p.Name}, flag("--base-url", address)...)...)
	}
	newKey := func() { a.runThen(next, "provider", "key", "set", p.Name) }
	if p.KeyIn == "" {
		newKey()
		return
	}
	a.ask("Set-up: the key", "There is a key for "+p.Name+" already ("+p.KeyIn+").", answer{"k", "Keep it", next}, answer{"r", "Replace it", newKey}, answer{"n", "Not now", nil}).at = 0
}

func (a *app) chooseRemote(p messages.Provider) {
	use := func(model, window string) {
		a.runThen(func() {
			a.runThen(func() { a.installMissing(nil) }, "provider", "test", p.Name)
		}, "provider", "use", p.Name, "--model", model, "--context-window", window)
	}
	byHand := func(id string) *form {
		model, window := textField("Model", "its name at the provider", required).preset(id), textField("Context window", "in tokens, such as 128000", required)
		f := a.fill("Set-up: the model", func() { use(model.value(), strings.ReplaceAll(window.value(), ",", "")) }, model, window)
		f.at = min(len(id), 1)
		return f
	}
	runFor(a, []string{"provider", "models", p.Name}, func(models []messages.RemoteModel, err error) {
		if err != nil || len(models) == 0 {
			byHand(p.Model).note = "The provider listed no models. Name one."
			return
		}
		var options []option
		for _, m := range models {
			options = append(options, option{[]string{m.ID, cmp.Or(render.Tokens(m.Context), "not stated")}, func() {
				if m.Context == 0 {
					byHand(m.ID)
				} else {
					use(m.ID, fmt.Sprint(m.Context))
				}
			}})
		}
		a.pick("Set-up: which model?", []widget.Column{{Title: "MODEL", Least: 20}, {Title: "CONTEXT"}}, options).preselect(p.Model)
	})
}

// installMissing asks once for all of it. model is nil to leave the choice of model as it is.
func (a *app) installMissing(model *localModel) {
	check := []string{"setup", "--check"}
	if model != nil {
		// Named outright, these count even while a cloud provider is in use.
		check = append(check, "--only", "config,inference,sandbox")
	}
	load(a, func(steps []setupStep) {
		var text strings.Builder
		var commands [][]string
		for _, step := range steps {
			if !step.Done {
				fmt.Fprintf(&text, "• %s: %s\n", step.Step, step.about())
			}
		}
		open := openSteps(steps)
		if model == nil && slices.Contains(open, "model") {
			load(a, a.chooseLocal, "model", "list") // a download needs its licence shown
			return
		}
		if len(open) > 0 {
			commands = append(commands, []string{"setup", "--yes", "--only", strings.Join(open, ",")})
		}
		if model != nil {
			text.WriteString("• model: " + model.Name + ", " + model.getting() + "\n" + model.terms())
			commands = append(commands, []string{"model", "use", model.Name, "--yes"}, []string{"provider", "use", messages.Local})
		}
		if len(commands) == 0 {
			a.say(widget.Good, "✔ Set-up is complete.")
			return
		}
		a.confirm("Set-up: install these?", text.String(), func() { a.runInTurn(commands) })
	}, check...)
}

// runInTurn stops at a command that fails, and leaves its output open.
func (a *app) runInTurn(commands [][]string) {
	if len(commands) == 0 {
		a.say(widget.Good, "✔ Set-up is complete.")
		return
	}
	j, output := a.runShown(commands[0]...)
	j.out.Tail = true
	j.then = func() {
		if j.err == nil {
			a.close(output)
			a.runInTurn(commands[1:])
		}
	}
}
