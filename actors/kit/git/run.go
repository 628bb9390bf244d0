package git

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"bcode/messages"
	"bcode/supervisors/proc"
)

// Unhooked returns env for a git, ours or an agent's, that runs none of a
// repository's hooks and is not aimed at the repository of whoever ran bcode.
func Unhooked(env messages.Env) messages.Env {
	env = Unaimed(env).With("GIT_OPTIONAL_LOCKS", "0")
	return configured(configured(env, "core.hooksPath", os.DevNull), "core.fsmonitor", "false")
}

func configured(env messages.Env, key, value string) messages.Env {
	count, _ := strconv.Atoi(env.Get("GIT_CONFIG_COUNT"))
	n := strconv.Itoa(count)
	return env.With("GIT_CONFIG_KEY_"+n, key).With("GIT_CONFIG_VALUE_"+n, value).With("GIT_CONFIG_COUNT", strconv.Itoa(count+1))
}

// Unaimed drops the variables that would send git to another repository than its folder's.
func Unaimed(env messages.Env) messages.Env {
	return env.Without("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")
}

// Git runs the git program found on Env's PATH.
type Git struct {
	Runner *proc.Runner
	Env    messages.Env
	// Index and Objects, if set, are used in place of the repository's own.
	Index, Objects string
	// Own, if set, is a git folder of bcode's making, used with no settings from elsewhere.
	Own string
}

// contentless are the commands that read no file of a worktree, and so can reach no filter.
var contentless = []string{
	"--version", "cat-file", "clone", "commit-tree", "config", "diff-tree", "for-each-ref", "ls-tree", "merge-base", "rev-list", "rev-parse", "symbolic-ref", "update-ref", "var",
}

// Run returns what git printed.
func (g Git) Run(ctx context.Context, dir string, args ...string) (string, error) {
	return g.Feed(ctx, dir, "", args...)
}

// Feed is Run with input.
func (g Git) Feed(ctx context.Context, dir, input string, args ...string) (string, error) {
	// A partial clone would fetch what it lacks through the repository's remote helper.
	env := Unhooked(g.Env).With("GIT_NO_LAZY_FETCH", "1")
	if g.Own != "" {
		env = env.With("GIT_DIR", g.Own).With("GIT_WORK_TREE", dir).With("GIT_CONFIG_GLOBAL", os.DevNull).With("GIT_CONFIG_NOSYSTEM", "1")
	} else if !slices.Contains(contentless, args[0]) {
		env = g.withoutDrivers(ctx, dir, env)
	}
	if g.Index != "" {
		env = env.With("GIT_INDEX_FILE", g.Index)
	}
	if g.Objects != "" {
		env = env.With("GIT_OBJECT_DIRECTORY", g.Objects)
	}
	spec, err := proc.Command(append([]string{"git"}, args...), dir, env)
	if err != nil {
		return "", err
	}
	out, err := g.output(ctx, spec, input)
	if err != nil {
		return out, fmt.Errorf("git %s: %w", args[0], err)
	}
	return out, nil
}

// withoutDrivers switches off each filter and merge driver that .gitattributes could name.
func (g Git) withoutDrivers(ctx context.Context, dir string, env messages.Env) messages.Env {
	// It fails if there is none. Any other cause fails the command that follows.
	keys, _ := g.List(ctx, dir, "config", "-z", "--name-only", "--get-regexp", `^(filter\..*\.(clean|smudge|process|required)|merge\..*\.driver)$`)
	for _, key := range keys {
		value := ""
		if strings.HasPrefix(key, "merge.") {
			value = "git merge-file %A %O %B"
		}
		env = configured(env, key, value)
	}
	return configured(env, "submodule.recurse", "false")
}

// Line is Run for a command that prints one line.
func (g Git) Line(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := g.Run(ctx, dir, args...)
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(out), nil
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
	id, _ := g.Line(ctx, dir, "rev-parse", "--quiet", "--verify", "--end-of-options", ref+"^{commit}")
	return id
}

// IsAncestor is also true of a commit and itself.
func (g Git) IsAncestor(ctx context.Context, dir, older, newer string) bool {
	_, err := g.Run(ctx, dir, "merge-base", "--is-ancestor", older, newer)
	return err == nil
}
