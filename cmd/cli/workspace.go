package cli

import (
	"strings"

	"bcode/actors/kit/git"
	"bcode/messages"
	"bcode/ui/render"
)

type workspaceCmd struct {
	List    workspaceListCmd `cmd:"" default:"1" help:"List the workspaces."`
	Show    workspaceShowCmd `cmd:"" help:"Show a workspace's repositories."`
	Create  workspaceNameCmd `cmd:"" help:"Make an empty workspace, and use it."`
	Use     workspaceNameCmd `cmd:"" help:"Make a workspace the current one."`
	Add     workspaceAddCmd  `cmd:"" help:"Add a repository, and index it in the background."`
	Enable  workspaceRepoCmd `cmd:"" help:"Bring a disabled repository back."`
	Disable workspaceRepoCmd `cmd:"" help:"Leave a repository out of new tasks, indexing and queries."`
	Remove  workspaceRepoCmd `cmd:"" help:"Drop a repository that no task has used. Its files stay."`
}

type workspaceFlag struct {
	Workspace string `short:"w" placeholder:"NAME" help:"The workspace."`
}

func (f workspaceFlag) scope(repos ...string) messages.Scope {
	scope := messages.Scope{Workspace: f.Workspace, Shell: shell("")}
	for _, repo := range repos {
		scope.Repos = append(scope.Repos, nameOrPath(repo))
	}
	return scope
}

// nameOrPath lets any folder of a repository stand for it. No name has a slash, or a dot first.
func nameOrPath(repo string) string {
	if !strings.HasPrefix(repo, ".") && !strings.Contains(repo, "/") {
		return repo
	} else if root, err := git.Root(absolute(repo)); err == nil {
		return git.Main(root)
	}
	return absolute(repo)
}

func (f workspaceFlag) change(s *session, repo, path string) error {
	change := messages.WorkspaceChange{ID: messages.NewID("change"), Action: messages.WorkspaceAction(s.verb), Scope: f.scope(), Repo: repo, Path: path}
	return call(s, messages.ChangeWorkspace, change, render.Workspace)
}

type workspaceListCmd struct{}

func (workspaceListCmd) Run(s *session) error {
	all, err := ask(s, messages.ListWorkspaces, struct{}{})
	if err != nil {
		return err
	}
	type row struct {
		messages.Workspace
		Current bool `json:"current"`
	}
	rows := []row{}
	for _, w := range all.All {
		rows = append(rows, row{w, w.Name == all.Current})
	}
	return showList(s, rows, func([]row) string { return render.Workspaces(all) }, "No workspaces. The first use of a repository makes one.")
}

type workspaceShowCmd struct {
	Name string `arg:"" optional:"" help:"The workspace."`
	workspaceFlag
}

func (c workspaceShowCmd) Run(s *session) error {
	if c.Name != "" {
		c.Workspace = c.Name
	}
	return call(s, messages.ShowWorkspace, c.scope(), render.Workspace)
}

type workspaceNameCmd struct {
	Name string `arg:"" help:"The workspace."`
}

func (c workspaceNameCmd) Run(s *session) error { return workspaceFlag{c.Name}.change(s, "", "") }

type workspaceAddCmd struct {
	Path string `arg:"" help:"A folder of the repository."`
	Name string `placeholder:"NAME" help:"Its name in the workspace. The default is its folder's."`
	workspaceFlag
}

func (c workspaceAddCmd) Run(s *session) error { return c.change(s, c.Name, absolute(c.Path)) }

type workspaceRepoCmd struct {
	Repo string `arg:"" help:"The repository's name, or a folder of it."`
	workspaceFlag
}

func (c workspaceRepoCmd) Run(s *session) error { return c.change(s, nameOrPath(c.Repo), "") }
