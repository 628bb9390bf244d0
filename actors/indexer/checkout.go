package indexer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"bcode/actors/kit/git"
	"bcode/actors/kit/graph"
	"bcode/actors/kit/graph/files"
)

// crashed is why a file that the parser died on is left out.
const crashed files.Skip = "crashed the parser"

// entry is a file's record, and its stamp from before it was read.
type entry struct {
	stamp stamp
	file  *graph.File
}

// checkout is a repository's main checkout, whose graph is stored, or a worktree, whose
// graph starts from the main one's and is kept only in memory.
type checkout struct {
	root, main string
	users      int
	expiry     *time.Timer

	load        func()
	graph       atomic.Pointer[graph.Graph]
	done, total atomic.Int64
	// parsed grows at the end of each refresh.
	parsed atomic.Int64

	// turn guards the rest.
	turn    sync.Mutex
	cache   *cache
	listing listing
	entries map[string]entry
	// behind is true while entries has what graph lacks.
	behind bool
}

func newCheckout(root, dir string) *checkout {
	c := &checkout{root: root, main: git.Main(root), entries: map[string]entry{}}
	c.load = sync.OnceFunc(func() {
		if c.root != c.main {
			return
		}
		c.cache = newCache(dir, root)
		if c.listing, c.entries = c.cache.read(); c.listing.watched != nil {
			c.publish()
		}
	})
	return c
}

func (c *checkout) publish() {
	g := &graph.Graph{Files: make([]*graph.File, 0, len(c.listing.names))}
	for _, name := range c.listing.names {
		// git lists a tracked file that has been deleted.
		if e, ok := c.entries[name]; ok && e.stamp != absent {
			g.Files = append(g.Files, e.file)
		}
	}
	c.graph.Store(g)
	c.behind = false
}

func (c *checkout) refresh(ctx context.Context, x *Indexer, wish Wish) Result {
	c.load()
	before := c.parsed.Load()
	c.turn.Lock()
	defer c.turn.Unlock()
	folder, err := os.Open(c.root)
	if err != nil {
		return Result{Err: fmt.Errorf("cannot index %s: %w", c.root, err)}
	}
	defer folder.Close()
	at := stamper{folder, time.Now()}

	relisted := false
	if wish.Relist || c.listing.isStale(at) {
		fresh, err := list(ctx, git.Git{Runner: x.Runner, Env: os.Environ()}, c.root, at)
		if err != nil {
			return Result{Err: err}
		}
		relisted = !slices.Equal(fresh.stamps, c.listing.stamps) || !slices.Equal(fresh.names, c.listing.names)
		c.listing, c.behind = fresh, c.behind || relisted
		maps.DeleteFunc(c.entries, func(name string, _ entry) bool {
			_, listed := slices.BinarySearch(fresh.names, name)
			return !listed
		})
	}
	changed := map[string]stamp{}
	for i, now := range at.all(c.listing.names) {
		if name := c.listing.names[i]; !now.vouchesFor(c.entries[name].stamp) {
			changed[name] = now
		}
	}
	if len(changed) > 0 {
		c.behind = true
		parsed, err := c.reread(ctx, x, changed)
		if c.parsed.Add(int64(parsed)); err != nil {
			c.cache.forget()
			return Result{Err: err}
		}
	}
	if c.behind {
		c.publish()
	}
	// The graph is good without its stored copy.
	if err := c.cache.write(c.listing, relisted, c.entries, slices.Collect(maps.Keys(changed))); err != nil {
		x.self.Log.Notef("cannot store the index of %s: %v", c.root, err)
	}
	return Result{Graph: c.graph.Load(), Parsed: int(c.parsed.Load() - before)}
}

// reread parses the files whose text differs from what is known of them, here or in the main checkout.
func (c *checkout) reread(ctx context.Context, x *Indexer, changed map[string]stamp) (parsed int, err error) {
	c.done.Store(0)
	c.total.Store(int64(len(changed)))
	defer c.total.Store(0)
	seed := &graph.Graph{}
	if c.root != c.main {
		if last := x.Last(c.main); last != nil {
			seed = last
		}
	}
	var mu sync.Mutex // guards entries and parsed
	reread := func(name string) error {
		mu.Lock()
		file := c.entries[name].file
		mu.Unlock()
		if file == nil {
			file = seed.File(name)
		}
		j := job{Root: c.root, Path: name}
		if file != nil {
			j.Known = file.Hash
		}
		record, err := x.parser.parse(ctx, j)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		if record != "" {
			// The name is a part of all that git printed, which it must not keep in memory.
			if file = graph.NewFile(strings.Clone(name), record); file.Skip == "" {
				parsed++
			}
		}
		c.entries[file.Path] = entry{changed[name], file}
		c.done.Add(1)
		return nil
	}
	var workers errgroup.Group
	workers.SetLimit(window)
	var suspects []string
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		if x.strikes.of(job{Root: c.root, Path: name}) > 0 {
			suspects = append(suspects, name)
		} else if ctx.Err() == nil {
			workers.Go(func() error { return reread(name) })
		}
	}
	err = workers.Wait()
	// One at a time, so that the next crash shows which is at fault.
	for i := 0; i < len(suspects) && err == nil; i++ {
		err = reread(suspects[i])
	}
	return parsed, cmp.Or(err, ctx.Err())
}
