// Package events is the daemon's timeline. Publishing never waits for a reader.
package events

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"bcode/messages"
	"bcode/supervisors/wake"
)

// liveEvents is how far a reader may fall behind before it misses some.
const liveEvents = 1024

// Bus numbers events, hands them to keep, and holds the latest for live readers.
type Bus struct {
	keep    func(messages.Event)
	changed wake.Signal

	mu      sync.Mutex
	recent  []messages.Event
	last    int64
	dropped int64 // the newest id that is no longer in recent
}

// New makes a bus. keep must not block.
func New(keep func(messages.Event)) *Bus { return &Bus{keep: keep} }

// ContinueAfter keeps ids growing even if the clock was set back since id was given.
func (b *Bus) ContinueAfter(id int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.last = max(b.last, id)
}

// Last returns the id of the newest event.
func (b *Bus) Last() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.last
}

// Publish sets the event's id and time.
func (b *Bus) Publish(event messages.Event) {
	b.mu.Lock()
	event.Time = time.Now()
	// An id is the time, so that one lost in a crash is not given again.
	b.last = max(b.last+1, event.Time.UnixMicro())
	event.ID = b.last
	if len(b.recent) == liveEvents {
		b.dropped, b.recent = b.recent[0].ID, b.recent[1:]
	}
	b.recent = append(b.recent, event)
	b.keep(event)
	b.mu.Unlock()
	b.changed.Notify()
}

// After waits for events later than id. missed is true if some are no longer held.
func (b *Bus) After(ctx context.Context, id int64) (events []messages.Event, missed bool, err error) {
	err = b.changed.Await(ctx, func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		from, _ := slices.BinarySearchFunc(b.recent, id+1, func(e messages.Event, id int64) int { return cmp.Compare(e.ID, id) })
		events, missed = slices.Clone(b.recent[from:]), id < b.dropped
		return len(events) > 0
	})
	return events, missed, err
}

// Follow passes on the events that query selects: first those that history has,
// then each as it comes. A reader that falls behind catches up from history.
func (b *Bus) Follow(ctx context.Context, query messages.EventQuery, history func(messages.EventQuery) ([]messages.Event, error), send func(messages.Event) error) error {
	seen := b.Last()
	batch, err := history(query)
	for query.Limit = 0; err == nil; {
		for _, event := range batch {
			if query.Wants(event) {
				if err := send(event); err != nil {
					return err
				}
				query.After = event.ID
			}
		}
		query.After = max(query.After, seen)
		var missed bool
		if batch, missed, err = b.After(ctx, seen); err == nil {
			seen = batch[len(batch)-1].ID
		}
		if missed {
			batch, err = history(query)
		}
	}
	return err
}
