package cli

import (
	"os"
	"time"

	"bcode/messages"
	"bcode/ui/render"
)

// actingAgent is the agent that a command is for. In a run, that is the running one by default.
type actingAgent struct {
	Agent string `required:"" env:"BCODE_AGENT" placeholder:"NAME" help:"The agent."`
	Repo  string `placeholder:"DIR" help:"The repository. The default is the one you are in."`
}

type claimCmd struct {
	actingAgent
	Scope   string `required:"" placeholder:"NAME" help:"A name for the work. Claiming it again adds files."`
	Summary string `placeholder:"TEXT" help:"What the agent is doing."`
	fileList
	For   messages.Duration `placeholder:"TIME" help:"Hold it for this long, whether or not the agent is heard from."`
	Force bool              `help:"Take what conflicts from its holders, and tell them."`
}

// until returns zero for no length of time.
func until(d messages.Duration) time.Time {
	if d == 0 {
		return time.Time{}
	}
	return time.Now().Add(d.Std())
}

func (c claimCmd) Run(s *session) error {
	claim := messages.Claim{
		ID: messages.NewID("claim"), Agent: c.Agent, Scope: c.Scope, Summary: c.Summary, Files: c.all(), ExpiresAt: until(c.For),
		ByBridge: os.Getenv(messages.RequestVariable) != "" && messages.Fold(c.Agent) == os.Getenv(messages.AgentVariable),
	}
	return call(s, messages.MakeClaim, messages.NewClaim{Claim: claim, Place: place(c.Repo), Force: c.Force}, func(made messages.Claim) string {
		for _, warning := range made.Warnings {
			s.notef("warning: %s", warning)
		}
		return one(render.Claims)(made)
	})
}

type claimsCmd struct {
	List  claimsListCmd `cmd:"" default:"withargs" help:"List open claims. See also 'claims guard install'."`
	Guard guardCmd      `cmd:"" help:"Refuse commits that change another agent's files."`
}

// historyFlags select open records, or all.
type historyFlags struct {
	queryFlags
	All bool `help:"Include the finished ones."`
}

func (f historyFlags) query() messages.Query {
	query := f.queryFlags.query()
	query.All = f.All
	return query
}

type claimsListCmd struct{ historyFlags }

func (c claimsListCmd) Run(s *session) error {
	return list(s, messages.ListClaims, c.query(), func(claims []messages.Claim) string {
		if len(claims) == int(c.Limit) {
			s.notef("These are the newest %d; --limit 0 shows all.", c.Limit)
		}
		return render.Claims(claims)
	}, "No claims.")
}

type releaseCmd struct {
	actingAgent
	Scope string `placeholder:"NAME" help:"The claim to end. The default is all of the agent's in this repository."`
	Note  string `placeholder:"TEXT" help:"A closing note."`
}

func (c releaseCmd) Run(s *session) error { return c.run(s, messages.ClaimReleased) }

func (c releaseCmd) run(s *session, state messages.ClaimState) error {
	release := messages.Release{Agent: c.Agent, Scope: c.Scope, State: state, Note: c.Note, Place: place(c.Repo)}
	return list(s, messages.ReleaseClaims, release, render.Claims, "No open claim matches.")
}

type resolveCmd struct {
	Release releaseCmd `embed:""`
	Status  string     `required:"" enum:"completed,blocked,abandoned" help:"completed, blocked or abandoned."`
}

func (c resolveCmd) Run(s *session) error { return c.Release.run(s, messages.ClaimState(c.Status)) }
