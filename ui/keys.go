package ui

import (
	"slices"
	"strings"

	"github.com/gdamore/tcell/v2"

	"bcode/ui/widget"
)

// binding is one action. A layer's table of them drives its keys, the hints, the help and the palette.
type binding struct {
	// keys are names, as keyName gives them, between blanks. The first is the one that is shown.
	keys string
	// hint is a word for the footer, or empty to stay out of it.
	hint string
	// about starts with a capital for an action, which the palette offers, and not for a mere move.
	about string
	do    func()
}

func (b binding) key() string {
	first, _, _ := strings.Cut(b.keys, " ")
	return first
}

func (b binding) isAction() bool { return b.about != "" && b.about[0] < 'a' }

func keyName(key *tcell.EventKey) string {
	name := strings.ToLower(strings.ReplaceAll(tcell.KeyNames[key.Key()], "-", "+"))
	switch key.Key() {
	case tcell.KeyRune:
		name = strings.Replace(string(key.Rune()), " ", "space", 1)
	case tcell.KeyLF:
		name = "ctrl+j"
	case tcell.KeyBacktab:
		name = "shift+tab"
	case tcell.KeyUp:
		name = "↑"
	case tcell.KeyDown:
		name = "↓"
	case tcell.KeyLeft:
		name = "←"
	case tcell.KeyRight:
		name = "→"
	}
	if key.Modifiers()&tcell.ModAlt != 0 {
		return "alt+" + name
	}
	return name
}

// moves are the keys of anything that scrolls. While a field has the keys, letters go to it.
func moves(s widget.Scroller) []binding {
	return append([]binding{
		{"↑ k", "", "up", func() { s.Scroll(-1) }},
		{"↓ j", "", "down", func() { s.Scroll(1) }},
		{"g home", "", "to the top", func() { s.Scroll(-widget.Far) }},
		{"G end", "", "to the bottom", func() { s.Scroll(widget.Far) }},
	}, pages(s)...)
}

func pages(s widget.Scroller) []binding {
	return []binding{
		{"pgup", "", "a page up", func() { s.Scroll(-max(1, s.Page()-1)) }},
		{"pgdn", "", "a page down", func() { s.Scroll(max(1, s.Page()-1)) }},
	}
}

// tabKeys leave ← to the sidebar on the first tab.
func tabKeys(tabs *widget.Tabs, what string) []binding {
	back := "shift+tab"
	if tabs.At > 0 {
		back += " ←"
	}
	return []binding{
		{"tab →", "next " + what, "the next " + what, func() { tabs.Step(1) }},
		{back, "", "the previous " + what, func() { tabs.Step(-1) }},
	}
}

// withRow acts on a table's selected row.
func withRow[T any](a *app, table *widget.Table[T], what string, do func(T)) func() {
	return func() {
		if row, ok := table.Selected(); ok {
			do(row)
		} else {
			a.say(widget.Warn, "Select "+what+" first.")
		}
	}
}

// everywhere are the keys that work while typing too.
func (a *app) everywhere() []binding {
	return []binding{
		{"ctrl+k :", "palette", "search every action", a.openPalette},
		{"ctrl+c", "", "Quit", a.quit},
	}
}

func (a *app) globalKeys() []binding {
	all := slices.Concat([]binding{{"?", "help", "Show the keys of this view", a.openHelp}}, a.everywhere(), []binding{
		{"q", "", "quit", a.quit},
		{"←", "", "to the sidebar", func() { a.inSidebar = true }},
		{"J", "", "Operations and their output", a.console.showJobs},
		{"", "", "Model and provider: the set-up wizard", a.openWizard},
	})
	for _, p := range a.pages {
		all = append(all, binding{p.key, "", "Go to " + p.name, func() { a.show(p.layer) }})
	}
	return all
}

func (a *app) sidebarKeys() []binding {
	step := func(by int) func() { return func() { a.current = (a.current + by + len(a.pages)) % len(a.pages) } }
	return []binding{
		{"↑ k", "previous", "", step(-1)},
		{"↓ j", "next", "", step(1)},
		{"→ enter esc tab", "open", "", func() { a.inSidebar = false }},
	}
}

// top is nil while the sidebar has the keys.
func (a *app) top() layer {
	switch {
	case len(a.dialogs) > 0:
		return a.dialogs[len(a.dialogs)-1]
	case a.inSidebar:
		return nil
	}
	return a.pages[a.current].layer
}

func (a *app) field() *widget.Input {
	if t, ok := a.top().(typist); ok {
		return t.field()
	}
	return nil
}

// activeKeys are the top layer's, and the global ones that reach past it.
func (a *app) activeKeys() (own, global []binding) {
	switch {
	case len(a.dialogs) > 0:
		return a.top().keys(), []binding{{"ctrl+c", "", "", a.quit}}
	case a.inSidebar:
		return a.sidebarKeys(), a.globalKeys()
	case a.field() != nil:
		return a.top().keys(), a.everywhere()
	}
	return a.top().keys(), a.globalKeys()
}

func (a *app) onKey(key *tcell.EventKey) *tcell.EventKey {
	a.status.seen, a.status.note = true, nil
	name, field := keyName(key), a.field()
	isText := key.Key() == tcell.KeyRune || name == "home" || name == "end"
	if field == nil || !isText {
		for _, b := range slices.Concat(a.activeKeys()) {
			if slices.Contains(strings.Fields(b.keys), name) {
				b.do()
				return nil
			}
		}
	}
	if field != nil {
		field.Key(key)
	}
	return nil
}
