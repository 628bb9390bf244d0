package messages

import "time"

// EventKind says what happened.
type EventKind string

const (
	ActorStarted EventKind = "actor-started"
	ActorFailed  EventKind = "actor-failed"
	ActorPaused  EventKind = "actor-paused"
	ActorStopped EventKind = "actor-stopped"

	MessageSent     EventKind = "message"
	ClaimChanged    EventKind = "claim"
	SessionChanged  EventKind = "session"
	OverrideChanged EventKind = "availability"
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
	From    string    `json:"from,omitempty"`
	To      string    `json:"to,omitempty"`
	// Again marks what is no news to the user: a pause that follows a failed trial, or their own act on a task.
	Again   bool      `json:"again,omitempty"`
	Failure Class     `json:"failure,omitempty"`
	RetryAt time.Time `json:"retry_at,omitzero"`
	Text    string    `json:"text"`
}
