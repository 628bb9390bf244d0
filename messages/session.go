package messages

import "time"

// SessionState is where a worktree session is in its life.
type SessionState string

const (
	// SessionStarting is stored before the worktree is made, so that a crash leaves nothing unknown.
	SessionStarting SessionState = "starting"
	SessionActive   SessionState = "active"
	SessionClosed   SessionState = "closed"
)

// Session is an agent's own worktree and branch for one scope.
type Session struct {
	ID     string       `json:"id"`
	Agent  string       `json:"agent"`
	Scope  string       `json:"scope"`
	Branch string       `json:"branch"`
	Path   string       `json:"path"`
	State  SessionState `json:"state"`
	// Repo is the main checkout.
	Repo       string `json:"repo"`
	BaseRef    string `json:"base_ref"`
	BaseCommit string `json:"base_commit,omitempty"`
	ClaimScope string `json:"claim_scope,omitempty"`
	Note       string `json:"note,omitempty"`

	CloseNote string `json:"close_note,omitempty"`
	// SavedRef holds the work that was not committed when the session ended.
	SavedRef string `json:"saved_ref,omitempty"`
	// Kept is why the worktree is still there.
	Kept string `json:"kept,omitempty"`
	// EndedBy is the token of the command that ended it.
	EndedBy string `json:"ended_by,omitempty"`

	Number    int64     `json:"number"`
	CreatedAt time.Time `json:"created_at"`
	ClosedAt  time.Time `json:"closed_at,omitzero"`
}

// Shell is where a command was run, with the environment in which git is to run for it.
type Shell struct {
	Place
	Env Env `json:"env"`
}

// NewSession leaves empty what bcode is to choose.
type NewSession struct {
	Session
	Shell Shell `json:"shell"`
}

// SessionEnd ends the agent's sessions in Scope, or all of them. Token makes that safe to repeat.
type SessionEnd struct {
	Agent        string `json:"agent"`
	Scope        string `json:"scope"`
	Note         string `json:"note"`
	KeepWorktree bool   `json:"keep_worktree"`
	Token        string `json:"token"`
	Shell        Shell  `json:"shell"`
}

// DriftStatus compares a session's changes with its claim.
type DriftStatus string

const (
	DriftMissing  DriftStatus = "missing"
	DriftClean    DriftStatus = "clean"
	DriftUnscoped DriftStatus = "unscoped"
	Drifting      DriftStatus = "drift"
	DriftUnknown  DriftStatus = "unknown"
	DriftAligned  DriftStatus = "aligned"
)

// RemedyKind is a way to mend drift.
type RemedyKind string

const (
	Handoff     RemedyKind = "handoff"
	ExpandClaim RemedyKind = "expand-claim"
	SplitClaim  RemedyKind = "split-claim"
)

// Remedy is one step. Agent and Scope say whose claim the files are in, or will be.
type Remedy struct {
	Action RemedyKind `json:"action"`
	Agent  string     `json:"agent"`
	Scope  string     `json:"scope"`
	Files  []string   `json:"files"`
}

// Drift is a session's changes, committed or not, and what to do about them.
type Drift struct {
	Session
	Status   DriftStatus `json:"status"`
	Changed  []string    `json:"changed"`
	Outside  []string    `json:"outside"`
	Advice   string      `json:"advice"`
	Remedies []Remedy    `json:"actions"`
}

// DriftQuery selects sessions.
type DriftQuery struct {
	Query
	Shell Shell `json:"shell"`
	// MaxAge lets an earlier look at a worktree's files stand, for a view that asks after each event.
	MaxAge Duration `json:"max_age,omitempty"`
}

// Remediation applies a session's remedies, or only those of one Action.
type Remediation struct {
	Agent         string     `json:"agent"`
	Scope         string     `json:"scope"`
	Action        RemedyKind `json:"action"`
	CreateSession bool       `json:"create_session"`
	DryRun        bool       `json:"dry_run"`
	Shell         Shell      `json:"shell"`
}
