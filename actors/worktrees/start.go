package worktrees

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"bcode/actors/kit/git"
	"bcode/messages"
	"bcode/store"
)

// sessionsSearched is how far back an earlier session of the same scope is looked for.
const sessionsSearched = 1000

// Slug keeps the letters and digits of text, in lower case, for a branch or a folder.
func Slug(text string) string {
	const longest = 40
	runes := []rune(strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "-"))
	return cmp.Or(strings.TrimSuffix(string(runes[:min(len(runes), longest)]), "-"), "session")
}

func (w *Worktrees) start(ctx context.Context, g git.Git, wish messages.NewSession) (messages.Session, error) {
	session := wish.Session
	session.Repo = git.Main(wish.Shell.Repo)
	earlier, err := w.latest(session)
	switch {
	case err != nil:
		return session, err
	case earlier.State == messages.SessionActive && earlier.ID == session.ID:
		return earlier, nil
	case earlier.State == messages.SessionActive:
		return session, fmt.Errorf("cannot start it: %s already has the session %q, in %s", earlier.Agent, earlier.Scope, earlier.Path)
	case earlier.State == messages.SessionStarting:
		// A crash cut it short. It is made again, keeping whatever has been put there since.
		if session = earlier; isWorktreeOf(session) && git.HasIndex(session.Path) {
			if session.SavedRef, err = w.saveWork(ctx, g, session); err != nil {
				return session, err
			}
		}
		if err := discard(ctx, g, session); err != nil {
			return session, err
		}
	default:
		if session, err = plan(ctx, g, wish.Shell.Repo, session, earlier); err != nil {
			return session, err
		}
	}

	if !exists(session.Path) {
		session.State = messages.SessionStarting
		if err := w.save(session); err != nil {
			return session, err
		}
		if err := checkOut(ctx, g, session); err != nil {
			undo := store.Batch{}
			undo.DropSession(session)
			return session, errors.Join(fmt.Errorf("cannot make the worktree: %w", err), discard(context.WithoutCancel(ctx), g, session), w.Store.Commit(undo))
		}
	}
	session.State = messages.SessionActive
	return session, w.save(session)
}

// latest returns the agent's last session of the same scope and repository, or the zero value.
func (w *Worktrees) latest(like messages.Session) (messages.Session, error) {
	for _, query := range []messages.Query{{Agent: like.Agent}, {Agent: like.Agent, All: true, Limit: sessionsSearched}} {
		sessions, err := w.Store.Sessions(query)
		if err != nil {
			return messages.Session{}, err
		}
		for _, session := range slices.Backward(sessions) {
			if session.Repo == like.Repo && strings.EqualFold(session.Scope, like.Scope) {
				return session, nil
			}
		}
	}
	return messages.Session{}, nil
}

// plan chooses the base, the branch and the folder. A scope that is started again
// goes on from its old branch, unless the user names another start.
func plan(ctx context.Context, g git.Git, checkout string, session, earlier messages.Session) (_ messages.Session, err error) {
	session.CreatedAt = time.Now()
	session.Number = session.CreatedAt.UnixMicro()
	hasBranch := func(name string) bool { return g.Commit(ctx, checkout, "refs/heads/"+name) != "" }
	resumes := earlier.ID != "" && session.BaseRef == "" && cmp.Or(session.Branch, earlier.Branch) == earlier.Branch && hasBranch(earlier.Branch)
	if resumes {
		session.Branch, session.BaseRef, session.BaseCommit = earlier.Branch, earlier.BaseRef, earlier.BaseCommit
		if session.Path == "" && (isWorktreeOf(earlier) || !exists(earlier.Path)) {
			session.Path = earlier.Path
			return session, nil
		}
	} else if session.BaseRef, session.BaseCommit, err = base(ctx, g, checkout, session.BaseRef); err != nil {
		return session, err
	}

	switch {
	case session.Path != "" && exists(session.Path):
		return session, fmt.Errorf("cannot put the worktree at %s: something is there already", session.Path)
	case session.Branch != "" && !resumes && hasBranch(session.Branch):
		return session, fmt.Errorf("cannot make the branch %s: it exists already", session.Branch)
	case strings.HasPrefix(session.Branch, "-"):
		return session, fmt.Errorf("cannot use %q as a branch's name", session.Branch)
	}
	for n := 1; ; n++ {
		name := Slug(session.Scope)
		if n > 1 {
			name = fmt.Sprint(name, "-", n)
		}
		branch := cmp.Or(session.Branch, "bcode/"+Slug(session.Agent)+"/"+name)
		path := cmp.Or(session.Path, filepath.Join(session.Repo, ".worktrees", Slug(session.Agent)+"-"+name))
		if !exists(path) && (session.Branch != "" || !hasBranch(branch)) {
			session.Branch, session.Path = branch, path
			return session, ctx.Err()
		}
	}
}

// base returns a name that means the same from any worktree, and its commit.
func base(ctx context.Context, g git.Git, checkout, named string) (ref, commit string, err error) {
	if commit = g.Commit(ctx, checkout, cmp.Or(named, "HEAD")); commit == "" {
		if _, err := g.Run(ctx, checkout, "rev-parse", "--git-dir"); err != nil {
			return "", "", err
		}
		return "", "", fmt.Errorf("cannot start from %s: there is no such commit in %s", cmp.Or(named, "HEAD"), checkout)
	}
	out, _ := g.Run(ctx, checkout, "rev-parse", "--abbrev-ref", "--verify", "--end-of-options", cmp.Or(named, "HEAD")) // a commit with no name has none
	if ref = strings.TrimSpace(out); ref == "" || ref == "HEAD" {
		ref = commit
	}
	return ref, commit, nil
}

func checkOut(ctx context.Context, g git.Git, session messages.Session) error {
	if err := git.Exclude(session.Repo, session.Path); err != nil {
		return err
	}
	return g.AddWorktree(ctx, session.Repo, session.Path, session.Branch, session.BaseCommit, false)
}

// discard removes a worktree whose content is saved, or was never anyone's.
func discard(ctx context.Context, g git.Git, session messages.Session) error {
	err := g.RemoveWorktree(ctx, session.Repo, session.Path)
	_ = os.Remove(filepath.Join(session.Repo, ".worktrees")) // if it is empty
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isWorktreeOf is false for a folder in which git would reach another checkout.
func isWorktreeOf(session messages.Session) bool {
	return git.CheckWorktree(session.Path, session.Repo) == nil
}
