package worktrees

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"bcode/actors/kit/git"
	"bcode/messages"
)

// endAll acts in Shell.Repo, or in every repository if that is empty.
func (w *Worktrees) endAll(ctx context.Context, g git.Git, end messages.SessionEnd) ([]messages.Session, error) {
	active, err := w.Store.Sessions(messages.Query{Agent: end.Agent})
	if err != nil {
		return nil, err
	}
	for _, session := range active {
		inRepo := end.Shell.Repo == "" || session.Repo == end.Shell.Repo || !exists(session.Repo)
		if inRepo && (end.Scope == "" || strings.EqualFold(session.Scope, end.Scope)) {
			if err := w.end(ctx, g, session, end); err != nil {
				return nil, fmt.Errorf("cannot end the session %q, whose worktree stays: %w", session.Scope, err)
			}
		}
	}
	// Read back, so that a call repeated after a crash still names the saved refs.
	recent, err := w.Store.Sessions(messages.Query{Agent: end.Agent, All: true, Limit: sessionsSearched})
	ended := []messages.Session{}
	for _, session := range recent {
		if session.EndedBy == end.Token {
			ended = append(ended, session)
		}
	}
	return ended, err
}

func (w *Worktrees) end(ctx context.Context, g git.Git, session messages.Session, end messages.SessionEnd) error {
	if request := w.InUse(session.Path); request != "" {
		return fmt.Errorf("%s is still to be answered there; wait, or run `bcode request cancel %[1]s`", request)
	}
	switch {
	case !exists(session.Path):
	case !isWorktreeOf(session):
		session.Kept = "it is no longer a worktree of " + session.Repo + ", so its files could not be saved"
	default:
		if nested := git.NestedRepository(session.Path); nested != "" {
			session.Kept = nested + " is a repository of its own, whose work a ref cannot hold"
		} else if end.KeepWorktree {
			session.Kept = "you asked for that"
		}
		ref, err := w.saveWork(ctx, g, session)
		if err != nil && session.Kept == "" {
			return err
		}
		session.SavedRef = cmp.Or(ref, session.SavedRef)
	}
	session.State, session.ClosedAt, session.CloseNote, session.EndedBy = messages.SessionClosed, time.Now(), end.Note, end.Token
	if err := w.save(session); err != nil || session.Kept != "" || !exists(session.Repo) {
		return err
	}
	return discard(ctx, g, session)
}

// saveWork puts what the session's branch lacks under a new ref, and returns that,
// or "" if there is nothing.
func (w *Worktrees) saveWork(ctx context.Context, g git.Git, session messages.Session) (ref string, err error) {
	run := func(args ...string) (out string) {
		if err == nil {
			out, err = g.Run(ctx, session.Path, args...)
		}
		return strings.TrimSpace(out)
	}
	commit := func(tree, message string, parents ...string) (id string) {
		if err == nil {
			id, err = g.CommitTree(ctx, session.Path, tree, message, parents...)
		}
		return id
	}
	head, headTree := run("rev-parse", "HEAD"), run("rev-parse", "HEAD^{tree}")
	// It fails in the middle of a merge, when the files themselves hold both sides.
	staged, _ := g.Run(ctx, session.Path, "write-tree")
	staged = strings.TrimSpace(staged)

	g.Index = filepath.Join(w.Scratch, session.ID+".index")
	defer os.Remove(g.Index)
	run("read-tree", cmp.Or(staged, head))
	tree, snapshotErr := g.Snapshot(ctx, session.Path, nil)
	err = cmp.Or(err, snapshotErr)

	saved, parents := head, []string{head}
	if staged != "" && staged != headTree && staged != tree {
		parents = append(parents, commit(staged, "Staged work of "+session.Scope, parents...))
	}
	if tree != headTree || len(parents) > 1 {
		saved = commit(tree, "Uncommitted work of "+session.Scope, parents...)
	}
	if err != nil || saved == g.Commit(ctx, session.Path, "refs/heads/"+session.Branch) {
		return "", err
	}
	ref = fmt.Sprintf("refs/bcode/saved/%s/%s/%s-%.7s", Slug(session.Agent), Slug(session.Scope), time.Now().Format("20060102-150405"), saved)
	if run("update-ref", ref, saved); err != nil {
		return "", err
	}
	return ref, nil
}
