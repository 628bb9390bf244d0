package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bcode/actors/kit/git"
	"bcode/messages"
	"bcode/store/paths"
	"bcode/supervisors/proc"
	"bcode/ui/render"
)

// guardMark ends the one line that the guard is. An earlier hook that cannot take
// that line is given earlierSuffix, and called from a new one.
const (
	guardMark     = " # bcode claims guard"
	earlierSuffix = ".before-bcode"
	chainedHook   = "#!/bin/sh\n[ ! -x \"$0" + earlierSuffix + "\" ] || exec \"$0" + earlierSuffix + "\" \"$@\"\n"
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

// hook returns the path of the pre-commit hook, and its text without the guard.
func (f hookFlags) hook(s *session) (root, path, text string, err error) {
	if root, err = git.Root(cmp.Or(absolute(f.Repo), workDir())); err != nil {
		return "", "", "", err
	}
	hooks, err := s.usersGit(root, "rev-parse", "--path-format=absolute", "--git-path", "hooks")
	path = filepath.Join(hooks, "pre-commit")
	content, _ := os.ReadFile(path) // there need be none
	kept := slices.DeleteFunc(strings.SplitAfter(string(content), "\n"), func(line string) bool { return strings.HasSuffix(line, guardMark+"\n") })
	return root, path, strings.Join(kept, ""), err
}

type hookResult struct {
	Hook      string `json:"hook"`
	Installed bool   `json:"installed"`
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

type guardInstallCmd struct{ hookFlags }

func (c guardInstallCmd) Run(s *session) error {
	root, hook, text, err := c.hook(s)
	self, selfErr := os.Executable()
	if err := cmp.Or(err, selfErr); err != nil {
		return err
	}
	check := shellQuote(self) + " claims guard check"
	if home := os.Getenv(paths.HomeVariable); home != "" {
		check += " --home " + shellQuote(home)
	}
	guard := fmt.Sprintf(`if [ -x %s ]; then %s || exit; else echo "bcode has moved, so claims are not checked" >&2; fi%s`, shellQuote(self), check, guardMark)
	byHand := func(why string) error {
		return fmt.Errorf("cannot install it: %s; have your pre-commit hook run this:\n  %s || exit", why, check)
	}
	setting, _ := s.usersGit(root, "config", "--show-scope", "core.hooksPath") // it fails if that is not set
	scope, hooksPath, _ := strings.Cut(setting, "\t")
	if scope == "global" || scope == "system" {
		return byHand("core.hooksPath names hooks that all your repositories share")
	}
	if tracked, _ := s.usersGit(root, "ls-files", "--", hook); tracked != "" {
		return byHand(hook + " is a tracked file, which bcode does not change")
	}

	first, rest, _ := strings.Cut(text, "\n")
	switch info, err := os.Lstat(hook); {
	case err == nil && info.Mode().IsRegular() && info.Mode()&0o100 != 0 && isShellScript(first):
	case err == nil && slices.ContainsFunc([]string{"$0", "argv[0]", "__file__", "__FILE__", "PROGRAM_NAME"}, func(own string) bool { return strings.Contains(text, own) }):
		return byHand(hook + " goes by its own name, so it cannot be moved aside")
	case err == nil:
		if _, err := os.Lstat(hook + earlierSuffix); err == nil {
			return byHand(hook + earlierSuffix + " is in the way")
		}
		if err := os.Rename(hook, hook+earlierSuffix); err != nil {
			return err
		}
		fallthrough
	default:
		first, rest, _ = strings.Cut(chainedHook, "\n")
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(hook), 0o777), os.WriteFile(hook, []byte(first+"\n"+guard+"\n"+rest), 0o777)); err != nil {
		return err
	}
	if hooksPath != "" && !filepath.IsAbs(hooksPath) {
		s.notef("core.hooksPath is relative, so git runs no hook of this checkout's in another worktree. Install the guard in each session too.")
	}
	return show(s, hookResult{hook, true}, func() string { return "Commits are now checked against claims, by " + hook + ".\n" })
}

func isShellScript(firstLine string) bool {
	return strings.HasPrefix(firstLine, "#!") && slices.ContainsFunc(strings.Fields(firstLine), func(word string) bool {
		return slices.Contains([]string{"sh", "bash", "dash", "zsh"}, filepath.Base(word))
	})
}

type guardUninstallCmd struct{ hookFlags }

func (c guardUninstallCmd) Run(s *session) error {
	_, hook, text, err := c.hook(s)
	if whole, _ := os.ReadFile(hook); err == nil && text == chainedHook {
		if err = os.Rename(hook+earlierSuffix, hook); errors.Is(err, fs.ErrNotExist) {
			err = os.Remove(hook)
		}
	} else if err == nil && text != string(whole) {
		err = os.WriteFile(hook, []byte(text), 0o777)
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
	commit := messages.Commit{Agent: c.Agent, Dir: workDir(), Files: git.Names(staged)}
	trespasses, err := ask(s, messages.CheckCommit, commit)
	if err != nil {
		return fmt.Errorf("cannot check this commit against claims (`git commit --no-verify` skips that): %w", err)
	}
	err = show(s, trespasses, func() string {
		return render.Table("FILE,CLAIMED BY,SCOPE", trespasses, func(t messages.Trespass) (_, _ []string) { return []string{t.File, t.Agent, t.Scope}, nil })
	})
	if len(trespasses) > 0 {
		return fmt.Errorf("the commit changes files that %s has claimed: have them released, commit as that agent with BCODE_AGENT=%[1]s, or use `git commit --no-verify`", trespasses[0].Agent)
	}
	return err
}
