// Package indexer is the actor that keeps each checkout's code graph up to date.
package indexer

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"bcode/actors/kit/graph"
	"bcode/messages"
	"bcode/supervisors"
	"bcode/supervisors/mailbox"
	"bcode/supervisors/proc"
)

// errInterrupted means that the same wish may be granted by the actor's next life.
var errInterrupted = errors.New("the indexer stopped: see `bcode logs intel/indexer`")

// Inbox is what the actor is asked.
type Inbox interface {
	Refresh(Wish) (<-chan Result, error)
}

// Wish asks for the graph of the checkout at Root, as its files are now.
type Wish struct {
	Root string
	// Relist asks git for the files even if no folder has changed.
	Relist bool
}

// Result counts the files that were parsed while the wish waited.
type Result struct {
	Graph  *graph.Graph
	Parsed int
	Err    error
}

// Indexer keeps its graphs across restarts: a crash is the parser's, which shares no memory with them.
type Indexer struct {
	Runner *proc.Runner
	Inbox  *mailbox.Mailbox[Inbox]
	// Dir holds the stored graphs.
	Dir string
	// Idle is how long an unused graph stays in memory.
	Idle func() time.Duration

	self    *supervisors.Self
	parser  *parser
	strikes strikes

	mu        sync.Mutex // guards checkouts, and the users of each
	checkouts map[string]*checkout
}

func (x *Indexer) Run(ctx context.Context, self *supervisors.Self) error {
	x.self, x.parser = self, &parser{runner: x.Runner, self: self, jobs: make(chan order), strikes: &x.strikes}
	self.Enter(messages.Sleeping)
	self.Go(x.parser.run)
	return x.Inbox.Serve(ctx, x)
}

// Refresh goes on when its asker has left, so that a first index is never wasted.
func (x *Indexer) Refresh(wish Wish) (<-chan Result, error) {
	results, log := make(chan Result, 1), x.self.Log
	x.self.Go(func(ctx context.Context) error {
		result := Result{Err: errInterrupted}
		defer func() { results <- result }()
		c, release := x.hold(wish.Root)
		defer release()
		if result = c.refresh(ctx, x, wish); ctx.Err() != nil {
			result.Err = errInterrupted
		} else if result.Err != nil {
			log.Notef("%v", result.Err)
		}
		return nil
	})
	return results, nil
}

// Graph waits for a wish, and outlasts the parser's crashes.
func (x *Indexer) Graph(ctx context.Context, wish Wish) Result {
	// A file that crashes the parser takes two lives to be found out.
	const mostLives = 20
	for range mostLives {
		results, err := mailbox.Ask(ctx, x.Inbox, Inbox.Refresh, wish)
		if err != nil {
			return Result{Err: err}
		}
		select {
		case result := <-results:
			if !errors.Is(result.Err, errInterrupted) {
				return result
			}
		case <-ctx.Done():
			return Result{Err: context.Cause(ctx)}
		}
	}
	return Result{Err: fmt.Errorf("cannot index %s: %w", wish.Root, errInterrupted)}
}

// Last returns a checkout's newest graph, which may be out of date, or nil. It waits on no refresh.
func (x *Indexer) Last(root string) *graph.Graph {
	c, release := x.hold(root)
	defer release()
	c.load()
	return c.graph.Load()
}

// Progress counts the files of a refresh in progress.
func (x *Indexer) Progress(root string) (done, total int) {
	c, release := x.hold(root)
	defer release()
	return int(c.done.Load()), int(c.total.Load())
}

// hold keeps a checkout in memory until a while after its release.
func (x *Indexer) hold(root string) (c *checkout, release func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if c = x.checkouts[root]; c == nil {
		if x.checkouts == nil {
			x.checkouts = map[string]*checkout{}
		}
		c = newCheckout(root, x.Dir)
		x.checkouts[root], c.expiry = c, time.AfterFunc(x.Idle(), func() { x.expire(root) })
	}
	c.users++
	return c, func() {
		x.mu.Lock()
		defer x.mu.Unlock()
		c.users--
		c.expiry.Reset(x.Idle())
	}
}

func (x *Indexer) expire(root string) {
	x.mu.Lock()
	if c := x.checkouts[root]; c != nil && c.users == 0 {
		delete(x.checkouts, root)
		defer debug.FreeOSMemory()
	}
	x.mu.Unlock()
}
