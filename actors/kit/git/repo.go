// Package git finds repositories and runs the git program without running
// anything that a repository names.
package git

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Root returns the top of the checkout that holds dir, with links resolved. It
// reads the files itself, since starting git would double the time of a request.
func Root(dir string) (string, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", fmt.Errorf("cannot use %s as a repository: there is no such folder", dir)
	}
	for at := resolved; ; at = filepath.Dir(at) {
		if _, err := os.Stat(filepath.Join(gitDir(at), "HEAD")); err == nil {
			return at, nil
		}
		if at == filepath.Dir(at) {
			return "", fmt.Errorf("cannot use %s: it is not a git repository; run `git init` there, or name another", dir)
		}
	}
}

// Exists reports whether root is still the top of a checkout.
func Exists(root string) bool {
	found, err := Root(root)
	return err == nil && found == root
}

// CommonDir returns the .git folder that all worktrees of root's repository share.
func CommonDir(root string) string {
	own := gitDir(root)
	return follow(filepath.Join(own, "commondir"), "", own)
}

// Main returns the main checkout of root's repository, which names the repository
// for all its worktrees. Where there is none, it is the shared .git folder.
func Main(root string) string {
	shared := CommonDir(root)
	if resolved, err := filepath.EvalSymlinks(shared); err == nil {
		shared = resolved
	}
	if filepath.Base(shared) == ".git" {
		return filepath.Dir(shared)
	}
	// A submodule's folder is kept in its parent's, and names its checkout.
	settings, _ := os.ReadFile(filepath.Join(shared, "config"))
	for line := range strings.Lines(string(settings)) {
		if checkout, ok := strings.CutPrefix(strings.TrimSpace(line), "worktree = "); ok && !filepath.IsAbs(checkout) {
			return filepath.Join(shared, checkout)
		}
	}
	return shared
}

// HasIndex is false for a worktree that git did not finish checking out.
func HasIndex(root string) bool {
	_, err := os.Stat(IndexFile(root))
	return err == nil
}

// IndexFile is where git lists a checkout's tracked files.
func IndexFile(root string) string { return filepath.Join(gitDir(root), "index") }

func gitDir(root string) string {
	dotGit := filepath.Join(root, ".git")
	return follow(dotGit, "gitdir: ", dotGit)
}

// follow reads a file that holds a path. If there is none, it returns otherwise.
func follow(file, prefix, otherwise string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return otherwise
	}
	content, _ := os.ReadFile(file)
	target, ok := strings.CutPrefix(strings.TrimRight(string(content), "\r\n"), prefix)
	switch {
	case !ok || target == "":
		return otherwise
	case filepath.IsAbs(target):
		return target
	}
	return filepath.Join(filepath.Dir(file), target)
}

// CheckWorktree refuses a worktree in which git would reach another repository than
// main's, or read settings of the worktree's own. branch, if given, must be checked out.
func CheckWorktree(worktree, main, branch string) error {
	pointer, err := os.Lstat(filepath.Join(worktree, ".git"))
	admin, _ := filepath.EvalSymlinks(gitDir(worktree))
	common, _ := filepath.EvalSymlinks(CommonDir(worktree))
	expected, _ := filepath.EvalSymlinks(CommonDir(main))
	back, _ := filepath.EvalSymlinks(filepath.Dir(follow(filepath.Join(admin, "gitdir"), "", "/")))
	resolved, _ := filepath.EvalSymlinks(worktree)
	head, _ := os.ReadFile(filepath.Join(admin, "HEAD"))
	_, ownSettings := os.Lstat(filepath.Join(admin, "config.worktree"))

	var cause string
	switch {
	case err != nil || !pointer.Mode().IsRegular():
		cause = "its .git is not the file that git made"
	case common == "" || (common != expected && common != main):
		cause = "it points at another repository"
	case filepath.Dir(admin) != filepath.Join(common, "worktrees") || back != resolved:
		cause = "its .git points at a folder that is not its own"
	case branch != "" && ownSettings == nil:
		cause = "it has a config.worktree"
	case branch != "" && strings.TrimSpace(string(head)) != "ref: refs/heads/"+branch:
		cause = "it is no longer on the branch " + branch
	default:
		return nil
	}
	return fmt.Errorf("the worktree %s has been tampered with: %s", worktree, cause)
}

// Unfinished names the merge, rebase or the like that the checkout is in the middle of, or returns "".
func Unfinished(root string) string {
	for _, sign := range [][2]string{{"MERGE_HEAD", "merge"}, {"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}} {
		if _, err := os.Stat(filepath.Join(gitDir(root), sign[0])); err == nil {
			return sign[1]
		}
	}
	return ""
}

// IsShallow is true of a clone that has only the last commits.
func IsShallow(root string) bool {
	_, err := os.Stat(filepath.Join(CommonDir(root), "shallow"))
	return err == nil
}
