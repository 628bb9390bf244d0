package messages

import "time"

// EventKind says what happened.
type EventKind string

const (
	ActorStarted EventKind = "actor-started"
	ActorFailed  EventKind = "actor-failed"
	ActorPaused  EventKind = "actor-paused"
	ActorStopped EventKind = "actor-stopped"
)

// RequestEvent is the kind published when a request enters a state.
func RequestEvent(state RequestState) EventKind { return EventKind("request-" + state) }

// Event is one entry of the timeline.
type Event struct {
	// ID grows with each event, across daemons too.
	ID      int64     `json:"id"`
	Time    time.Time `json:"time"`
	Kind    EventKind `json:"kind"`
	Actor   string    `json:"actor"`
	Request string    `json:"request,omitempty"`
	Failure Class     `json:"failure,omitempty"`
	RetryAt time.Time `json:"retry_at,omitzero"`
	Text    string    `json:"text"`
}
