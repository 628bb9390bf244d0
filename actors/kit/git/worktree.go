package git

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// worktreeList is held while the list of worktrees changes: git does not guard it against two writers.
var worktreeList sync.Mutex

// AddWorktree checks branch out at path. If there is no such branch, it starts one at base.
// With whole, it does not take over the settings of a sparse checkout.
func (g Git) AddWorktree(ctx context.Context, repo, path, branch, base string, whole bool) error {
	args := []string{"worktree", "add", "--quiet", "--no-checkout", "-b", branch, "--", path, base}
	if g.Commit(ctx, repo, "refs/heads/"+branch) != "" {
		args = []string{"worktree", "add", "--quiet", "--no-checkout", "--", path, branch}
	}
	worktreeList.Lock()
	_, err := g.Run(ctx, repo, args...)
	worktreeList.Unlock()
	if whole && err == nil {
		err = cmp.Or(os.RemoveAll(filepath.Join(gitDir(path), "config.worktree")), os.RemoveAll(filepath.Join(gitDir(path), "info/sparse-checkout")))
	}
	if err == nil {
		err = g.Reset(ctx, path, "HEAD")
	}
	return err
}

// Reset gives dir's index and files those of a tree, and writes them on every core.
func (g Git) Reset(ctx context.Context, dir, tree string) error {
	g.Env = configured(g.Env, "checkout.workers", "0")
	_, err := g.Run(ctx, dir, "read-tree", "--reset", "-u", tree)
	return err
}

// RemoveWorktree deletes whatever is at path.
func (g Git) RemoveWorktree(ctx context.Context, repo, path string) error {
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	worktreeList.Lock()
	defer worktreeList.Unlock()
	// With the folder gone this only drops git's note of it, and fails if there is none.
	_, _ = g.Run(ctx, repo, "worktree", "remove", "--force", "--force", "--", path)
	return nil
}

// Unlock removes the locks that a killed git has left on a branch and its worktree, which no other git may be using.
func Unlock(repo, worktree, branch string) {
	// Mostly there are none.
	_ = os.Remove(filepath.Join(CommonDir(repo), "refs/heads", branch+".lock"))
	if CheckWorktree(worktree, repo) == nil {
		_ = os.Remove(filepath.Join(gitDir(worktree), "index.lock"))
		_ = os.Remove(filepath.Join(gitDir(worktree), "HEAD.lock"))
	}
}

// NestedRepository finds a repository or worktree below dir, also one that git ignores.
func NestedRepository(dir string) (found string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, _ error) error {
		if nested, ok := strings.CutSuffix(name, "/.git"); ok {
			found = nested
			return fs.SkipAll
		}
		return nil
	})
	return found
}
