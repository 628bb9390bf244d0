// Package wake has the ways of waiting that the tree needs: for a change, and
// for time on a machine that may sleep.
package wake

import (
	"context"
	"sync"
	"time"
)

// Signal wakes every waiter when something changes. Its zero value is ready.
type Signal struct {
	mu   sync.Mutex
	next chan struct{}
}

// Next returns a channel that the next Notify closes. Take it before looking at
// the thing that changes.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *Signal) Notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// Await calls done now and after each change, until it reports true or ctx ends.
func (s *Signal) Await(ctx context.Context, done func() bool) error {
	for {
		changed := s.Next()
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Sleep reports false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Toward fires at the wall-clock time t, or earlier for the caller to look at the
// clock again: timers stand still while a laptop sleeps, and the wall clock does not.
func Toward(t time.Time) <-chan time.Time {
	const lookEvery = 15 * time.Second
	return time.After(min(time.Until(t.Round(0)), lookEvery))
}

// WithTimeout is like context.WithTimeoutCause, but time during which this
// process was frozen does not count.
func WithTimeout(parent context.Context, limit time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	step := max(min(limit/10, time.Second), time.Millisecond)
	go func() {
		for spent := time.Duration(0); spent < limit; spent += step {
			if !Sleep(ctx, step) {
				return
			}
		}
		cancel(cause)
	}()
	return ctx, func() { cancel(nil) }
}
