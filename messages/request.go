package messages

import (
	"crypto/rand"
	"strings"
	"time"
)

// Limits on a request and its reply.
const (
	MaxMessageBytes = 8 << 20
	MaxSummaryBytes = 128 << 10
	MaxReplyBytes   = 16 << 20
	MaxFiles        = 10_000
	MaxLabelBytes   = 256 // an id, a sender or a task
)

// RequestState is where a request is in its life.
type RequestState string

const (
	RequestPending   RequestState = "pending"
	RequestRunning   RequestState = "running"
	RequestAnswered  RequestState = "answered"
	RequestFailed    RequestState = "failed"
	RequestCancelled RequestState = "cancelled"
)

// Open reports whether the request still waits for its reply.
func (s RequestState) Open() bool { return s == RequestPending || s == RequestRunning }

// Request is work asked of an agent, less its details, which can be large.
type Request struct {
	ID      string       `json:"id"`
	From    string       `json:"from"`
	To      string       `json:"to"`
	Task    string       `json:"task"`
	Summary string       `json:"summary"`
	Files   []string     `json:"files"`
	Repo    string       `json:"repo"`
	State   RequestState `json:"state"`
	Reply   string       `json:"reply"`
	// Attempts counts the runs that ended in a reply or in the agent's own failure.
	Attempts int `json:"attempts"`
	// Error is why the last run gave no reply.
	Error string `json:"error"`
	Usage Usage  `json:"usage"`
	// Conversation is the agent's own id for the run that answered.
	Conversation string    `json:"conversation,omitempty"`
	CreatedAt    time.Time `json:"created_at"`
	ClosedAt     time.Time `json:"closed_at,omitzero"`
}

// NewRequestID is called by the client, so that sending twice stores once.
func NewRequestID() string { return "req-" + strings.ToLower(rand.Text()[:14]) }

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

// Job is a request with its details.
type Job struct {
	Request
	Details string `json:"details"`
}

// Validate checks a new job against the limits.
func (j Job) Validate() error {
	size := len(j.Summary) + len(j.Details)
	for _, file := range j.Files {
		size += len(file)
	}
	switch {
	case size > MaxMessageBytes:
		return Errorf(Refused, "cannot send a message over 8 MiB: put the text in a file in the repository and name it with --files")
	case strings.TrimSpace(j.Summary) == "":
		return Errorf(Refused, "cannot send a request with an empty summary")
	case len(j.Summary) > MaxSummaryBytes:
		return Errorf(Refused, "cannot send a summary over 128 KiB: put the rest in the details")
	case len(j.Files) > MaxFiles:
		return Errorf(Refused, "cannot name more than %d files: name their folders", MaxFiles)
	case len(j.Task) > MaxLabelBytes:
		return Errorf(Refused, "cannot use a task name over %d bytes", MaxLabelBytes)
	case !isLabel(j.From):
		return Errorf(Refused, "cannot use %q as the sender: give a name of 1 to %d bytes on one line", Brief(j.From, 40), MaxLabelBytes)
	case !isLabel(j.ID):
		return Errorf(Refused, "cannot use %q as a request id", Brief(j.ID, 40))
	}
	return nil
}

func isLabel(s string) bool {
	return s != "" && len(s) <= MaxLabelBytes && !strings.ContainsAny(s, "\x00\n")
}

// Outcome is how one run of an agent ended. With neither a reply nor a failure,
// the run was interrupted.
type Outcome struct {
	Reply        string
	Failure      *Failure
	Usage        Usage
	Conversation string
}

// Settlement reports a run. Attempts is the request's count when it was taken,
// so that a report made twice is charged once.
type Settlement struct {
	ID       string
	Attempts int
	Outcome
}

// BoardInbox is what the board can be asked.
type BoardInbox interface {
	Submit(Job) (Request, error)
	// Take marks the agent's oldest open request as running. It returns nil if there is none.
	Take(agent string) (*Job, error)
	Settle(Settlement) (Request, error)
	Cancel(id string) (Request, error)
}

// BridgeInbox is what a bridge can be told.
type BridgeInbox interface {
	// Wake says that the board has work.
	Wake()
	// Abandon ends the run of this request, if it is the one in progress.
	Abandon(id string)
}
