package messages

import "slices"

// Version is this build's. The Makefile adds the commit.
var Version = "0.1.0"

// VersionHeader carries the daemon's version on each response.
const VersionHeader = "Bcode-Version"

// Call names a route of the socket API, with the types that it takes and gives.
type Call[In, Out any] string

// Stream is a route that gives items until the client hangs up.
type Stream[In, Item any] string

// The socket API. Every call is safe to repeat.
const (
	Ps            Call[struct{}, []Status]     = "ps"
	ControlActors Call[Control, ControlResult] = "control"
	CheckAgent    Call[AgentCheck, []Finding]  = "agent/check"
	ListEvents    Call[EventQuery, []Event]    = "events"
	FollowEvents  Stream[EventQuery, Event]    = "events/follow"
	FollowLogs    Stream[LogQuery, LogChunk]   = "logs/follow"

	Send           Call[Draft, Receipt]     = "send"
	ListMessages   Call[Query, []Message]   = "messages"
	FollowMessages Stream[Query, Message]   = "messages/follow"
	ListRequests   Call[Query, []Request]   = "requests"
	TraceRequest   Call[string, Trace]      = "request/trace"
	AwaitRequest   Call[Await, Receipt]     = "request/await"
	CancelRequest  Call[string, Request]    = "request/cancel"
	RetryRequest   Call[Retry, Request]     = "request/retry"
	SweepRequests  Call[Sweep, []SweepStep] = "request/sweep"

	MakeClaim     Call[NewClaim, Claim]    = "claim"
	ReleaseClaims Call[Release, []Claim]   = "claims/release"
	RenewClaims   Call[string, struct{}]   = "claims/renew"
	ListClaims    Call[Query, []Claim]     = "claims"
	CheckCommit   Call[Commit, []Trespass] = "claims/check"

	StartSession Call[NewSession, Session]   = "session/start"
	EndSessions  Call[SessionEnd, []Session] = "session/end"
	FindSession  Call[SessionEnd, Session]   = "session"
	ListSessions Call[Query, []Session]      = "sessions"
	ListDrift    Call[DriftQuery, []Drift]   = "drift"
	Remediate    Call[Remediation, Drift]    = "remediate"

	ListTeam     Call[struct{}, []Teammate]    = "team"
	SetOverride  Call[Override, Override]      = "availability/set"
	Route        Call[Message, Routing]        = "route"
	ShowOverview Call[OverviewQuery, Overview] = "status"
	NextChore    Call[ChoreQuery, Chore]       = "ops-next"
	Import       Call[Place, ImportReport]     = "import"

	ListProfiles  Call[struct{}, []Profile]  = "profiles"
	DeleteProfile Call[string, struct{}]     = "profile/delete"
	ListPresets   Call[struct{}, []Preset]   = "presets"
	ShowPreset    Call[PresetChoice, Preset] = "preset"
	SavePreset    Call[PresetChoice, Preset] = "preset/save"
	ApplyPreset   Call[PresetChoice, Preset] = "preset/apply"
	DeletePreset  Call[string, struct{}]     = "preset/delete"

	ShowRuntime      Call[struct{}, Runtime]     = "runtime"
	StartRuntime     Call[RuntimeStart, Runtime] = "runtime/start"
	CallModel        Stream[Chat, ChatChunk]     = "chat"
	ListRemoteModels Call[Access, []RemoteModel] = "provider/models"
	ListSpending     Call[struct{}, []Spending]  = "spending"
)

// Action is what the user can do to bridges and services.
type Action string

const (
	Start   Action = "start"
	Stop    Action = "stop"
	Restart Action = "restart"
	Recover Action = "recover"
)

// Control applies an action and waits for the actors to settle.
type Control struct {
	Action Action `json:"action"`
	// Group is Bridges, Services or Inference, or empty for all.
	Group string `json:"group"`
	// Names are within Group. With none, the action takes all that it applies to.
	Names []string `json:"names"`
	// Preset supplies the names if there are none, and settings for them.
	Preset string `json:"preset"`
	// Env and Dir are the caller's.
	Env      Env      `json:"env"`
	Dir      string   `json:"dir"`
	Settings Settings `json:"settings"`
	// Timeout bounds the wait. Zero leaves it to the actors' own deadlines.
	Timeout Duration `json:"timeout"`
}

// ControlResult names the actors acted on, and shows the tree afterwards.
type ControlResult struct {
	Actors []string `json:"actors"`
	Tree   []Status `json:"tree"`
	// Changed is false if the actors were all running, and were left so.
	Changed bool `json:"changed"`
}

// AgentCheck tries an agent as its bridge would, or with the caller's environment
// if the bridge is not up.
type AgentCheck struct {
	Agent string `json:"agent"`
	Shell Shell  `json:"shell"`
}

// Verdict is the result of one check.
type Verdict string

const (
	Pass Verdict = "ok"
	Warn Verdict = "warn"
	Flaw Verdict = "fail"
)

// Finding is one line of `doctor` or `agent check`.
type Finding struct {
	Check   string  `json:"check"`
	Verdict Verdict `json:"status"`
	Detail  string  `json:"detail"`
	Hint    string  `json:"hint"`
}

// EventQuery selects the newest Limit events (0 is all) later than After.
type EventQuery struct {
	// Actors are full names, or names within any group. None means all.
	Actors []string `json:"actors"`
	After  int64    `json:"after"`
	Limit  int      `json:"limit"`
}

// Wants reports whether the query covers an event.
func (q EventQuery) Wants(e Event) bool {
	return e.ID > q.After && (len(q.Actors) == 0 || Names(q.Actors, e.Actor) || slices.Contains(q.Actors, e.From) || slices.Contains(q.Actors, e.To))
}

// Names reports whether one of words is the actor's full name, group or own name.
func Names(words []string, actor string) bool {
	group, name := SplitName(actor)
	return slices.ContainsFunc(words, func(word string) bool {
		return word == actor || word == name || (word == group && group != "")
	})
}

// LogQuery follows the logs of actors, given by full name, from their last Lines (0 is all).
type LogQuery struct {
	Actors []string `json:"actors"`
	Lines  int      `json:"lines"`
	// Resume holds the End of the last chunk that the client has of each log.
	Resume map[string]LogPosition `json:"resume"`
}

// LogPosition is a place in a log that stays valid when the log rotates.
type LogPosition struct {
	File   uint64 `json:"file"`
	Offset int64  `json:"offset"`
}

// LogChunk is raw output. Pass it through Clean before showing it.
type LogChunk struct {
	Actor string      `json:"actor"`
	Data  []byte      `json:"data"`
	End   LogPosition `json:"end"`
}
