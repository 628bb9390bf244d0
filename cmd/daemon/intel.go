package daemon

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"bcode/actors/api"
	"bcode/actors/indexer"
	"bcode/actors/kit/git"
	"bcode/actors/kit/graph/ask"
	"bcode/actors/langserver"
	"bcode/messages"
	"bcode/supervisors/mailbox"
)

// intel is the daemon's part in workspaces and code queries.
type intel struct {
	indexer *indexer.Indexer
	// workspaces is held from a read of them to the write.
	workspaces sync.Mutex

	mu sync.Mutex // guards the rest
	// servers are those that have been asked for, by actor name.
	servers map[string]*langserver.Actor
	closed  bool
}

func (d *daemon) intelRoutes() []api.Route {
	return []api.Route{
		api.Handle(messages.ListWorkspaces, direct(d.workspaces)),
		api.Handle(messages.ShowWorkspace, direct(d.shownWorkspace)),
		api.Handle(messages.ChangeWorkspace, direct(d.changeWorkspace)),
		api.Stream(messages.IndexRepos, d.index),
		api.Handle(messages.SearchCode, d.codeQuery("search")),
		api.Handle(messages.TraceCode, d.codeQuery("trace")),
		api.Handle(messages.ShowSnippet, d.codeQuery("snippet")),
		api.Handle(messages.ShowImpact, d.codeQuery("impact")),
		api.Handle(messages.FindSymbol, d.codeQuery("symbol")),
		api.Handle(messages.FindRefs, d.codeQuery("refs")),
		api.Handle(messages.FindImpls, d.codeQuery("impls")),
		api.Handle(messages.ShowArchitecture, d.architecture),
		api.Handle(messages.PackCode, d.showPack),
		api.Handle(messages.AskCode, d.askCode),
	}
}

func (d *daemon) startIntel(ctx context.Context) {
	d.intel.servers = map[string]*langserver.Actor{}
	d.intel.indexer = &indexer.Indexer{
		Runner: d.runner, Inbox: mailbox.New[indexer.Inbox](messages.Indexer), Dir: filepath.Join(d.home.Cache(), "index"),
		Idle: func() time.Duration { return d.team.Config().Intel.GraphIdle.Std() },
	}
	d.startCore(ctx, messages.Indexer, d.intel.indexer.Run)
}

// stopServers stops the language servers for good.
func (d *daemon) stopServers() (err error) {
	d.intel.mu.Lock()
	defer d.intel.mu.Unlock()
	d.intel.closed = true
	for name := range d.intel.servers {
		err = errors.Join(err, d.tree.Stop(name))
	}
	return err
}

// ownGit runs with the daemon's environment, since an agent's query brings none.
func (d *daemon) ownGit() git.Git { return git.Git{Runner: d.runner, Env: os.Environ()} }

func (d *daemon) indexSoon(root string) {
	// If the mailbox is full, the first query indexes it.
	_ = d.intel.indexer.Inbox.Tell(func(x indexer.Inbox) { _, _ = x.Refresh(indexer.Wish{Root: root}) })
}

func (d *daemon) index(ctx context.Context, wish messages.IndexWish, send func(messages.IndexProgress) error) error {
	w, err := d.checkoutsIn(wish.Scope)
	if err != nil {
		return err
	}
	var last messages.IndexProgress
	for _, repo := range w.Repos {
		result := d.indexAloud(ctx, repo, !wish.Fast, send)
		if result.Err != nil {
			last.Error = &messages.Error{Kind: messages.KindOf(result.Err), Message: result.Err.Error()}
			break
		}
		last.Reports = append(last.Reports, ask.Report(repo.Name, result.Graph, result.Parsed))
	}
	return send(last)
}

// indexAloud also tells of a refresh that another asker began.
func (d *daemon) indexAloud(ctx context.Context, repo messages.Repository, relist bool, send func(messages.IndexProgress) error) indexer.Result {
	const tellEvery = 200 * time.Millisecond
	results, ticker := make(chan indexer.Result, 1), time.NewTicker(tellEvery)
	defer ticker.Stop()
	go func() { results <- d.intel.indexer.Graph(ctx, indexer.Wish{Root: repo.Path, Relist: relist}) }()
	for {
		select {
		case result := <-results:
			return result
		case <-ticker.C:
			if done, total := d.intel.indexer.Progress(repo.Path); total > 0 {
				_ = send(messages.IndexProgress{Repo: repo.Name, Done: done, Total: total}) // a client that has left ends ctx
			}
		}
	}
}

// checkouts gives the graphs that a query is for.
func (d *daemon) checkouts(ctx context.Context, query messages.CodeQuery) (checkouts []ask.Checkout, err error) {
	if query.Root != "" {
		root, err := git.Root(query.Root)
		if err != nil {
			return nil, err
		}
		checkouts = []ask.Checkout{{Repo: d.repoName(git.Main(root)), Root: root}}
	} else {
		w, err := d.checkoutsIn(query.Scope)
		if err != nil {
			return nil, err
		}
		for _, repo := range w.Repos {
			checkouts = append(checkouts, ask.Checkout{Repo: repo.Name, Root: repo.Path})
		}
	}
	for i, c := range checkouts {
		result := d.intel.indexer.Graph(ctx, indexer.Wish{Root: c.Root})
		if result.Err != nil {
			return nil, result.Err
		}
		checkouts[i].Query = result.Graph.Query()
	}
	return checkouts, nil
}

// repoName is its name in any workspace, or else its folder's.
func (d *daemon) repoName(path string) string {
	all, _ := d.store.Workspaces()
	for _, w := range all.All {
		if i := slices.IndexFunc(w.Repos, func(r messages.Repository) bool { return r.Path == path }); i >= 0 {
			return w.Repos[i].Name
		}
	}
	return filepath.Base(path)
}
