// Package git finds repositories and runs the git program without running
// anything that a repository names.
package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"bcode/messages"
	"bcode/supervisors/proc"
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
			return "", fmt.Errorf("cannot use %s: it is not a git repository; run `git init` there, or name one with --repo", dir)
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
	_, err := os.Stat(filepath.Join(gitDir(root), "index"))
	return err == nil
}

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

// Unhooked returns env for a git, ours or an agent's, that runs none of a
// repository's hooks and is not aimed at the repository of whoever ran bcode.
func Unhooked(env messages.Env) messages.Env {
	env = Unaimed(env).With("GIT_OPTIONAL_LOCKS", "0")
	count, _ := strconv.Atoi(env.Get("GIT_CONFIG_COUNT"))
	for _, setting := range [][2]string{{"core.hooksPath", os.DevNull}, {"core.fsmonitor", "false"}} {
		n := strconv.Itoa(count)
		env = env.With("GIT_CONFIG_KEY_"+n, setting[0]).With("GIT_CONFIG_VALUE_"+n, setting[1])
		count++
	}
	return env.With("GIT_CONFIG_COUNT", strconv.Itoa(count))
}

// Unaimed drops the variables that would send git to another repository than its folder's.
func Unaimed(env messages.Env) messages.Env {
	return env.Without("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")
}

// Git runs the git program found on Env's PATH.
type Git struct {
	Runner *proc.Runner
	Env    messages.Env
	// Index, if set, is used in place of the checkout's own.
	Index string
}

// Run returns what git printed.
func (g Git) Run(ctx context.Context, dir string, args ...string) (string, error) {
	spec, err := proc.Command(append([]string{"git"}, args...), dir, Unhooked(g.Env))
	if err != nil {
		return "", err
	}
	if g.Index != "" {
		spec.Env = spec.Env.With("GIT_INDEX_FILE", g.Index)
	}
	out, err := g.Runner.Output(ctx, spec)
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	return out, nil
}

// List is Run for a command that ends each name with a NUL.
func (g Git) List(ctx context.Context, dir string, args ...string) ([]string, error) {
	out, err := g.Run(ctx, dir, args...)
	return Names(out), err
}

// Names splits the output of a command that ends each name with a NUL.
func Names(out string) []string { return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }) }

// Commit returns the id of the commit that ref names, or "" if it names none.
func (g Git) Commit(ctx context.Context, dir, ref string) string {
	out, _ := g.Run(ctx, dir, "rev-parse", "--quiet", "--verify", "--end-of-options", ref+"^{commit}")
	return strings.TrimSpace(out)
}
