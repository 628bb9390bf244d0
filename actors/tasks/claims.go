package tasks

import (
	"context"
	"fmt"
	"slices"
	"time"

	"bcode/actors/kit/git"
	"bcode/actors/kit/pathset"
	"bcode/messages"
	"bcode/supervisors/mailbox"
	"bcode/supervisors/wake"
)

const (
	// claimTerm outlasts a night, in which a completed task waits to be applied.
	claimTerm      = 24 * time.Hour
	firstLookAfter = time.Second
	lookEvery      = 5 * time.Second
)

// claim takes the files that nobody else holds. A worktree keeps a task from spoiling
// another's work, so one that is held is only pointed out.
func (r *run) claim(ctx context.Context, repo messages.TaskRepo, files []string) {
	var free []string
	open, main := r.OpenClaims(), git.Main(repo.Path)
	for _, file := range files[:min(len(files), messages.MaxClaimFiles)] {
		holder := slices.IndexFunc(open, func(c messages.Claim) bool { return c.In(main) && pathset.Covers(c.Files, file) })
		if holder < 0 {
			free = append(free, file)
		} else if other := open[holder]; other.Agent != r.id && !r.pointedOut[other.ID] {
			r.pointedOut[other.ID] = true
			r.note(r.id, messages.ClaimNote, fmt.Sprintf("%s is changed here too, and %s holds it (%s): expect a conflict", file, other.Agent, other.Scope))
		}
	}
	if len(free) > 0 {
		claim := messages.Claim{ID: messages.NewID("claim"), Agent: r.id, Scope: r.id, Summary: r.summary, Files: free, Repo: main, ExpiresAt: time.Now().Add(claimTerm)}
		_, _ = mailbox.Ask(ctx, r.Board, messages.BoardInbox.Claim, messages.NewClaim{Claim: claim}) // the next look tries again
	}
}

// watchFiles claims what an agent changes while it works, until ctx ends.
func (r *run) watchFiles(ctx context.Context, task messages.Task) {
	layouts := map[string]layout{}
	for pause := firstLookAfter; wake.Sleep(ctx, pause); pause = lookEvery {
		for _, repo := range task.Repos {
			if r.git.CheckBranch(ctx, repo.Worktree, repo.Path, task.Branch) != nil {
				continue // the checkpoint reports it
			}
			l, known := layouts[repo.Name]
			if !known {
				l, _ = r.layout(ctx, repo)
				layouts[repo.Name] = l
				// git reads again, at each look, every file that is of the same second as its index. It fails if one has changed.
				_, _ = r.git.Run(ctx, repo.Worktree, "update-index", "-q", "--ignore-submodules", "--refresh")
			}
			present, gone, _ := r.git.Pending(ctx, repo.Worktree, func(name string) bool { return slices.Contains(l.secrets, name) }, neverPart()...)
			r.claim(ctx, repo, slices.Concat(present, gone))
		}
	}
}

// release leaves a claim that it cannot end to run out.
func (t *Tasks) release(ctx context.Context, id string) {
	_, _ = mailbox.Ask(ctx, t.Board, messages.BoardInbox.Release, messages.Release{Agent: id, State: messages.ClaimReleased})
}
