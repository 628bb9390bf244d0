package daemon

import (
	"cmp"
	"context"
	"slices"
	"time"

	"bcode/messages"
	"bcode/supervisors/wake"
)

const (
	defaultSettleTimeout = 2 * time.Minute
	// proofOfLife is how long a service with no readiness check must stay up, so
	// that one which exits at once is not reported as running.
	proofOfLife = 50 * time.Millisecond
	// longBackoff is a delay that a command does not sit through.
	longBackoff = 5 * time.Second
)

func (d *daemon) control(ctx context.Context, command messages.Control) (messages.ControlResult, error) {
	began := time.Now()
	actors, err := d.team.apply(command)
	if err != nil {
		return messages.ControlResult{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(command.Timeout.Std(), defaultSettleTimeout))
	defer cancel()
	for {
		// Settled actors are not looked at again within a pass, so a pass is linear.
		for _, actor := range actors {
			_ = d.tree.Await(ctx, func() bool { return d.settled(actor) }) // the caller sees the states
		}
		if wait := d.unproven(actors); wait <= 0 || !wake.Sleep(ctx, wait) {
			changed := slices.ContainsFunc(actors, func(actor string) bool { return d.tree.Status(actor).Since.After(began) })
			return messages.ControlResult{Actors: actors, Tree: d.rows(), Changed: changed}, nil
		}
	}
}

// settled reports whether an actor is running, or will not be soon.
func (d *daemon) settled(actor string) bool {
	switch status := d.tree.Status(actor); status.State {
	case messages.Starting:
		for _, dependency := range d.team.dependencies(actor) {
			if d.tree.Status(dependency).State == messages.Backoff && d.settled(dependency) {
				return true
			}
		}
		return false
	case messages.Backoff:
		return !status.Failure.IsCrash() || status.RetryAt == nil || status.RetryAt.Sub(status.Since) > longBackoff
	case messages.Waiting:
		// A dependent shows as waiting until it has seen that its dependency is starting.
		for _, dependency := range d.team.dependencies(actor) {
			if d.tree.Status(dependency).State != messages.Running && d.settled(dependency) {
				return true
			}
		}
		return status.Failure == messages.RateLimit
	default:
		return true
	}
}

// unproven returns how much longer the actors must be watched.
func (d *daemon) unproven(actors []string) (wait time.Duration) {
	for _, actor := range actors {
		group, name := messages.SplitName(actor)
		status := d.tree.Status(actor)
		if !d.settled(actor) {
			wait = max(wait, time.Millisecond)
		} else if group == messages.Services && status.State == messages.Running && !d.team.Config().Services[name].Ready.IsSet() {
			wait = max(wait, proofOfLife-time.Since(status.Since))
		}
	}
	return wait
}
