package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/tools/txtar"

	"bcode/actors/kit/gate"
	"bcode/actors/kit/git"
	"bcode/actors/kit/sandbox"
	"bcode/bench/suite"
	"bcode/messages"
	"bcode/messages/client"
	"bcode/ui/render"
)

const checkHiddenWithin = 3 * time.Minute

type benchCmd struct {
	Tasks benchTasksCmd `cmd:"" help:"Have an agent do twelve small tasks, and judge them with checks that it never sees."`
	Infra benchPartsCmd `cmd:"" help:"Time supervision, the team, the gate and the interface, beside pm2, supervisord and runit."`
	Intel benchPartsCmd `cmd:"" help:"Measure the index beside ctags, and its answers beside language servers."`
}

type benchTasksCmd struct {
	Only string `default:"*" placeholder:"GLOB" help:"Only the tasks whose names match, such as python-*."`
	runFlags
}

// benchResult is solved if the hidden checks pass, whatever the gate says.
type benchResult struct {
	Name         string                `json:"name"`
	Solved       bool                  `json:"solved"`
	Status       messages.TaskStatus   `json:"status"`
	Verification messages.Verification `json:"verification"`
	Attempts     int                   `json:"attempts"`
	Tokens       int                   `json:"tokens"`
	Time         messages.Duration     `json:"time"`
	Note         string                `json:"note"`
}

func (c benchTasksCmd) Run(s *session) error {
	if c.Detach {
		return messages.Errorf(messages.BadUsage, "a benchmark cannot be detached")
	}
	results := []benchResult{}
	for _, task := range suite.Tasks() {
		if matched, _ := path.Match(c.Only, task.Name); matched {
			result, err := c.try(s, task)
			if err != nil {
				return fmt.Errorf("%s: %w", task.Name, err)
			}
			results = append(results, result)
		}
	}
	return showList(s, results, func(results []benchResult) string {
		solved, verified, wrongly := 0, 0, 0
		table := render.Table("TASK,SOLVED,STATUS,VERIFICATION,ATTEMPTS,TOKENS,TIME,NOTE", results, func(r benchResult) (_, _ []string) {
			if r.Solved {
				solved++
			}
			if r.Verification == messages.TaskVerified {
				if verified++; !r.Solved {
					wrongly++
				}
			}
			return []string{r.Name, fmt.Sprint(r.Solved), string(r.Status), string(r.Verification), fmt.Sprint(r.Attempts), render.Amount(r.Tokens), render.Span(r.Time.Std()), r.Note}, nil
		})
		return fmt.Sprintf("%s\n%d of %d pass the hidden checks. %d are verified, of which %d fail them.\n", table, solved, len(results), verified, wrongly)
	}, "No task matches.")
}

func (c benchTasksCmd) try(s *session, task suite.Task) (result benchResult, err error) {
	g, gitErr := ownGit()
	// A language's tasks share a path, and so a build cache.
	language, _, _ := strings.Cut(task.Name, "-")
	repo := filepath.Join(s.home.Cache(), "bench", language)
	if err := cmp.Or(gitErr, c.chooseModel(s), makeRepo(s.ctx, g, repo, task.Repo)); err != nil {
		return result, err
	}
	made, err := ask(s, messages.CreateTask, messages.NewTask{Token: messages.NewID("bench"), Request: task.Request, Scope: messages.Scope{Shell: shell(repo)}, Trial: true, RunOptions: c.options(s)})
	if err != nil {
		return result, err
	}
	defer func() {
		ctx := context.WithoutCancel(s.ctx)
		_, _ = client.Do(ctx, s.daemon(), messages.CancelTask, made.ID) // one that is completed refuses
		_, cleanErr := client.Do(ctx, s.daemon(), messages.CleanUpTask, messages.TaskShell{ID: made.ID, Env: os.Environ()})
		err = cmp.Or(err, cleanErr, os.RemoveAll(repo))
	}()
	s.notef("%s: %s", task.Name, task.Request)
	done, err := c.watch(s, made.ID, "")
	if err != nil {
		return result, err
	}
	result = benchResult{task.Name, false, done.Status, done.Verification, done.Attempts, render.TaskTokens(done), done.Spent.Time, ""}
	if block := done.Block; block != nil {
		// These would end every task alike, and say nothing of the model.
		if result.Note = messages.Brief(block.Cause, 60); block.Code == messages.Interrupted || block.Code == messages.AgentUnavailable || block.Code == messages.CannotWork {
			hint, _, _ := strings.Cut(block.Hint, "; then run")
			if block.Code == messages.Interrupted {
				hint = "no result is kept"
			}
			return result, messages.Errorf(messages.NeedsUser, "%s; %s", block.Cause, hint)
		}
	}
	worktree := done.Repos[0].Worktree
	checker, err := ownGit()
	if err == nil {
		err = cmp.Or(checker.CheckBranch(s.ctx, worktree, repo, done.Branch), writeFiles(worktree, task.Hidden))
	}
	if err != nil {
		return result, err
	}
	err = s.withGate(c.unsafeFlag, func(ctx context.Context, g gate.Gate) error {
		exit, err := g.Try(ctx, worktree, sandbox.Command{Argv: task.Check, Timeout: checkHiddenWithin})
		if result.Solved = exit.OK(); exit.Status == sandbox.NotFound {
			result.Note = task.Check[0] + " is not installed"
		}
		return err
	})
	return result, err
}

func makeRepo(ctx context.Context, g git.Git, dir string, files []txtar.File) error {
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700), writeFiles(dir, files)); err != nil {
		return err
	}
	_, initErr := g.Run(ctx, dir, "init", "--quiet")
	tree, treeErr := g.Snapshot(ctx, dir, nil)
	commit, commitErr := g.CommitTree(ctx, dir, tree, "Start")
	_, err := g.Run(ctx, dir, "update-ref", "HEAD", commit)
	return cmp.Or(initErr, treeErr, commitErr, err)
}

// writeFiles stays inside dir, whatever links an agent has left there.
func writeFiles(dir string, files []txtar.File) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range files {
		err = cmp.Or(err, root.RemoveAll(file.Name), root.WriteFile(file.Name, file.Data, 0o600))
	}
	return err
}
