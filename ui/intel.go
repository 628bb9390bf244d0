package ui

import (
	"cmp"
	"slices"
	"strings"

	"bcode/messages"
	"bcode/ui/widget"
)

// queryKind is one command of `intel`.
type queryKind struct {
	name, about string
	// takes is what to type, or empty if the query needs nothing.
	takes string
	// rooted queries can be aimed at a task's worktree.
	rooted bool
	// last is its latest run.
	last *job
}

// intelView asks about code.
type intelView struct {
	app        *app
	kinds      []queryKind
	tabs       widget.Tabs
	input      *widget.Input
	typing     bool
	workspaces *source[messages.Workspaces]
	repo, root string
}

func newIntel(a *app) *intelView {
	const symbol = "NAME, OWNER.NAME or FILE:LINE"
	v := &intelView{app: a, input: widget.NewInput(false), workspaces: workspaceSource(a), kinds: []queryKind{
		{name: "search", about: "Definitions, by parts of their names.", takes: "parts of a name", rooted: true},
		{name: "trace", about: "A function's callers and callees.", takes: symbol, rooted: true},
		{name: "snippet", about: "The text of a definition.", takes: symbol, rooted: true},
		{name: "impact", about: "What differs from the default branch, and what calls it.", rooted: true},
		{name: "architecture", about: "Languages, folders and imports.", rooted: true},
		{name: "links", about: "What one repository uses of another."},
		{name: "endpoints", about: "Routes, calls, tables, topics and variables."},
		{name: "symbol", about: "A definition's place and signature.", takes: symbol, rooted: true},
		{name: "refs", about: "The uses of a definition.", takes: symbol, rooted: true},
		{name: "impls", about: "What implements an interface or a method.", takes: symbol, rooted: true},
	}}
	for _, kind := range v.kinds {
		v.tabs.Names = append(v.tabs.Names, kind.name)
	}
	return v
}

func (v *intelView) kind() *queryKind { return &v.kinds[v.tabs.At] }

func (v *intelView) field() *widget.Input {
	if !v.typing || v.kind().takes == "" {
		return nil
	}
	return v.input
}

func (v *intelView) result() *widget.Pager {
	if last := v.kind().last; last != nil {
		return &last.out
	}
	return &widget.Pager{}
}

func (v *intelView) keys() []binding {
	if v.field() == nil {
		return v.allKeys()
	}
	return append([]binding{
		{"enter", "ask", "", v.ask}, {"esc", "leave", "", func() { v.typing = false }},
		{"tab", "kind", "", func() { v.tabs.Step(1) }}, {"shift+tab", "", "", func() { v.tabs.Step(-1) }},
	}, pages(v.result())...)
}

func (v *intelView) allKeys() []binding {
	return slices.Concat([]binding{
		{"enter /", "query", "Ask about the code", func() {
			if v.typing = v.kind().takes != ""; v.typing {
				v.input.SelectAll()
			} else {
				v.ask()
			}
		}},
		{"r", "ask again", "ask the same again, or of this kind", v.ask},
		{"o", "scope", "Aim queries at a repository or a task's worktree", v.aim},
	}, tabKeys(&v.tabs, "kind"), moves(v.result()))
}

func (v *intelView) aim() {
	repo, root := textField("Repository", "all that are enabled", optional).preset(v.repo), textField("Root", "a task's worktree", optional).preset(v.root)
	v.app.fill("Where to look", func() { v.repo, v.root = repo.value(), v.app.expand(root.value()) }, repo, root)
}

func (v *intelView) ask() {
	kind, query := v.kind(), strings.TrimSpace(v.input.Text())
	if v.typing = kind.takes != "" && query == ""; v.typing {
		return
	}
	scope := slices.Concat(flag("-w", v.workspaces.value.Current), flag("-r", v.repo))
	if kind.rooted && v.root != "" {
		scope = flag("--root", v.root)
	}
	if kind.takes != "" {
		scope = append(scope, "--", query)
	}
	kind.last = v.app.run(append([]string{"intel", kind.name}, scope...)...)
	kind.last.out.Tail = false
}

func (v *intelView) draw(c widget.Canvas) {
	a := v.app
	v.tabs.Draw(c.Top(1))
	kind, typing := v.kind(), v.field() != nil
	where := cmp.Or(v.root, v.repo, v.workspaces.get().Current, "this repository's workspace")
	if kind.takes != "" {
		box := c.Top(3)
		box.OnClick(func(int) { v.typing = true })
		v.input.Placeholder = kind.takes
		prompt(a.panel(box, "In "+where, typing), v.input, typing && a.focused())
	}
	if kind.last == nil {
		a.panel(c, "Result", !typing).Notice(kind.about + "\nPress enter to ask.")
		return
	}
	kind.last.out.DrawOr(a.panel(c, widget.Line{kind.last.mark()}.String()+kind.last.line, !typing), "Looking…")
}
