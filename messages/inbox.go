package messages

// BoardInbox is what the board can be asked.
type BoardInbox interface {
	// Post takes a draft whose recipient is known and whose Place.Repo is a checkout's top.
	Post(Draft) (Receipt, error)
	// Take marks the agent's oldest queued request as running. It returns nil if there is none.
	Take(agent string) (*Job, error)
	Settle(Settlement) (Request, error)
	Cancel(id string) (Request, error)
	Retry(Retry) (Request, error)
	Sweep(Sweep) ([]SweepStep, error)

	// Claim takes a claim whose repository and files are in their stored form.
	Claim(NewClaim) (Claim, error)
	Release(Release) ([]Claim, error)
	// Renew says that an agent is still there, which keeps its claims.
	Renew(agent string) (struct{}, error)

	SetOverride(Override) (Override, error)
	// Reload reads the store again, after an import.
	Reload(struct{}) (struct{}, error)
	// PruneMessages takes one step, and returns where the next starts, or "".
	PruneMessages(Pruning) (string, error)
	// Tick does what has come due.
	Tick()
}

// BridgeInbox is what a bridge can be told.
type BridgeInbox interface {
	// Wake says that the board has work.
	Wake()
	// Abandon ends the run of this request, if it is the one in progress.
	Abandon(id string)
}

// WorktreesInbox is what the worktrees actor can be asked. git takes its time, so
// each answer is a channel that gets one result.
type WorktreesInbox interface {
	// Start takes a session whose Shell.Repo is a checkout's top.
	Start(NewSession) (<-chan SessionResult, error)
	End(SessionEnd) (<-chan SessionResult, error)
}

// SessionResult is the sessions that were started or ended.
type SessionResult struct {
	Sessions []Session
	Err      error
}
