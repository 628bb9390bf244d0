package messages

import "time"

// MaxClaimFiles bounds the work of deciding one claim.
const MaxClaimFiles = 1000

// ClaimState is open, or how the claim ended.
type ClaimState string

const (
	ClaimOpen     ClaimState = "open"
	ClaimReleased ClaimState = "released"
	ClaimLapsed   ClaimState = "lapsed"
	ClaimTaken    ClaimState = "taken"
)

// Claim is an agent's hold on a scope and its files.
type Claim struct {
	ID      string `json:"id"`
	Agent   string `json:"agent"`
	Scope   string `json:"scope"`
	Summary string `json:"summary"`
	// Files are paths and globs from the top of a checkout. A folder ends in a slash.
	Files []string `json:"files"`
	// Repo is the same for all worktrees of a repository. If it is empty, the claim holds in any.
	Repo  string     `json:"repo"`
	State ClaimState `json:"state"`
	Note  string     `json:"note,omitempty"`
	// ByBridge is true if a bridge's run made the claim.
	ByBridge bool `json:"by_bridge,omitempty"`
	Imported bool `json:"imported,omitempty"`
	// Warnings name other agents' files that call into these. Only the answer to a claim has them.
	Warnings []string `json:"warnings,omitempty"`

	Number    int64     `json:"number"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	ClosedAt  time.Time `json:"closed_at,omitzero"`
}

// In reports whether the claim holds in a repository.
func (c Claim) In(repo string) bool { return c.Repo == repo || c.Repo == "" || repo == "" }

// NewClaim adds to the agent's open claim of that scope, if it has one.
type NewClaim struct {
	Claim
	Place Place `json:"place"`
	// Force takes what conflicts from its holders.
	Force bool `json:"force"`
}

// Release ends the agent's open claims in Scope, or all of them.
type Release struct {
	Agent string     `json:"agent"`
	Scope string     `json:"scope"`
	State ClaimState `json:"state"`
	Note  string     `json:"note"`
	Place Place      `json:"place"`
}

// Conflict is two open claims that overlap. Only an import can make one.
type Conflict struct {
	First  Claim  `json:"first"`
	Second Claim  `json:"second"`
	Over   string `json:"over"`
}

// Commit asks which of its files others have claimed. With no Agent, it is by the
// agent whose worktree it is in, else by the operator.
type Commit struct {
	Agent string   `json:"agent"`
	Dir   string   `json:"dir"`
	Files []string `json:"files"`
}

// Trespass is a file in another agent's claim.
type Trespass struct {
	File  string `json:"file"`
	Agent string `json:"agent"`
	Scope string `json:"scope"`
}
