package messages

import "time"

// RequestState is where a request is in its life.
type RequestState string

const (
	RequestPending RequestState = "pending"
	// RequestStale is how a request shows once it has been pending for too long.
	RequestStale        RequestState = "stale"
	RequestRunning      RequestState = "running"
	RequestAcknowledged RequestState = "acknowledged"

	RequestAnswered  RequestState = "answered"
	RequestFailed    RequestState = "failed"
	RequestCancelled RequestState = "cancelled"

	RequestDone      RequestState = "done"
	RequestBlocked   RequestState = "blocked"
	RequestReview    RequestState = "review"
	RequestApproved  RequestState = "approved"
	RequestClosed    RequestState = "closed"
	RequestEscalated RequestState = "escalated"
)

// Queued reports whether the request is its bridge's to answer.
func (s RequestState) Queued() bool {
	return s == RequestPending || s == RequestStale || s == RequestRunning
}

// Open reports whether the request still waits for its reply.
func (s RequestState) Open() bool { return s.Queued() || s == RequestAcknowledged }

// NeedsDecision reports whether the request waits for the user.
func (s RequestState) NeedsDecision() bool { return s == RequestBlocked || s == RequestEscalated }

// Finished reports whether nobody has anything more to do about the request.
func (s RequestState) Finished() bool { return !s.Open() && !s.NeedsDecision() && s != RequestReview }

// Request is the state of work asked of an agent. It has the id of the message that asked.
type Request struct {
	ID      string   `json:"id"`
	From    string   `json:"from"`
	To      string   `json:"to"`
	Task    string   `json:"task"`
	Summary string   `json:"summary"`
	Files   []string `json:"files"`
	// Repo is where the agent runs. With a Session, it is that worktree.
	Repo    string       `json:"repo"`
	Session string       `json:"session,omitempty"`
	State   RequestState `json:"state"`
	// Reply is the text of the message ReplyID. It is filled in on reading.
	Reply   string `json:"reply"`
	ReplyID string `json:"reply_id,omitempty"`
	// Replied is true once the bridge has given its one reply.
	Replied bool `json:"replied,omitempty"`
	// Reported is an outcome that the agent gave from within its run. It becomes
	// the state when that run replies.
	Reported RequestState `json:"reported,omitempty"`
	// Attempts counts the runs that ended in a reply or in the agent's own failure.
	Attempts int `json:"attempts"`
	// Error is why the last run gave no reply, and Note is what else the sender should know.
	Error string `json:"error"`
	Note  string `json:"note,omitempty"`
	Usage Usage  `json:"usage"`
	// Conversation is the agent's own id for the run that answered.
	Conversation string `json:"conversation,omitempty"`
	ReplyTo      string `json:"reply_to,omitempty"`

	Pinned    bool `json:"pinned,omitempty"`
	Reminded  bool `json:"reminded,omitempty"`
	Rerouted  bool `json:"rerouted,omitempty"`
	FollowUps int  `json:"follow_ups"`
	// Floating is true until routing finds an available agent.
	Floating  bool `json:"floating,omitempty"`
	AllowSelf bool `json:"allow_self,omitempty"`
	// Imported keeps an old request from any bridge and any sweep, until it is retried.
	Imported bool `json:"imported,omitempty"`

	// Root is the request from outside that led, through Depth runs, to this one.
	// On a root, Offspring counts all that it has led to.
	Root      string `json:"root,omitempty"`
	Depth     int    `json:"depth,omitempty"`
	Offspring int    `json:"offspring,omitempty"`

	Number    int64     `json:"number"`
	CreatedAt time.Time `json:"created_at"`
	// Since is when it was last queued, rerouted or acknowledged.
	Since    time.Time `json:"since"`
	ClosedAt time.Time `json:"closed_at,omitzero"`
}

// Aged returns the request as it shows at a time.
func (r Request) Aged(now time.Time, staleAfter time.Duration) Request {
	if r.State == RequestPending && now.Sub(r.Since) >= staleAfter {
		r.State = RequestStale
	}
	return r
}

// After returns the request as it is after a message about it.
func (r Request) After(m Message) Request {
	switch {
	case m.Role.IsOutcome():
		r.State = RequestState(m.Role)
		reportsWork := r.State == RequestDone || r.State == RequestReview || r.State == RequestBlocked
		if reportsWork && !r.Replied {
			r.ReplyID = m.ID
		}
	case m.Role == RoleHandoff && m.From == r.To && (r.State == RequestPending || r.State == RequestAcknowledged):
		r.State, r.Since, r.Floating = RequestAcknowledged, m.Time, false
	}
	return r
}

// Usage is what a CLI says that its runs cost. It is zero where the CLI does not say.
type Usage struct {
	InputTokens  int     `json:"input_tokens"`
	OutputTokens int     `json:"output_tokens"`
	CostUSD      float64 `json:"cost_usd"`
}

// Plus returns the sum of two usages.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.InputTokens + v.InputTokens, u.OutputTokens + v.OutputTokens, u.CostUSD + v.CostUSD}
}

// Job is a request with its details, and the request that it continues, if any.
type Job struct {
	Request
	Details string
	Earlier *Job
}

// Outcome is how one run of an agent ended. With neither a reply nor a failure,
// the run was interrupted.
type Outcome struct {
	Reply        string
	Failure      *Failure
	Usage        Usage
	Conversation string
	// Afresh is true if a conversation was to be continued and could not be.
	Afresh bool
	// Killed is true if something else ended a contained run, or its sandbox.
	Killed bool
}

// Settlement reports a run. To and Attempts are the request's when it was taken,
// so that a report made twice is charged once.
type Settlement struct {
	ID, To   string
	Attempts int
	Outcome
}

// Receipt is what became of a message.
type Receipt struct {
	Message Message `json:"message"`
	// Request is the one that the message made or changed.
	Request *Request `json:"request"`
	// Routing is set if bcode chose the recipient.
	Routing *Routing `json:"routing,omitempty"`
	// HoldUp is set while the request's agent cannot take it up.
	HoldUp *Status `json:"hold_up,omitempty"`
}

// Await waits until a request is closed, or is held up in another state than Known.
type Await struct {
	ID    string `json:"id"`
	Known State  `json:"known"`
	// Within is the request in whose run the waiter is.
	Within string `json:"within"`
}

// Trace is a request and all its messages, oldest first.
type Trace struct {
	Request  Request   `json:"request"`
	Messages []Message `json:"messages"`
}

// Retry puts a request back in its queue. Token makes that safe to repeat.
type Retry struct {
	ID    string `json:"id"`
	Token string `json:"token"`
	To    string `json:"to"`
	Place Place  `json:"place"`
}

// Sweep takes one step for each overdue request from Sender (empty is any), up to Limit.
type Sweep struct {
	Sender string `json:"sender"`
	Limit  int    `json:"limit"`
	DryRun bool   `json:"dry_run"`
}

// SweepAction is a step of a sweep.
type SweepAction string

const (
	Remind   SweepAction = "remind"
	Reroute  SweepAction = "reroute"
	Escalate SweepAction = "escalate"
)

// SweepStep is what a sweep did, or would do, to one request.
type SweepStep struct {
	RequestID string      `json:"request_id"`
	Action    SweepAction `json:"action"`
	To        string      `json:"to"`
	Summary   string      `json:"summary"`
}
