package worktrees

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"bcode/actors/kit/git"
	"bcode/actors/kit/pathset"
	"bcode/messages"
)

// mostToAbsorb is how many stray files a claim takes in before they count as other work.
const mostToAbsorb = 2

// Inspector remembers its last look at each worktree. Its zero value is ready for use by several goroutines.
type Inspector struct {
	mu    sync.Mutex
	looks map[string]look
}

type look struct {
	at      time.Time
	changed []string
}

// Inspect compares a session's changes with the open claims. route picks the
// agent for files that are split off.
func (in *Inspector) Inspect(ctx context.Context, g git.Git, session messages.Session, maxAge time.Duration, claims []messages.Claim, route func(files []string) string) (messages.Drift, error) {
	drift := messages.Drift{Session: session, Changed: []string{}, Outside: []string{}, Remedies: []messages.Remedy{}}
	if !isWorktreeOf(session) {
		drift.Status = messages.DriftMissing
		if session.State != messages.SessionClosed {
			drift.Advice = fmt.Sprintf("its worktree is gone: run `bcode session end --agent %s --scope %s`, then start it again if need be", session.Agent, session.Scope)
		}
		return drift, nil
	}
	in.mu.Lock()
	last := in.looks[session.ID]
	in.mu.Unlock()
	if time.Since(last.at) >= maxAge {
		began := time.Now()
		changed, err := changedIn(ctx, g, session)
		if err != nil {
			return drift, err
		}
		last = look{began, changed}
		in.remember(session.ID, last)
	}
	drift.Changed = append(drift.Changed, last.changed...)
	return assess(drift, claims, route), nil
}

func (in *Inspector) remember(session string, latest look) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.looks == nil {
		in.looks = map[string]look{}
	}
	maps.DeleteFunc(in.looks, func(_ string, old look) bool { return time.Since(old.at) > time.Minute })
	in.looks[session] = latest
}

func changedIn(ctx context.Context, g git.Git, session messages.Session) ([]string, error) {
	// From where the branch left its base, so that merging the base in is no change.
	since := cmp.Or(g.Commit(ctx, session.Path, session.BaseRef), session.BaseCommit, "HEAD")
	fork, _ := g.Run(ctx, session.Path, "merge-base", since, "HEAD") // histories that never met have none
	tracked, trackedErr := g.List(ctx, session.Path, "diff", "--name-only", "-z", "--no-renames", "--ignore-submodules=dirty", cmp.Or(strings.TrimSpace(fork), since), "--")
	untracked, untrackedErr := g.List(ctx, session.Path, "ls-files", "-z", "--others", "--exclude-standard")
	return slices.Compact(slices.Sorted(slices.Values(append(tracked, untracked...)))), cmp.Or(trackedErr, untrackedErr)
}

func assess(drift messages.Drift, claims []messages.Claim, route func([]string) string) messages.Drift {
	scope := cmp.Or(drift.ClaimScope, drift.Scope)
	claims = slices.DeleteFunc(slices.Clone(claims), func(c messages.Claim) bool { return !c.In(drift.Repo) })
	own := slices.IndexFunc(claims, func(c messages.Claim) bool {
		return c.Agent == drift.Agent && strings.EqualFold(c.Scope, scope) && len(c.Files) > 0
	})
	switch {
	case len(drift.Changed) == 0:
		drift.Status = messages.DriftClean
		return drift
	case own < 0:
		drift.Status = messages.DriftUnscoped
		drift.Advice = fmt.Sprintf("no open claim lists its files: run `bcode claim --agent %s --scope %s --summary … --files …`", drift.Agent, scope)
		return drift
	}

	var unclaimed []string
	for _, file := range drift.Changed {
		holder := slices.IndexFunc(claims, func(c messages.Claim) bool { return pathset.Covers(c.Files, file) })
		if pathset.Covers(claims[own].Files, file) || (holder >= 0 && claims[holder].Agent == drift.Agent) {
			continue
		}
		drift.Outside = append(drift.Outside, file)
		if holder < 0 {
			unclaimed = append(unclaimed, file)
			continue
		}
		i := slices.IndexFunc(drift.Remedies, func(r messages.Remedy) bool { return r.Agent == claims[holder].Agent })
		if i < 0 {
			i, drift.Remedies = len(drift.Remedies), append(drift.Remedies, messages.Remedy{Action: messages.Handoff, Agent: claims[holder].Agent, Scope: claims[holder].Scope})
		}
		drift.Remedies[i].Files = append(drift.Remedies[i].Files, file)
	}
	switch {
	case len(drift.Outside) == 0:
		drift.Status = messages.DriftAligned
		return drift
	case len(unclaimed) == 0:
	case len(unclaimed) <= mostToAbsorb && sameKinds(unclaimed, claims[own].Files):
		drift.Remedies = append(drift.Remedies, messages.Remedy{Action: messages.ExpandClaim, Agent: drift.Agent, Scope: scope, Files: unclaimed})
	default:
		drift.Remedies = append(drift.Remedies, messages.Remedy{
			Action: messages.SplitClaim, Agent: cmp.Or(route(unclaimed), drift.Agent), Files: unclaimed,
			Scope: scope + "-" + Slug(strings.Join(unclaimed[:min(2, len(unclaimed))], " ")),
		})
	}
	drift.Status = messages.Drifting
	drift.Advice = fmt.Sprintf("run `bcode remediate --agent %s --scope %s`", drift.Agent, drift.Scope)
	return drift
}

// sameKinds reports whether the claim has each file's extension, or names no extension at all.
func sameKinds(files, claimed []string) bool {
	var kinds []string
	for _, entry := range claimed {
		if kind := path.Ext(entry); kind != "" {
			kinds = append(kinds, kind)
		}
	}
	return len(kinds) == 0 || !slices.ContainsFunc(files, func(file string) bool { return !slices.Contains(kinds, path.Ext(file)) })
}
