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
func HasIndex(root string) bool { return has(root, "index") }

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

// IsShallow is true of a clone that has only the last commits.
func IsShallow(root string) bool {
	_, err := os.Stat(filepath.Join(CommonDir(root), "shallow"))
	return err == nil
}
