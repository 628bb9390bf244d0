package daemon

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"bcode/actors/kit/git"
	"bcode/actors/kit/pathset"
	"bcode/messages"
	"bcode/supervisors/mailbox"
)

func askWorktrees[In any](ctx context.Context, d *daemon, method func(messages.WorktreesInbox, In) (<-chan messages.SessionResult, error), in In) ([]messages.Session, error) {
	results, err := mailbox.Ask(ctx, d.worktreesInbox, method, in)
	if err != nil {
		return nil, err
	}
	select {
	case result := <-results:
		return result.Sessions, result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (d *daemon) startSession(ctx context.Context, wish messages.NewSession) (_ messages.Session, err error) {
	wish.Agent, wish.Scope = messages.Fold(wish.Agent), strings.TrimSpace(wish.Scope)
	wish.Shell.Repo, err = d.repoFor(wish.Agent, wish.Shell.Place)
	if err = cmp.Or(messages.CheckLabel("agent", wish.Agent), messages.CheckLabel("scope", wish.Scope), err); err != nil {
		return wish.Session, err
	}
	if wish.Path != "" {
		wish.Path = pathset.Resolve(wish.Path)
	}
	started, err := askWorktrees(ctx, d, messages.WorktreesInbox.Start, wish)
	if err != nil {
		return wish.Session, err
	}
	return started[0], nil
}

func (d *daemon) endSessions(ctx context.Context, end messages.SessionEnd) (_ []messages.Session, err error) {
	end.Agent, end.Scope = messages.Fold(end.Agent), strings.TrimSpace(end.Scope)
	end.Shell.Repo, err = narrowTo(end.Shell.Place)
	if err = cmp.Or(messages.CheckLabel("agent", end.Agent), err); err != nil {
		return nil, err
	}
	return askWorktrees(ctx, d, messages.WorktreesInbox.End, end)
}

// requestIn names an open request that is to run in a folder, or returns "".
func (d *daemon) requestIn(path string) string {
	if open := d.board.Open(func(r messages.Request) bool { return r.Repo == path && r.State.Queued() }); len(open) > 0 {
		return open[0].ID
	}
	return ""
}

// sessionFor finds an agent's active session. The caller's repository decides between two of one scope.
func (d *daemon) sessionFor(agent, scope string, place messages.Place) (messages.Session, error) {
	repo, repoErr := narrowTo(place)
	sessions, err := d.store.Sessions(messages.Query{Agent: agent})
	if err := cmp.Or(repoErr, err); err != nil {
		return messages.Session{}, err
	}
	sessions = slices.DeleteFunc(sessions, func(s messages.Session) bool {
		return s.State != messages.SessionActive || !strings.EqualFold(s.Scope, strings.TrimSpace(scope))
	})
	if i := slices.IndexFunc(sessions, func(s messages.Session) bool { return s.Repo == repo }); i >= 0 {
		return sessions[i], nil
	}
	switch {
	case len(sessions) == 1 && place.Repo == "":
		return sessions[0], nil
	case len(sessions) > 1:
		return messages.Session{}, fmt.Errorf("%s has a session %q in several repositories: name one with --repo", agent, scope)
	}
	return messages.Session{}, messages.Errorf(messages.NotFound, "%s has no active session %q: start it with `bcode session start --agent %[1]s --scope %[2]q`", agent, scope)
}

func (d *daemon) inspect(ctx context.Context, session messages.Session, env messages.Env, maxAge messages.Duration) (messages.Drift, error) {
	return d.inspector.Inspect(ctx, git.Git{Runner: d.runner, Env: env}, session, maxAge.Std(), d.board.Claims(messages.Query{}), func(files []string) string {
		return d.board.Route(messages.Message{Summary: session.Scope, Files: files}).Agent
	})
}

func (d *daemon) drift(ctx context.Context, query messages.DriftQuery) ([]messages.Drift, error) {
	sessions, err := d.store.Sessions(query.Query)
	drifts := make([]messages.Drift, len(sessions))
	var inspections errgroup.Group
	inspections.SetLimit(runtime.NumCPU())
	for i, session := range sessions {
		inspections.Go(func() (err error) {
			// One broken worktree must not hide the others.
			if drifts[i], err = d.inspect(ctx, session, query.Shell.Env, query.MaxAge); err != nil {
				drifts[i].Status, drifts[i].Advice = messages.DriftUnknown, "git cannot read it: "+err.Error()
			}
			return ctx.Err()
		})
	}
	return drifts, cmp.Or(err, inspections.Wait())
}

// remediate returns the drift as it was, with only the remedies that were chosen.
func (d *daemon) remediate(ctx context.Context, wish messages.Remediation) (messages.Drift, error) {
	session, err := d.sessionFor(messages.Fold(wish.Agent), wish.Scope, wish.Shell.Place)
	if err != nil {
		return messages.Drift{}, err
	}
	drift, err := d.inspect(ctx, session, wish.Shell.Env, 0)
	if err != nil {
		return drift, err
	}
	if wish.Action != "" {
		if drift.Remedies = slices.DeleteFunc(drift.Remedies, func(r messages.Remedy) bool { return r.Action != wish.Action }); len(drift.Remedies) == 0 {
			return drift, fmt.Errorf("cannot %s: that is not what the session needs (it is %s); `bcode suggest` shows what it does", wish.Action, drift.Status)
		}
	}
	for _, remedy := range drift.Remedies {
		if err == nil && !wish.DryRun {
			err = d.applyRemedy(ctx, session, remedy, wish)
		}
	}
	return drift, err
}

func (d *daemon) applyRemedy(ctx context.Context, session messages.Session, remedy messages.Remedy, wish messages.Remediation) error {
	place := messages.Place{Repo: session.Path}
	tell := func(task, format string) error {
		// The id comes from the content, so that saying it again sends nothing.
		id := fmt.Sprintf("msg-%.7x", sha256.Sum256(fmt.Append(nil, session.ID, remedy)))
		_, err := askBoard(d, messages.BoardInbox.Post)(ctx, messages.Draft{Message: messages.Message{
			ID: id, From: session.Agent, To: remedy.Agent, Role: messages.RoleHandoff, Task: task, Files: remedy.Files,
			Summary: fmt.Sprintf(format, session.Agent, session.Scope, remedy.Scope),
			Details: fmt.Sprintf("The changes are in %s, on the branch %s.", session.Path, session.Branch),
		}})
		return err
	}
	if remedy.Action == messages.Handoff {
		return tell("drift remediation", "%s's session %q changes files of your claim %q")
	}
	claim := messages.Claim{ID: messages.NewID("claim"), Agent: remedy.Agent, Scope: remedy.Scope, Files: remedy.Files}
	if remedy.Action == messages.SplitClaim {
		claim.Summary = "Split from " + session.Scope
	}
	_, err := d.claim(ctx, messages.NewClaim{Claim: claim, Place: place})
	switch {
	case err != nil || remedy.Action == messages.ExpandClaim:
	case remedy.Agent != session.Agent:
		err = tell("split remediation", "Files from %s's session %q are now in your claim %q")
	case wish.CreateSession:
		split := messages.Session{ID: messages.NewID("session"), Agent: remedy.Agent, Scope: remedy.Scope, BaseRef: session.BaseRef}
		_, err = d.startSession(ctx, messages.NewSession{Session: split, Shell: messages.Shell{Place: place, Env: wish.Shell.Env}})
	}
	return err
}
