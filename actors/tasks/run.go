package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"bcode/actors/kit/git"
	"bcode/actors/kit/leaks"
	"bcode/messages"
	"bcode/supervisors"
	"bcode/supervisors/wake"
)

// run is one life of a task's actor.
type run struct {
	worktrees
	self *supervisors.Self
	box  *box
	// task is the ledger as this last read or wrote it.
	task    messages.Task
	summary string
	scanner func() leaks.Scanner
	// counted is up to when its time is in the ledger.
	counted time.Time
	// pointedOut are the claims of others that the task has run into.
	pointedOut map[string]bool
}

// blocked is a cause that only the user can mend.
type blocked messages.Block

func (b blocked) Error() string { return b.Cause }

var errStopped = errors.New("the task has been stopped")

// work returns an error only for the failure policy to wait out. When the task has stopped, it waits to be ended.
func (t *Tasks) work(ctx context.Context, self *supervisors.Self, id string, b *box) error {
	task, err := t.Store.Task(id)
	if err != nil {
		return err
	}
	limit := func() int { return cmp.Or(int(t.Config().Task.Parallel), hardwareLimit()) }
	leave, err := t.queue.await(ctx, task.Number, limit, func() {
		why := fmt.Sprintf("queued: %d tasks work at once (task.parallel)", limit())
		self.Enter(messages.Waiting)
		self.Doing(0, why)
		t.note(id, messages.TaskWaitingNote, why)
	})
	if err != nil {
		return err
	}
	defer leave()
	self.Ready()
	r := &run{
		worktrees: t.worktrees(id, t.envOf(id)), self: self, box: b, summary: messages.Brief(task.Request, 200),
		scanner: sync.OnceValue(leaks.NewScanner), counted: time.Now(), pointedOut: map[string]bool{},
	}
	go r.scanner()
	if err := r.settle(ctx, r.steps(ctx)); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

// record is update for the actor itself, which changes nothing once the user has stopped the task.
func (r *run) record(change func(*entry)) (err error) {
	r.task, err = r.update(r.id, func(e *entry) error {
		if !e.Running {
			return errStopped
		}
		r.countTime(e)
		change(e)
		return nil
	})
	return err
}

func (r *run) countTime(e *entry) {
	e.Spent.Time += messages.Duration(time.Since(r.counted))
	r.counted = time.Now()
}

// spend counts also for a task that has been stopped.
func (r *run) spend(change func(*messages.Spent)) (err error) {
	r.task, err = r.update(r.id, func(e *entry) error {
		r.countTime(e)
		change(&e.Spent)
		return nil
	})
	return err
}

func (r *run) say(kind messages.ActivityKind, text string) {
	text = r.scanner().Redact(text[:min(len(text), 8<<10)])
	r.self.Log.Notef("%s: %s", kind, text)
	r.note(r.id, kind, text)
}

func (r *run) steps(ctx context.Context) (err error) {
	if r.task, err = r.Store.Task(r.id); err != nil {
		return err
	}
	if left := (r.task.Budget.Time - r.task.Spent.Time).Std(); left > 0 {
		var cancel func()
		ctx, cancel = wake.WithTimeout(ctx, left, r.outOfTime())
		defer cancel()
	} else {
		return r.outOfTime()
	}
	r.self.Doing(0, "making the worktree")
	if err := r.prepare(ctx, r.task); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if err := r.box.ready(ctx); err != nil {
		return err
	}
	if r.task.From != "" {
		r.release(ctx, r.task.From)
	}
	for err == nil {
		if r.task, err = r.Store.Task(r.id); err != nil || !r.task.Running {
			return err
		}
		r.self.Doing(0, string(r.task.Phase))
		switch r.task.Phase {
		case messages.PhaseSetup:
			err = r.understand(ctx)
		case messages.Implementing:
			err = r.implement(ctx)
		case messages.Verifying:
			err = r.verify(ctx)
		default:
			err = r.escalate(ctx)
		}
		// A sandbox that died is restarted by its supervisor, and the step is taken again.
		if failure, ok := errors.AsType[*messages.Failure](err); ok && failure.Class == messages.Crash && ctx.Err() == nil {
			r.say(messages.TaskWaitingNote, failure.Cause+"; the step is taken again")
			err = r.box.ready(ctx)
		}
	}
	return cmp.Or(context.Cause(ctx), err)
}

func (r *run) overBudget(what, flag, more string) error {
	return blocked{Code: messages.BudgetSpent, Cause: "it has used its " + what, Hint: fmt.Sprintf("to give it more, run `bcode task run %s --%s %s`", r.id, flag, more)}
}

func (r *run) outOfTime() error {
	return r.overBudget(r.task.Budget.Time.String(), "max-time", (2 * r.task.Budget.Time).String())
}

// settle blocks the task, unless its trouble will pass.
func (r *run) settle(ctx context.Context, err error) error {
	if ctx.Err() != nil || errors.Is(err, errStopped) || err == nil {
		_ = r.spend(func(*messages.Spent) {}) // only its time is at stake
		return nil
	}
	failure, isFailure := errors.AsType[*messages.Failure](err)
	switch {
	case messages.KindOf(err) == messages.DiskFull, messages.KindOf(err) == messages.Busy, git.Killed(err):
		return messages.Hiccup("%v", err)
	case isFailure && (failure.Class == messages.Transient || failure.Class == messages.RateLimit):
		// An outage is told once, not at each try.
		if last := r.Tree.Status(actorOf(r.id)); last.Failure != failure.Class {
			r.say(messages.TaskWaitingNote, failure.Error()+"; it goes on by itself")
		}
		return cmp.Or(r.spend(func(*messages.Spent) {}), error(failure))
	}
	block, ok := errors.AsType[blocked](err)
	if !ok {
		block = blocked{Code: messages.CannotWork, Cause: messages.Brief(err.Error(), 500), Hint: "mend that"}
		if isFailure {
			block.Cause, block.Hint = failure.Cause, cmp.Or(failure.Hint, block.Hint)
		}
	}
	if !strings.Contains(block.Hint, "bcode task run") {
		block.Hint += "; then run `bcode task run " + r.id + "`"
	}
	if err := r.record(func(e *entry) { e.block(messages.Block(block)) }); err != nil && !errors.Is(err, errStopped) {
		return messages.Hiccup("%v", err)
	}
	return nil
}
