package git

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"bcode/messages"
	"bcode/supervisors/proc"
)

// Git runs the git program found on Env's PATH.
type Git struct {
	Runner *proc.Runner
	Env    messages.Env
	// Index and Objects, if set, are used in place of the repository's own.
	Index, Objects string
	// Own, if set, is a git folder of bcode's making, used with no settings from elsewhere.
	Own string
}

// inert are the commands that, as bcode uses them, read no file of a worktree and move no ref, and so can reach no filter or hook.
var inert = []string{"--version", "cat-file", "commit-tree", "config", "diff-tree", "for-each-ref", "ls-tree", "merge-base", "rev-list", "rev-parse", "var"}

// Run returns what git printed.
func (g Git) Run(ctx context.Context, dir string, args ...string) (string, error) {
	return g.Feed(ctx, dir, "", args...)
}

// Feed is Run with input.
func (g Git) Feed(ctx context.Context, dir, input string, args ...string) (string, error) {
	// A partial clone would fetch what it lacks through the repository's remote helper. Only a newer git knows the first variable.
	env := Unhooked(g.Env).With("GIT_NO_LAZY_FETCH", "1").With("GIT_ALLOW_PROTOCOL", "none")
	if args[0] == "clone" {
		env = env.With("GIT_ALLOW_PROTOCOL", "file")
	}
	if g.Own != "" {
		env = env.With("GIT_DIR", g.Own).With("GIT_WORK_TREE", dir).With("GIT_CONFIG_GLOBAL", os.DevNull).With("GIT_CONFIG_NOSYSTEM", "1")
	} else if !slices.Contains(inert, args[0]) {
		env = configured(g.switchOff(ctx, dir, env, hookSettings+"|"+driverSettings), "submodule.recurse", "false")
	}
	if g.Index != "" {
		env = env.With("GIT_INDEX_FILE", g.Index)
	}
	if g.Objects != "" {
		env = env.With("GIT_OBJECT_DIRECTORY", g.Objects)
	}
	spec, err := proc.Command(append([]string{"git"}, args...), dir, env)
	if err == nil {
		err = g.checkVersion(ctx, spec.Path)
	}
	if err != nil {
		return "", err
	}
	out, err := g.output(ctx, spec, input)
	if err != nil {
		return out, fmt.Errorf("git %s: %w", args[0], err)
	}
	return out, nil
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
