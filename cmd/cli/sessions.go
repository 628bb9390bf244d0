package cli

import (
	"cmp"
	"fmt"
	"strings"

	"bcode/messages"
	"bcode/messages/client"
	"bcode/ui/render"
)

type sessionCmd struct {
	Start sessionStartCmd `cmd:"" help:"Give an agent a worktree and a branch of its own."`
	Apply sessionApplyCmd `cmd:"" help:"Put a session's work through the gate, and bring it into the main checkout."`
	End   sessionEndCmd   `cmd:"" help:"Save a session's uncommitted work to a ref, and remove its worktree. The branch stays."`
}

type sessionStartCmd struct {
	actingAgent
	Scope      string `required:"" placeholder:"NAME" help:"A name for the work."`
	Branch     string `placeholder:"NAME" help:"The new branch. The default is bcode/AGENT/SCOPE."`
	BaseRef    string `placeholder:"REF" help:"Where it starts. The default is what is checked out."`
	Path       string `placeholder:"DIR" help:"The worktree. The default is .worktrees/AGENT-SCOPE."`
	ClaimScope string `placeholder:"NAME" help:"The claim that drift is measured against, if it is not --scope."`
	Note       string `placeholder:"TEXT" help:"A note."`
}

func (c sessionStartCmd) Run(s *session) error {
	started, err := client.Do(s.ctx, s.daemon(), messages.StartSession, messages.NewSession{Shell: shell(c.Repo), Session: messages.Session{
		ID: messages.NewID("session"), Agent: c.Agent, Scope: c.Scope, Branch: c.Branch, BaseRef: c.BaseRef, Path: absolute(c.Path), ClaimScope: c.ClaimScope, Note: c.Note,
	}})
	if err != nil {
		return err
	}
	return show(s, started, func() string { return one(render.Sessions)(started) })
}

type sessionEndCmd struct {
	actingAgent
	Scope        string `placeholder:"NAME" help:"The session to end. The default is all of the agent's in this repository."`
	KeepWorktree bool   `help:"Leave the worktree where it is."`
	Note         string `placeholder:"TEXT" help:"A closing note."`
}

func (c sessionEndCmd) Run(s *session) error {
	ended, err := client.Do(s.ctx, s.daemon(), messages.EndSessions, messages.SessionEnd{
		Agent: c.Agent, Scope: c.Scope, Note: c.Note, KeepWorktree: c.KeepWorktree, Token: messages.NewID("end"), Shell: shell(c.Repo),
	})
	if err != nil {
		return err
	}
	return showList(s, ended, render.Sessions, "No active session matches.")
}

const noSessions = "No sessions. Start one with `bcode session start --agent NAME --scope NAME`."

type sessionsCmd struct{ historyFlags }

func (c sessionsCmd) Run(s *session) error {
	return list(s, messages.ListSessions, c.query(), render.Sessions, noSessions)
}

// driftCmd is also suggest, which adds the advice.
type driftCmd struct{ historyFlags }

func (c driftCmd) Run(s *session) error {
	return list(s, messages.ListDrift, messages.DriftQuery{Query: c.query(), Shell: shell("")},
		func(drifts []messages.Drift) string { return render.Drifts(drifts, s.verb == "suggest") }, noSessions)
}

type remediateCmd struct {
	actingAgent
	Scope         string `required:"" placeholder:"NAME" help:"The session."`
	Action        string `enum:"auto,expand-claim,handoff,split-claim" default:"auto" help:"Only this kind of step: expand-claim, handoff or split-claim."`
	CreateSession bool   `help:"Start a session for a claim that is split off and stays with this agent."`
	DryRun        bool   `help:"Only show the steps."`
}

func (c remediateCmd) Run(s *session) error {
	wish := messages.Remediation{Agent: c.Agent, Scope: c.Scope, CreateSession: c.CreateSession, DryRun: c.DryRun, Shell: shell(c.Repo)}
	if c.Action != "auto" {
		wish.Action = messages.RemedyKind(c.Action)
	}
	return call(s, messages.Remediate, wish, func(drift messages.Drift) string {
		if len(drift.Remedies) == 0 {
			return fmt.Sprintf("The session is %s; %s.\n", drift.Status, cmp.Or(drift.Advice, "there is nothing to mend"))
		}
		var text strings.Builder
		for _, remedy := range drift.Remedies {
			text.WriteString(render.Remedy(remedy) + "\n")
		}
		return dryRunNote(c.DryRun) + text.String()
	})
}
