package ui

import (
	"cmp"
	"slices"
	"strings"

	"bcode/messages"
	"bcode/ui/widget"
)

// providerState is what `provider show` prints.
type providerState struct {
	messages.Provider
	KeyIn string `json:"key_in"`
}

// systemView is the paths, and the doctor's findings.
type systemView struct {
	app      *app
	doctor   *source[[]messages.Finding]
	provider *source[providerState]
	table    widget.Table[messages.Finding]
}

func newSystem(a *app) *systemView {
	return &systemView{
		app: a, doctor: newSource(a, 0, nil, reading[[]messages.Finding](a, "doctor")), provider: newSource(a, 0, nil, reading[providerState](a, "provider", "show")),
		table: widget.Table[messages.Finding]{
			Columns: []widget.Column{{}, {}, {Least: 10}},
			Cells: func(f messages.Finding) []widget.Span {
				return append([]widget.Span{verdictMark(f.Verdict)}, plain(f.Check, f.Detail)...)
			},
			Key: func(f messages.Finding) string { return f.Check },
		},
	}
}

func verdictMark(verdict messages.Verdict) widget.Span {
	switch verdict {
	case messages.Pass:
		return widget.Good.Of("✔ ok")
	case messages.Warn:
		return widget.Warn.Of("▲ warn")
	}
	return widget.Bad.Of("✘ fail")
}

func (v *systemView) keys() []binding {
	a := v.app
	return append([]binding{
		{"m", "model", "model and provider settings", a.openWizard},
		{"r", "recheck", "Run the doctor's checks again", v.doctor.expire},
		{"s", "probe", "Probe the language servers", func() { a.runShown("language-servers", "status") }},
		{"S", "set up", "Set up the language servers", func() { a.runShown("language-servers", "setup") }},
		{"b", "sandbox", "Build the sandbox image", func() {
			a.confirm("Build the sandbox image", "With Docker or Podman, this downloads Debian and its toolchains. bubblewrap needs no image.\n\n$ bcode sandbox build", func() { a.runShown("sandbox", "build") })
		}},
		{"i", "init", "Initialise the configuration", func() { a.runThen(func() { a.run("setup", "--only", "config") }, "init") }},
		{"K", "remove key", "Remove the cloud provider's key", func() {
			load(a, func(p providerState) {
				if p.KeyIn == "" {
					a.say(widget.Warn, "The provider "+p.Name+" has no key.")
				} else {
					a.confirmRun("Remove the key", "The key for "+p.Name+" is deleted ("+p.KeyIn+").", "provider", "key", "delete", p.Name)
				}
			}, "provider", "show")
		}},
		{"enter", "", "show the check and the paths in full", withRow(a, &v.table, "a check", func(f messages.Finding) {
			a.display(f.Check, slices.Concat(facts("Result", string(f.Verdict), "Detail", f.Detail, "Next", f.Hint), section("Settings", v.paths())))
		})},
	}, moves(&v.table)...)
}

func (v *systemView) paths() []widget.Line {
	settings, p := v.app.settings.get(), v.provider.get()
	provider := strings.TrimSpace(p.Name + " " + p.Model)
	if p.Name != messages.Local {
		provider += " · key: " + cmp.Or(p.KeyIn, "none")
	}
	return facts("Provider", v.provider.or(provider), "Config", settings.Config, "State", settings.State, "Logs", settings.Logs, "Models", settings.Models)
}

func (v *systemView) draw(c widget.Canvas) {
	// What needs mending comes first, since the list is longer than most windows.
	worstFirst := []messages.Verdict{messages.Flaw, messages.Warn, messages.Pass}
	v.table.SetRows(slices.SortedStableFunc(slices.Values(v.doctor.get()), func(a, b messages.Finding) int {
		return slices.Index(worstFirst, a.Verdict) - slices.Index(worstFirst, b.Verdict)
	}))
	paths := v.paths()
	box := c.Top(min(len(paths)+2, c.H/3)).Box("Settings", false)
	for row, line := range paths {
		box.Print(row, line...)
	}
	if f, ok := v.table.Selected(); ok {
		title := "Next step"
		if f.Hint == "" {
			title = f.Check
		}
		c.Bottom(min(4, c.H/3)).Box(title, false).Text(widget.Plain.Lines(cmp.Or(f.Hint, f.Detail))...)
	}
	v.table.Draw(v.app.panel(c, "Doctor", true), v.app.focused(), v.doctor.or(""))
}
