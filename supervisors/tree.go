// Package supervisors runs actors under suture, applies the failure policy to
// each on its own, and keeps the table that `ps` reads.
package supervisors

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thejerf/suture/v4"

	"bcode/messages"
	"bcode/supervisors/events"
	"bcode/supervisors/logs"
	"bcode/supervisors/policy"
	"bcode/supervisors/wake"
)

// stuckAfter is how long an actor gets to return, beyond the grace of its processes.
const stuckAfter = 10 * time.Second

// groups are in the order that they are shown. An actor with no group has one to itself.
var groups = []string{messages.Core, "", messages.Bridges, messages.Tasks, messages.Intel, messages.Services}

// Actor is one supervised part of the daemon.
type Actor struct {
	Name string
	// Run builds the actor's state afresh and returns only when ctx ends or it has
	// failed. An error that is not a *messages.Failure is a crash, and so is a panic.
	Run func(ctx context.Context, self *Self) error
	// Rules is asked at each failure, so that new settings apply to a running actor.
	Rules func() policy.Rules
}

// Histories keeps restart counts and pauses beyond the daemon's life.
type Histories interface {
	History(actor string) (messages.History, error)
	SaveHistory(actor string, history messages.History)
	Flush() error
}

// Tree is safe for use by several goroutines, but one actor is started and
// stopped by one at a time.
type Tree struct {
	// Saboteur is nil but in a soak, which sets it before any actor starts. It is then a worker in each life.
	Saboteur func(ctx context.Context, actor string) error

	histories Histories
	events    *events.Bus
	logs      *logs.Dir
	groups    map[string]*suture.Supervisor
	changed   wake.Signal
	// unsynced counts the histories that are on their way to the disk.
	unsynced atomic.Int32

	mu    sync.Mutex // guards nodes and the state of each
	nodes map[string]*node
}

// NewTree starts the supervisors, which run until ctx ends.
func NewTree(ctx context.Context, histories Histories, bus *events.Bus, logDir *logs.Dir) *Tree {
	t := &Tree{histories: histories, events: bus, logs: logDir, groups: map[string]*suture.Supervisor{}, nodes: map[string]*node{}}
	root := newSupervisor(messages.Daemon)
	for _, group := range groups {
		t.groups[group] = newSupervisor(group)
		root.Add(t.groups[group])
	}
	root.ServeBackground(ctx)
	return t
}

// suture's own backoff is shared by siblings, so each node waits out its own delay instead, and Stop keeps its own deadline.
func newSupervisor(name string) *suture.Supervisor {
	return suture.New(name, suture.Spec{FailureThreshold: math.MaxFloat64, Timeout: time.Hour, EventHook: func(suture.Event) {}})
}

// Declare adds a stopped row for an actor, with its stored history.
func (t *Tree) Declare(name string) { t.node(name) }

func (t *Tree) node(name string) *node {
	t.mu.Lock()
	n := t.nodes[name]
	t.mu.Unlock()
	if n != nil {
		return n
	}
	history, _ := t.histories.History(name) // the api starts before the store opens, with none
	n = &node{tree: t, name: name, log: t.logs.For(name), history: history, state: messages.Stopped}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.nodes[name] = n
	return n
}

// Recall gives its stored restarts to an actor that started before they could be read.
func (t *Tree) Recall(name string) {
	n := t.node(name)
	if stored, err := t.histories.History(name); err == nil {
		n.update(func() { n.history.Restarts = max(n.history.Restarts, stored.Restarts) })
	}
}

// Start supervises an actor, unless it is supervised already. A stored hold still applies.
func (t *Tree) Start(actor Actor) {
	group, _ := messages.SplitName(actor.Name)
	t.startUnder(t.groups[group], actor)
}

// StartFamily puts actors under a supervisor of their own, which is named for the
// first. end stops them in the same order, and removes their rows.
func (t *Tree) StartFamily(actors ...Actor) (end func() error) {
	group, _ := messages.SplitName(actors[0].Name)
	family := newSupervisor(actors[0].Name)
	token := t.groups[group].Add(family)
	for _, actor := range slices.Backward(actors) {
		t.startUnder(family, actor)
	}
	return func() error {
		for _, actor := range actors {
			if err := t.Stop(actor.Name); err != nil {
				return err
			}
			t.Forget(actor.Name)
			t.logs.Forget(actor.Name)
		}
		return t.groups[group].Remove(token)
	}
}

func (t *Tree) startUnder(parent *suture.Supervisor, actor Actor) {
	n := t.node(actor.Name)
	if n.token != nil {
		return
	}
	n.actor, n.served = actor, make(chan struct{})
	n.update(func() { n.enterLocked(cmp.Or(n.history.Hold, messages.Starting)) })
	n.parent, n.token = parent, new(parent.Add(n))
	<-n.served // suture cannot remove a service before its supervisor runs
}

// Stop returns once the actor has. An error means that it ignores cancellation,
// and that only the end of the daemon can end it.
func (t *Tree) Stop(name string) error { return t.stop(name, messages.Stopped) }

// Halt is Stop for an actor that is about to be started again.
func (t *Tree) Halt(name string) error { return t.stop(name, messages.Starting) }

func (t *Tree) stop(name string, next messages.State) error {
	n := t.node(name)
	if n.token == nil {
		return nil
	}
	if err := n.parent.RemoveAndWait(*n.token, n.actor.Rules().StopTimeout.Std()+stuckAfter); err != nil {
		return fmt.Errorf("cannot stop %s: %w", name, err)
	}
	n.token = nil
	n.update(func() { n.enterLocked(next) })
	n.log.Close()
	t.events.Publish(messages.Event{Kind: messages.ActorStopped, Actor: name, Text: "stopped"})
	return nil
}

// Forget removes the row of a stopped actor.
func (t *Tree) Forget(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.nodes, name)
}

// Unpause lets a paused actor try again. One that hit its restart limit is on trial.
func (t *Tree) Unpause(name string) {
	t.node(name).amend(func(h messages.History) messages.History {
		if h.Hold != messages.Paused {
			return h
		}
		return policy.Release(h)
	})
}

// Forgive ends any hold, and forgets the actor's recent failures.
func (t *Tree) Forgive(name string) { t.node(name).amend(policy.Forgive) }

// Status returns one row. An unknown actor is stopped.
func (t *Tree) Status(name string) messages.Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n := t.nodes[name]; n != nil {
		return n.statusLocked()
	}
	return messages.Status{Name: name, State: messages.Stopped}
}

// Snapshot returns every row, in the order of the tree. It waits on no actor.
func (t *Tree) Snapshot() []messages.Status {
	t.mu.Lock()
	rows := make([]messages.Status, 0, len(t.nodes))
	for _, n := range t.nodes {
		rows = append(rows, n.statusLocked())
	}
	t.mu.Unlock()
	if t.unsynced.Load() > 0 {
		t.flush() // a restart or a pause that has been shown must outlive the daemon
	}
	rank := func(name string) int {
		group, _ := messages.SplitName(name)
		return slices.Index(groups, group)
	}
	slices.SortFunc(rows, func(a, b messages.Status) int {
		return cmp.Or(rank(a.Name)-rank(b.Name), strings.Compare(a.Name, b.Name))
	})
	return rows
}

// flush ignores a full disk: the store keeps the write and tries again.
func (t *Tree) flush() { _ = t.histories.Flush() }

// Await calls done now and whenever a row changes, until it reports true or ctx ends.
func (t *Tree) Await(ctx context.Context, done func() bool) error { return t.changed.Await(ctx, done) }
