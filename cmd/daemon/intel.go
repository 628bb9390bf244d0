package daemon

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"

	"bcode/actors/api"
	"bcode/actors/kit/git"
	sources "bcode/actors/kit/graph/files"
	"bcode/actors/kit/graph/pack"
	"bcode/messages"
)

// intel is the daemon's part in workspaces and code queries.
type intel struct {
	// workspaces is held from a read of them to the write.
	workspaces sync.Mutex
}

func (d *daemon) intelRoutes() []api.Route {
	return []api.Route{
		api.Handle(messages.ListWorkspaces, direct(d.workspaces)),
		api.Handle(messages.ShowWorkspace, direct(d.shownWorkspace)),
		api.Handle(messages.ChangeWorkspace, direct(d.changeWorkspace)),
	}
}

func (d *daemon) indexSoon(string) {}

// codePack gives the code in worktree that bears most on a request, and the files that it came from.
func (d *daemon) codePack(ctx context.Context, repo, worktree, request string, tokens int) (text string, files []string) {
	reader, err := sources.Open(cmp.Or(worktree, repo))
	if err != nil {
		return "", nil
	}
	defer reader.Close()
	searching, cancel := context.WithTimeout(ctx, 110*time.Millisecond)
	defer cancel()
	names, _ := sources.List(ctx, git.Git{Runner: d.runner, Env: os.Environ()}, cmp.Or(worktree, repo))
	return pack.ByKeyword(searching, reader, names, request, tokens)
}
