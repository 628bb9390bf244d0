package git

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"bcode/messages"
	"bcode/store/secrets"
	"bcode/supervisors/proc"
)

// Unhooked returns env for a git, ours or an agent's, that runs none of a
// repository's hooks and is not aimed at the repository of whoever ran bcode.
func Unhooked(env messages.Env) messages.Env {
	// What `git -c` passes to an alias or a hook would win over the settings below.
	env = Unaimed(env).Without("GIT_CONFIG_PARAMETERS").With("GIT_OPTIONAL_LOCKS", "0")
	return configured(configured(env, "core.hooksPath", os.DevNull), "core.fsmonitor", "false")
}

func configured(env messages.Env, key, value string) messages.Env {
	count, _ := strconv.Atoi(env.Get("GIT_CONFIG_COUNT"))
	n := strconv.Itoa(count)
	return env.With("GIT_CONFIG_KEY_"+n, key).With("GIT_CONFIG_VALUE_"+n, value).With("GIT_CONFIG_COUNT", strconv.Itoa(count+1))
}

// Unaimed drops the variables that would send git to another repository than its folder's.
// They are those of `git rev-parse --local-env-vars`, less the two that carry settings.
func Unaimed(env messages.Env) messages.Env {
	return env.Without("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX", "GIT_CONFIG",
		"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_IMPLICIT_WORK_TREE", "GIT_GRAFT_FILE", "GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE",
		"GIT_INTERNAL_SUPER_PREFIX", "GIT_SHALLOW_FILE")
}

// Patterns for the settings that name a command to run.
const (
	hookSettings   = `hook\..*\.event`
	driverSettings = `filter\..*\.(clean|smudge|process|required)|merge\..*\.driver`
)

// WithoutNamedHooks adds to Unhooked. A newer git also runs hooks that its settings name, whatever core.hooksPath is.
func (g Git) WithoutNamedHooks(ctx context.Context, dir string, env messages.Env) messages.Env {
	return g.switchOff(ctx, dir, env, hookSettings)
}

// switchOff overrides each setting in dir that matches pattern.
func (g Git) switchOff(ctx context.Context, dir string, env messages.Env, pattern string) messages.Env {
	// It fails if there is none. Any other cause fails the command that follows.
	keys, _ := g.List(ctx, dir, "config", "-z", "--name-only", "--get-regexp", "^("+pattern+")$")
	for _, key := range keys {
		switch section, _, _ := strings.Cut(key, "."); section {
		case "hook":
			env = configured(env, strings.TrimSuffix(key, "event")+"enabled", "false")
		case "merge":
			env = configured(env, key, "git merge-file %A %O %B")
		default:
			env = configured(env, key, "")
		}
	}
	return env
}

// An older git ignores the variables that carry settings, and so would run the repository's hooks.
const oldestMajor, oldestMinor = 2, 32

// newEnough holds the path of each git that has passed checkVersion.
var newEnough sync.Map

func (g Git) checkVersion(ctx context.Context, path string) error {
	if _, passed := newEnough.Load(path); passed {
		return nil
	}
	said, err := g.Runner.Output(ctx, proc.Spec{Path: path, Argv: []string{path, "--version"}, Dir: "/", Env: secrets.Withheld(g.Env)})
	if err != nil {
		return fmt.Errorf("git --version: %w", err)
	}
	var major, minor int
	if _, err := fmt.Sscanf(said, "git version %d.%d", &major, &minor); err == nil && (major < oldestMajor || (major == oldestMajor && minor < oldestMinor)) {
		return messages.Fail(messages.MissingDependency, "%s is version %d.%d, and bcode needs %d.%d or later to keep a repository's hooks from running", path, major, minor, oldestMajor, oldestMinor).
			WithHint("install a newer git")
	}
	newEnough.Store(path, true)
	return nil
}
