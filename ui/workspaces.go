package ui

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"bcode/messages"
	"bcode/ui/render"
	"bcode/ui/widget"
)

// workspacesView is the workspaces, and the repositories of the selected one.
type workspacesView struct {
	app     *app
	all     *source[messages.Workspaces]
	spaces  widget.Table[messages.Workspace]
	repos   widget.Table[messages.Repository]
	inRepos bool
	// current is selected when it changes.
	current string
}

// workspaceSource looks again by itself, because a change of workspace is no event.
func workspaceSource(a *app) *source[messages.Workspaces] {
	return newSource(a, time.Second, nil, calling(a, messages.ListWorkspaces, struct{}{}))
}

func newWorkspaces(a *app) *workspacesView {
	v := &workspacesView{app: a, all: workspaceSource(a)}
	v.spaces = widget.Table[messages.Workspace]{
		Columns: []widget.Column{{Least: 8}, {Spare: 1}, {}},
		Cells: func(w messages.Workspace) []widget.Span {
			note := ""
			if w.Name == v.current {
				note = "● current"
			}
			return []widget.Span{widget.Plain.Of(w.Name), widget.Faint.Of(render.Plural(len(w.Repos), "repo")), widget.Good.Of(note)}
		},
		Key: func(w messages.Workspace) string { return w.Name }, Clicked: func(bool) { v.inRepos = false },
	}
	v.repos = widget.Table[messages.Repository]{
		Columns: []widget.Column{{Title: "REPOSITORY", Least: 10}, {Title: "STATE"}, {Title: "PATH", Least: 10}},
		Cells: func(r messages.Repository) []widget.Span {
			state := widget.Faint.Of("○ disabled")
			if r.Enabled {
				state = widget.Good.Of("● enabled")
			}
			return []widget.Span{widget.Plain.Of(r.Name), state, widget.Faint.Of(r.Path)}
		},
		Key: func(r messages.Repository) string { return r.Name }, Clicked: func(bool) { v.inRepos = true },
	}
	return v
}

func (v *workspacesView) keys() []binding {
	a := v.app
	space := func(do func(name string)) func() {
		return withRow(a, &v.spaces, "a workspace", func(w messages.Workspace) { do(w.Name) })
	}
	repo := func(do func(workspace string, r messages.Repository)) func() {
		return space(func(name string) { withRow(a, &v.repos, "a repository", func(r messages.Repository) { do(name, r) })() })
	}
	var scrolled widget.Scroller = &v.spaces
	across := "tab → shift+tab"
	if v.inRepos {
		scrolled, across = &v.repos, "tab ← shift+tab esc"
	}
	return slices.Concat([]binding{
		{"n", "new", "Create a workspace", func() {
			name := textField("Name", "", required)
			a.fill("New workspace", func() { a.run("workspace", "create", "--", name.value()) }, name)
		}},
		{"enter", "use", "Make the selected workspace the current one", space(func(name string) { a.run("workspace", "use", name) })},
		{"a", "add", "Add a repository", space(v.add)},
		{across, "pane", "the other pane", func() { v.inRepos = !v.inRepos }},
		{"i", "index", "Index the selected repository", repo(func(workspace string, r messages.Repository) { v.index(workspace, r.Name) })},
		{"I", "index all", "Index all the workspace's repositories", space(func(name string) { v.index(name) })},
		{"d", "disable", "Disable or enable the selected repository", repo(func(workspace string, r messages.Repository) {
			verb := "enable"
			if r.Enabled {
				verb = "disable"
			}
			a.run("workspace", verb, r.Name, "-w", workspace)
		})},
		{"D", "remove", "Remove the selected repository", repo(func(workspace string, r messages.Repository) {
			a.confirmRun("Remove "+r.Name, "It leaves the workspace. Its files stay.", "workspace", "remove", r.Name, "-w", workspace)
		})},
	}, moves(scrolled))
}

func (v *workspacesView) add(workspace string) {
	path, name := textField("Folder", "a folder of the repository", required), textField("Name", "the folder's", optional)
	v.app.fill("Add to "+workspace, func() {
		v.app.run(slices.Concat([]string{"workspace", "add", "-w", workspace}, flag("--name", name.value()), []string{"--", v.app.expand(path.value())})...)
	}, path, name)
}

func (v *workspacesView) index(workspace string, repos ...string) {
	mode := choiceField("Mode", "full", "moderate", "fast", "cross-repo-intelligence")
	v.app.fill("Index "+cmp.Or(append(repos, workspace)...), func() {
		v.app.runShown(slices.Concat([]string{"index"}, repos, []string{"-w", workspace, "--mode", mode.value()})...)
	}, mode)
}

func (v *workspacesView) draw(c widget.Canvas) {
	const sideBySideFrom = 100
	a, all := v.app, v.all.get()
	if v.spaces.SetRows(all.All); v.current != all.Current {
		v.current = all.Current
		v.spaces.Select(func(w messages.Workspace) bool { return w.Name == all.Current })
	}
	w, ok := v.spaces.Selected()
	if v.repos.SetRows(w.Repos); !ok {
		a.panel(c, "Workspaces", true).Notice(v.all.or("No workspaces.\nn creates one. So does a chat in a repository."))
		return
	}
	var list widget.Canvas
	if c.W >= sideBySideFrom {
		list = c.Left(c.W / 3)
	} else {
		list = c.Top(min(len(all.All)+2, c.H/2))
	}
	v.spaces.Draw(a.panel(list, fmt.Sprintf("Workspaces (%d)", len(all.All)), !v.inRepos), !v.inRepos && a.focused(), "")
	v.repos.Draw(a.panel(c, "Repositories of "+w.Name, v.inRepos), v.inRepos && a.focused(), "No repositories.\na adds one.")
}
