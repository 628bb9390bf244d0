package messages

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"
	"time"
)

// Limits on a message and a reply.
const (
	MaxMessageBytes = 8 << 20
	MaxSummaryBytes = 128 << 10
	MaxReplyBytes   = 16 << 20
	MaxFiles        = 10_000
	MaxLabelBytes   = 256 // an id, a name, a role, a scope or a task
)

// Operator is the user, and System is bcode itself, as parties to a message.
const (
	Operator = "operator"
	System   = "system"
)

// A run finds its agent and its request in these variables.
const (
	AgentVariable   = "BCODE_AGENT"
	RequestVariable = "BCODE_REQUEST_ID"
)

// NewID is called by the client, so that sending twice stores once.
func NewID(kind string) string { return kind + "-" + strings.ToLower(rand.Text()[:14]) }

// Fold gives the stored form of an agent's name or a role.
func Fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// Role says what a message is for. Any other is stored and has no effect.
type Role string

const (
	RoleRequest Role = "request"
	// RoleHandoff is information. Linked to a request, it acknowledges it. A bridge's reply is one.
	RoleHandoff   Role = "handoff"
	RoleBootstrap Role = "bootstrap"
	// RoleNotice is bcode telling an agent what became of its request or its claim.
	RoleNotice Role = "notice"
)

// Asks reports whether the role asks for work.
func (r Role) Asks() bool { return r == RoleRequest || r == "task" || r == "auto-request" }

// IsOutcome reports whether the role is also a state, which a linked request takes.
func (r Role) IsOutcome() bool {
	return slices.Contains([]RequestState{RequestDone, RequestBlocked, RequestReview, RequestApproved, RequestClosed, RequestEscalated}, RequestState(r))
}

// Message is one entry of the shared inbox. It never changes.
type Message struct {
	ID      string   `json:"id"`
	From    string   `json:"from"`
	To      string   `json:"to"`
	Role    Role     `json:"role"`
	Task    string   `json:"task"`
	Summary string   `json:"summary"`
	Details string   `json:"details"`
	Files   []string `json:"files"`
	// RequestID is the request that this answers or follows up.
	RequestID string    `json:"request_id"`
	Time      time.Time `json:"timestamp"`
	// Number orders messages.
	Number int64 `json:"number"`
}

// Text is what the message says: its details, or its summary if it has none.
func (m Message) Text() string { return cmp.Or(m.Details, m.Summary) }

// Validate checks a new message against the limits.
func (m Message) Validate() error {
	size := len(m.Summary) + len(m.Details)
	for _, file := range m.Files {
		size += len(file)
	}
	switch {
	case size > MaxMessageBytes:
		return Errorf(Refused, "cannot send a message over 8 MiB: put the text in a file in the repository and name it with --files")
	case strings.TrimSpace(m.Summary) == "":
		return Errorf(Refused, "cannot send a message with an empty summary")
	case len(m.Summary) > MaxSummaryBytes:
		return Errorf(Refused, "cannot send a summary over 128 KiB: put the rest in the details")
	case len(m.Files) > MaxFiles:
		return Errorf(Refused, "cannot name more than %d files: name their folders", MaxFiles)
	case len(m.Task) > MaxLabelBytes:
		return Errorf(Refused, "cannot use a task name over %d bytes", MaxLabelBytes)
	}
	return cmp.Or(CheckLabel("sender", m.From), CheckLabel("role", string(m.Role)), CheckLabel("id", m.ID))
}

// CheckLabel refuses a name that is empty, long, or not on one line.
func CheckLabel(what, label string) error {
	if strings.TrimSpace(label) == "" || len(label) > MaxLabelBytes || strings.ContainsAny(label, "\x00\n") {
		return Errorf(Refused, "cannot use %q as the %s: give 1 to %d bytes on one line", Brief(label, 40), what, MaxLabelBytes)
	}
	return nil
}

// Place is where a command was run, and the repository that it named, if any.
type Place struct {
	Dir  string `json:"dir"`
	Repo string `json:"repo"`
}

// Draft is a new message. The fields after Within matter only if it asks for work.
type Draft struct {
	Message
	// Within is the request in whose run the sender is.
	Within string `json:"within"`

	Place Place `json:"place"`
	// Session is the scope of the recipient's worktree session, in which it may edit.
	Session string `json:"session"`
	// Pinned keeps a sweep from rerouting the request.
	Pinned bool `json:"pinned"`
	// Route lets bcode choose the recipient, and AllowSelf lets that be the sender.
	Route     bool `json:"route"`
	AllowSelf bool `json:"allow_self"`
	// Wait says that the sender is about to wait for the reply.
	Wait bool `json:"wait"`
}

// Query selects the newest Limit records (0 is all) that concern Agent (empty is any).
type Query struct {
	Agent string `json:"agent"`
	Limit int    `json:"limit"`
	// After, for messages, is the Number of the last one that the client has.
	After int64 `json:"after"`
	// All, for claims and sessions, adds the finished ones.
	All bool `json:"all"`
}

// Select applies a query's Agent and Limit to records that are in order, oldest first.
func Select[T any](all []T, query Query, agentOf func(T) string) []T {
	selected, agent := []T{}, Fold(query.Agent)
	for _, record := range slices.Backward(all) {
		if query.Limit > 0 && len(selected) == query.Limit {
			break
		}
		if agent == "" || agentOf(record) == agent {
			selected = append(selected, record)
		}
	}
	slices.Reverse(selected)
	return selected
}

// MaxEncodedBytes leaves room for the largest message as JSON, when every byte of it is escaped.
const MaxEncodedBytes = 7 * MaxMessageBytes
