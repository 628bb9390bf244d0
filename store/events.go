package store

import (
	"slices"

	"bcode/messages"
)

const (
	eventPrefix = "event/"
	notifiedKey = "notified"
)

// maxDeferred bounds the memory that events take while the disk is full.
const maxDeferred = 10_000

// AddEvent stores an event soon. A crash may lose the last few.
func (s *Store) AddEvent(event messages.Event) {
	s.laterMu.Lock()
	full := len(s.later) >= maxDeferred
	s.laterMu.Unlock()
	if !full {
		s.commitLater(Batch{eventPrefix + ordinal(event.ID): encode(event)})
	}
}

// LastEventID returns 0 if there is no event.
func (s *Store) LastEventID() (int64, error) { return s.lastOrdinal(eventPrefix) }

// Notified returns the id of the last event that the user was told of, or 0.
func (s *Store) Notified() (int64, error) {
	return recordOrZero[int64](s, notifiedKey)
}

// SetNotified is stored soon.
func (s *Store) SetNotified(id int64) { s.commitLater(Batch{notifiedKey: encode(id)}) }

// Events returns the selected events, oldest first.
func (s *Store) Events(query messages.EventQuery) ([]messages.Event, error) {
	_ = s.Flush() // on a full disk, what is stored is still worth showing
	events := []messages.Event{}
	err := s.scanBack(eventPrefix, func(name string, raw []byte) (bool, error) {
		event, err := decode[messages.Event](name, raw)
		if query.Wants(event) {
			events = append(events, event)
		}
		return event.ID > query.After && (query.Limit == 0 || len(events) < query.Limit), err
	})
	slices.Reverse(events)
	return events, err
}

// PruneEvents deletes all but the newest events.
func (s *Store) PruneEvents(keep int) error {
	old := Batch{}
	err := s.scanBack(eventPrefix, func(name string, _ []byte) (bool, error) {
		if keep--; keep < 0 {
			old[eventPrefix+name] = nil
		}
		return true, nil
	})
	if err != nil {
		return err
	}
	s.commitLater(old)
	return s.Flush()
}
