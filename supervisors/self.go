package supervisors

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"bcode/messages"
	"bcode/supervisors/logs"
	"bcode/supervisors/policy"
	"bcode/supervisors/wake"
)

// Self is an actor's handle on its place in the tree, for one life.
type Self struct {
	Log *logs.Log

	node    *node
	ctx     context.Context
	end     context.CancelCauseFunc
	workers sync.WaitGroup
}

// run returns the first failure of the actor or a worker, once all have returned.
func run(ctx context.Context, n *node) error {
	self := &Self{Log: n.log, node: n}
	self.ctx, self.end = context.WithCancelCause(ctx)
	if sabotage := n.tree.Saboteur; sabotage != nil {
		self.Go(func(ctx context.Context) error { return sabotage(ctx, n.name) })
	}
	self.end(self.guard(func(ctx context.Context) error { return n.actor.Run(ctx, self) }))
	self.workers.Wait()
	return context.Cause(self.ctx)
}

func (s *Self) guard(work func(context.Context) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.Log.Notef("panic: %v\n%s", cause, debug.Stack())
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return work(s.ctx)
}

// Go starts a worker, which ends with this life. Its error or panic is the actor's.
func (s *Self) Go(work func(context.Context) error) {
	s.workers.Go(func() {
		if err := s.guard(work); err != nil {
			s.end(err)
		}
	})
}

// Name is the actor's path in the tree.
func (s *Self) Name() string { return s.node.name }

// Ready says that the actor has started and can be used.
func (s *Self) Ready() {
	s.node.update(func() { s.node.enterLocked(messages.Running) })
	s.node.tree.events.Publish(messages.Event{Kind: messages.ActorStarted, Actor: s.node.name, Text: "running"})
}

// Enter shows another state than running, for an actor that sleeps and wakes.
func (s *Self) Enter(state messages.State) { s.node.update(func() { s.node.enterLocked(state) }) }

// Healthy says that the actor has shown that it works, which clears its last failure.
func (s *Self) Healthy() { s.node.amend(policy.Healthy) }

// HealthyAfter calls Healthy if this life lasts so long.
func (s *Self) HealthyAfter(d time.Duration) {
	s.Go(func(ctx context.Context) error {
		if wake.Sleep(ctx, d) {
			s.Healthy()
		}
		return nil
	})
}

// Doing shows the actor's process (0 for none) and what it is busy with.
func (s *Self) Doing(pid int, activity string) {
	s.node.update(func() { s.node.pid, s.node.activity = pid, activity })
}

// AwaitRunning waits for another actor. While that one needs the user, this one shows as waiting.
func (s *Self) AwaitRunning(ctx context.Context, other string) error {
	n := s.node
	var seen messages.State
	return n.tree.Await(ctx, func() bool {
		now := n.tree.Status(other).State
		if now == seen {
			return false
		}
		seen = now
		n.update(func() {
			n.enterLocked(messages.Starting)
			if now == messages.Running {
				return
			}
			n.activity = "waiting for " + other
			if now != messages.Starting && now != messages.Backoff {
				n.state = messages.Waiting
				n.obstacle = messages.Fail(messages.MissingDependency, "it depends on %s, which is %s", other, now).
					WithHint("it starts by itself once %s is running", other)
			}
		})
		return now == messages.Running
	})
}
