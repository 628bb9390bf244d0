package daemon

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"bcode/actors/indexer"
	"bcode/actors/kit/git"
	"bcode/actors/kit/graph"
	sources "bcode/actors/kit/graph/files"
	"bcode/actors/kit/graph/pack"
	"bcode/actors/kit/leaks"
	"bcode/messages"
)

const (
	// A pack waits freshWithin for a graph to catch up with its files, and ends a search by keyword after searchWithin.
	freshWithin, searchWithin = 40 * time.Millisecond, 100 * time.Millisecond
	readInTime                = 1000
	maxPackTokens             = 1 << 20
)

// codePack gives the code in worktree that bears most on a request, and the files that it came from.
// It starts a first index if there is none, and does not wait for it.
func (d *daemon) codePack(ctx context.Context, repo, worktree, request string, tokens int) (text string, files []string) {
	searching, cancel := context.WithTimeout(ctx, searchWithin)
	defer cancel()
	root := cmp.Or(worktree, repo)
	reader, err := sources.Open(root)
	if err != nil {
		return "", []string{}
	}
	defer reader.Close()
	if g := d.graphForPack(ctx, repo, root); g != nil {
		return pack.ByGraph(g, reader, request, tokens)
	}
	names, _ := sources.List(ctx, d.ownGit(), root) // an agent can start without a pack
	// Only afterwards, so that the index does not take the search's time.
	defer d.indexSoon(repo)
	return pack.ByKeyword(searching, reader, names, request, tokens)
}

// graphForPack is nil if repo has no index yet. An older graph will do, since it only ranks the files.
func (d *daemon) graphForPack(ctx context.Context, repo, root string) *graph.Graph {
	ctx, cancel := context.WithTimeout(ctx, freshWithin)
	defer cancel()
	last := cmp.Or(d.intel.indexer.Last(root), d.intel.indexer.Last(repo))
	// A new worktree's files must all be read, and for so many that would only slow the task's start.
	if last == nil || (d.intel.indexer.Last(root) == nil && len(last.Files) > readInTime) {
		return last
	}
	return cmp.Or(d.intel.indexer.Graph(ctx, indexer.Wish{Root: root}).Graph, last)
}

func (d *daemon) showPack(ctx context.Context, wish messages.PackWish) (p messages.Pack, err error) {
	root, err := git.Root(wish.Dir)
	if err != nil {
		return p, err
	} else if wish.Tokens < 1 || wish.Tokens > maxPackTokens {
		return p, fmt.Errorf("cannot make a pack of %d tokens: give 1 to %d", wish.Tokens, maxPackTokens)
	}
	scanner := make(chan leaks.Scanner, 1)
	go func() { scanner <- leaks.NewScanner() }()
	p.Text, p.Files = d.codePack(ctx, git.Main(root), root, wish.Request, wish.Tokens)
	// A task takes the secrets out of its whole prompt.
	p.Text = (<-scanner).Redact(p.Text)
	return p, nil
}
