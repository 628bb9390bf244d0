package cli

import (
	"fmt"
	"slices"

	"bcode/actors/kit/git"
	"bcode/messages"
)

type gitInitCmd struct{ consent }

// Run also commits, because a task starts from a commit.
func (c gitInitCmd) Run(s *session) error {
	dir := workDir()
	if _, err := s.usersGit(dir, "rev-parse", "--verify", "--quiet", "HEAD"); err == nil {
		return fmt.Errorf("%s is in a git repository already", dir)
	}
	if err := c.confirm(s, "%s is to become a git repository, with all that .gitignore does not exclude as its first commit.", dir); err != nil {
		return err
	}
	steps := [][]string{{"add", "--all"}, {"commit", "--quiet", "--allow-empty", "--message", "First commit"}}
	if _, err := git.Root(dir); err != nil {
		steps = slices.Insert(steps, 0, []string{"init", "--quiet"})
	}
	for _, args := range steps {
		if _, err := s.usersGit(dir, args...); err != nil {
			return err
		}
	}
	return show(s, messages.Place{Dir: dir, Repo: dir}, func() string { return dir + " is a git repository.\n" })
}
