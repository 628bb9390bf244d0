package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func tampered(worktree, how string) error {
	return fmt.Errorf("the worktree %s has been tampered with: %s", worktree, how)
}

// CheckWorktree refuses a worktree in which git would reach another repository than main's.
func CheckWorktree(worktree, main string) error {
	pointer, err := os.Lstat(filepath.Join(worktree, ".git"))
	admin, _ := filepath.EvalSymlinks(gitDir(worktree))
	common, _ := filepath.EvalSymlinks(CommonDir(worktree))
	expected, _ := filepath.EvalSymlinks(CommonDir(main))
	back, _ := filepath.EvalSymlinks(filepath.Dir(follow(filepath.Join(admin, "gitdir"), "", "/")))
	resolved, _ := filepath.EvalSymlinks(worktree)
	switch {
	case err != nil || !pointer.Mode().IsRegular():
		return tampered(worktree, "its .git is not the file that git made")
	case common == "" || (common != expected && common != main):
		return tampered(worktree, "it points at another repository")
	case filepath.Dir(admin) != filepath.Join(common, "worktrees") || back != resolved:
		return tampered(worktree, "its .git points at a folder that is not its own")
	}
	return nil
}

// CheckBranch is CheckWorktree for one that must also have branch checked out, and no settings of its own.
func (g Git) CheckBranch(ctx context.Context, worktree, main, branch string) error {
	if err := CheckWorktree(worktree, main); err != nil {
		return err
	} else if has(worktree, "config.worktree") {
		return tampered(worktree, "it has a config.worktree")
	}
	head, err := os.ReadFile(filepath.Join(gitDir(worktree), "HEAD"))
	ref := strings.TrimPrefix(strings.TrimSpace(string(head)), "ref: ")
	if usesReftable(worktree) {
		ref, err = g.Line(ctx, worktree, "rev-parse", "--symbolic-full-name", "HEAD")
	}
	if err == nil && ref != "refs/heads/"+branch {
		return tampered(worktree, "it is no longer on the branch "+branch)
	}
	return err
}

// Unfinished names the merge, rebase or the like that the checkout is in the middle of, or returns "".
func (g Git) Unfinished(ctx context.Context, root string) string {
	for _, sign := range [][2]string{{"MERGE_HEAD", "merge"}, {"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}} {
		if has(root, sign[0]) || (usesReftable(root) && strings.HasSuffix(sign[0], "_HEAD") && g.Commit(ctx, root, sign[0]) != "") {
			return sign[1]
		}
	}
	return ""
}

// usesReftable is true where refs, HEAD among them, are in a table that only git reads.
func usesReftable(root string) bool { return has(root, "reftable") }

func has(root, name string) bool {
	_, err := os.Lstat(filepath.Join(gitDir(root), name))
	return err == nil
}
