package git

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bcode/supervisors/proc"
	"bcode/supervisors/wake"
)

// questions change nothing. Many callers take the failure of one as the answer no.
var questions = strings.Fields("cat-file check-attr check-ignore config diff-tree for-each-ref grep ls-files ls-tree merge-base rev-list rev-parse symbolic-ref var")

// Killed reports whether a signal ended git, which says nothing of the repository.
func Killed(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && !exit.Exited()
}

// output asks a question again if it is killed.
func (g Git) output(ctx context.Context, spec proc.Spec, input string) (string, error) {
	if input != "" {
		spec.Stdin = strings.NewReader(input)
	}
	if slices.Contains(questions, spec.Argv[1]) {
		return g.Runner.Output(ctx, spec)
	}
	return g.Runner.OutputOnce(ctx, spec)
}

// DeleteBranch does nothing if there is none. git takes locks on the whole repository for
// it, so a mark says when it began, and the next call removes those that it was killed with.
func (g Git) DeleteBranch(ctx context.Context, repo, branch string) error {
	const takes = 2 * time.Second
	worktreeList.Lock()
	defer worktreeList.Unlock()
	mark := filepath.Join(CommonDir(repo), "bcode-deleting")
	if began, err := os.Stat(mark); err == nil {
		// A lock of that time that is still there by then is not a living git's.
		if !wake.Sleep(ctx, min(time.Until(began.ModTime().Add(2*takes)), 2*takes)) {
			return context.Cause(ctx)
		}
		for _, name := range []string{"packed-refs.lock", "packed-refs.new", "config.lock"} {
			lock := filepath.Join(CommonDir(repo), name)
			if info, err := os.Stat(lock); err == nil && !info.ModTime().Before(began.ModTime()) && info.ModTime().Sub(began.ModTime()) < takes {
				_ = os.Remove(lock) // if it stays, git says so
			}
		}
	}
	Unlock(repo, "", branch)
	err := os.WriteFile(mark, nil, 0o600)
	if err == nil && g.Commit(ctx, repo, "refs/heads/"+branch) != "" {
		_, err = g.Run(ctx, repo, "branch", "--quiet", "-D", branch)
	}
	if Killed(err) || ctx.Err() != nil {
		return cmp.Or(err, context.Cause(ctx))
	}
	return cmp.Or(err, os.Remove(mark))
}
