package supervisors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"time"

	"github.com/thejerf/suture/v4"

	"bcode/messages"
	"bcode/supervisors/logs"
	"bcode/supervisors/policy"
	"bcode/supervisors/wake"
)

// node is the suture service around one actor.
type node struct {
	tree     *Tree
	name     string
	log      *logs.Log
	released wake.Signal

	// These belong to whoever starts and stops the actor.
	actor  Actor
	parent *suture.Supervisor
	token  *suture.ServiceToken
	served chan struct{}

	// These are guarded by tree.mu.
	history  messages.History
	state    messages.State
	since    time.Time
	pid      int
	activity string
	// obstacle is what a waiting actor waits for, when that is no failure of its own.
	obstacle *messages.Failure
}

func (n *node) String() string { return n.name }

// Serve is one life of the actor. When it returns, suture calls it again at once.
func (n *node) Serve(ctx context.Context) error {
	select {
	case <-n.served:
	default:
		close(n.served)
	}
	if !n.waitOutHold(ctx) {
		return ctx.Err()
	}
	err := run(ctx, n)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	n.fail(err)
	return err
}

func (n *node) waitOutHold(ctx context.Context) bool {
	for ctx.Err() == nil {
		released := n.released.Next()
		n.tree.mu.Lock()
		hold, until := n.history.Hold, n.history.Until
		n.tree.mu.Unlock()

		var timer <-chan time.Time
		switch {
		case hold == "":
			return true
		case until.IsZero():
		case time.Now().Before(until):
			timer = wake.Toward(until)
		default:
			n.amend(policy.Release)
		}
		select {
		case <-timer:
		case <-released:
		case <-ctx.Done():
		}
	}
	return false
}

func (n *node) fail(err error) {
	failure, ok := errors.AsType[*messages.Failure](err)
	if !ok {
		failure = messages.Fail(messages.Crash, "%v", cmp.Or(err, errors.New("it returned for no reason")))
	}
	rules, now := n.actor.Rules(), time.Now().Round(0)
	var before, after messages.History
	n.update(func() {
		before = n.history
		n.history = rules.Fail(n.history, *failure, now, rand.Float64())
		after = n.history
		n.saveLocked()
		n.enterLocked(cmp.Or(after.Hold, messages.Starting))
	})

	event := messages.Event{Kind: messages.ActorFailed, Actor: n.name, Failure: after.Failure.Class, RetryAt: after.Until, Text: after.Failure.Error()}
	switch after.Hold {
	case messages.Paused:
		event.Kind, event.Again = messages.ActorPaused, before.OnTrial && after.Failure.Class == messages.RestartLimit
	case "":
		event.Text += "; restarting at once"
	default:
		event.Text += "; next try in " + after.Until.Sub(now).Round(time.Millisecond).String()
	}
	n.log.Notef("%s", event.Text)
	n.tree.events.Publish(event)
}

// amend changes the history. If that ends a hold, the actor starts.
func (n *node) amend(change func(messages.History) messages.History) {
	changed := false
	n.update(func() {
		before := n.history
		n.history = change(before)
		if changed = !reflect.DeepEqual(before, n.history); !changed {
			return
		}
		n.saveLocked()
		if before.Hold != "" && n.history.Hold == "" && n.state != messages.Stopped {
			n.enterLocked(messages.Starting)
		}
	})
	if changed {
		n.released.Notify()
	}
}

// saveLocked does not wait for the disk, and so neither does a restart.
func (n *node) saveLocked() {
	n.tree.histories.SaveHistory(n.name, n.history)
	n.tree.unsynced.Add(1)
	go func() {
		n.tree.flush()
		n.tree.unsynced.Add(-1)
	}()
}

func (n *node) update(change func()) {
	n.tree.mu.Lock()
	change()
	n.tree.mu.Unlock()
	n.tree.changed.Notify()
}

func (n *node) enterLocked(state messages.State) {
	n.state, n.since, n.activity, n.obstacle = state, time.Now(), "", nil
	if state != messages.Running {
		n.pid = 0
	}
}

func (n *node) statusLocked() messages.Status {
	status := messages.Status{Name: n.name, State: n.state, PID: n.pid, Restarts: n.history.Restarts, Since: n.since, Activity: n.activity}
	if n.state == messages.Stopped {
		return status
	}
	if failure := cmp.Or(n.obstacle, n.history.Failure); failure != nil {
		status.Failure, status.Error = failure.Class, failure.Cause
		status.Hint = cmp.Or(failure.Hint, defaultHint(n.name, failure.Class))
	}
	if !n.history.Until.IsZero() {
		status.RetryAt = new(n.history.Until)
	}
	return status
}

func defaultHint(actor string, class messages.Class) string {
	switch class {
	case messages.Crash, messages.MalformedResponse:
		return fmt.Sprintf("read `bcode logs %s`", actor)
	case messages.Transient:
		return "it keeps trying by itself; if this lasts, check the network and the provider's status"
	case messages.RateLimit:
		return fmt.Sprintf("it resumes by itself; to try now, run `%s`", ResumeCommand(actor))
	default:
		return fmt.Sprintf("read `bcode logs %s`, mend the cause, then run `%s`", actor, ResumeCommand(actor))
	}
}

// ResumeCommand is what the user types to make an actor try again.
func ResumeCommand(actor string) string {
	group, name := messages.SplitName(actor)
	switch {
	case group == messages.Bridges:
		return "bcode bridge recover " + name
	case actor == messages.Inference:
		return "bcode runtime start"
	case group == messages.Tasks:
		return "bcode task run " + strings.TrimSuffix(name, "/sandbox")
	}
	return "bcode service restart " + name
}
