package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"bcode/actors/kit/git"
	"bcode/messages"
	"bcode/store/paths"
	"bcode/supervisors/proc"
	"bcode/ui/render"
)

// guardMark is how the hook is told from another. An earlier hook gets earlierSuffix.
const (
	guardMark     = "# Written by `bcode claims guard install`."
	earlierSuffix = ".before-bcode"
)

type guardCmd struct {
	Install   guardInstallCmd   `cmd:"" help:"Add the check as a pre-commit hook. An existing hook still runs."`
	Uninstall guardUninstallCmd `cmd:"" help:"Take the check out, and put an earlier hook back."`
	Check     guardCheckCmd     `cmd:"" help:"Fail if a staged file is in another agent's claim."`
}

// usersGit runs git with the user's own settings, which say where hooks and the index are.
func (s *session) usersGit(dir string, args ...string) (string, error) {
	runner, err := ownRunner()
	spec, commandErr := proc.Command(append([]string{"git"}, args...), dir, os.Environ())
	if err := cmp.Or(err, commandErr); err != nil {
		return "", err
	}
	out, err := runner.Output(s.ctx, spec)
	return strings.TrimSuffix(out, "\n"), err
}

type hookFlags struct {
	Repo string `placeholder:"DIR" help:"The repository. The default is the one you are in."`
}

// hook returns the path of the pre-commit hook, and whether it is the guard.
func (f hookFlags) hook(s *session) (root, path string, isGuard bool, err error) {
	if root, err = git.Root(cmp.Or(absolute(f.Repo), workDir())); err != nil {
		return "", "", false, err
	}
	hooks, err := s.usersGit(root, "rev-parse", "--path-format=absolute", "--git-path", "hooks")
	path = filepath.Join(hooks, "pre-commit")
	content, _ := os.ReadFile(path) // there need be none
	return root, path, strings.Contains(string(content), guardMark), err
}

type hookResult struct {
	Hook      string `json:"hook"`
	Installed bool   `json:"installed"`
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

type guardInstallCmd struct{ hookFlags }

func (c guardInstallCmd) Run(s *session) error {
	root, hook, isGuard, err := c.hook(s)
	self, selfErr := os.Executable()
	if err := cmp.Or(err, selfErr); err != nil {
		return err
	}
	check := shellQuote(self) + " claims guard check"
	if home := os.Getenv(paths.HomeVariable); home != "" {
		check += " --home " + shellQuote(home)
	}
	if tracked, _ := s.usersGit(root, "ls-files", "--", hook); tracked != "" {
		return fmt.Errorf("cannot install it: %s is a tracked file, which bcode does not change; add this line to it yourself:\n  %s || exit", hook, check)
	}
	if _, err := os.Lstat(hook); err == nil && !isGuard {
		if _, err := os.Lstat(hook + earlierSuffix); err == nil {
			return fmt.Errorf("cannot install it: both %s and %s exist; remove the one that is out of date", hook, hook+earlierSuffix)
		}
		if err := os.Rename(hook, hook+earlierSuffix); err != nil {
			return err
		}
	}
	script := fmt.Sprintf(`#!/bin/sh
%s
if [ -x %s ]; then
	%s || exit
else
	echo "bcode has moved, so claims were not checked: run 'bcode claims guard install' again" >&2
fi
[ ! -x "$0%s" ] || exec "$0%[4]s" "$@"
`, guardMark, shellQuote(self), check, earlierSuffix)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(hook), 0o777), os.WriteFile(hook, []byte(script), 0o777)); err != nil {
		return err
	}
	return show(s, hookResult{hook, true}, func() string { return "Commits are now checked against claims, by " + hook + ".\n" })
}

type guardUninstallCmd struct{ hookFlags }

func (c guardUninstallCmd) Run(s *session) error {
	_, hook, isGuard, err := c.hook(s)
	if err == nil && isGuard {
		if err = os.Rename(hook+earlierSuffix, hook); errors.Is(err, fs.ErrNotExist) {
			err = os.Remove(hook)
		}
	}
	if err != nil {
		return err
	}
	return show(s, hookResult{hook, false}, func() string { return "Commits are not checked against claims.\n" })
}

type guardCheckCmd struct {
	Agent string `env:"BCODE_AGENT" placeholder:"NAME" help:"Who commits. The default is the agent whose worktree this is, else operator."`
}

func (c guardCheckCmd) Run(s *session) error {
	staged, err := s.usersGit(workDir(), "diff", "--cached", "--name-only", "--no-renames", "--no-relative", "-z")
	if err != nil {
		return fmt.Errorf("cannot list the staged files: %w", err)
	}
	commit := messages.Commit{Agent: c.Agent, Dir: workDir(), Files: strings.FieldsFunc(staged, func(r rune) bool { return r == 0 })}
	trespasses, err := ask(s, messages.CheckCommit, commit)
	if err != nil {
		return err
	}
	err = show(s, trespasses, func() string {
		return render.Table("FILE,CLAIMED BY,SCOPE", trespasses, func(t messages.Trespass) (_, _ []string) { return []string{t.File, t.Agent, t.Scope}, nil })
	})
	if len(trespasses) > 0 {
		return fmt.Errorf("the commit changes files that %s has claimed: have them released, commit as that agent with BCODE_AGENT=%[1]s, or use `git commit --no-verify`", trespasses[0].Agent)
	}
	return err
}
