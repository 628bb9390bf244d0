package tasks

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bcode/actors/kit/git"
	"bcode/messages"
)

// Chooser gives the repositories that a new task is to work in, and the rest of their workspace.
type Chooser func() (chosen messages.Workspace, outside []messages.Repository, err error)

// Create makes a task in the workspace's repositories, or in those of the task that it follows.
func (t *Tasks) Create(ctx context.Context, wish messages.NewTask, workspace Chooser) (messages.Task, error) {
	if made, err := t.Store.TaskMadeBy(wish.Token); err != nil {
		return messages.Task{}, err
	} else if made != "" {
		return t.Store.Task(made)
	}
	task := messages.Task{
		Status: messages.TaskActive, Phase: messages.PhaseSetup, Verification: messages.NotVerified, Tokens: [2]string{wish.Token}, Trial: wish.Trial,
		Request: strings.TrimSpace(strings.ReplaceAll(wish.Request, "\r\n", "\n")), Criteria: append([]string{}, wish.Criteria...),
		History: []messages.Attempt{}, Decisions: []messages.Decision{}, Escalations: []messages.Escalation{}, Spent: messages.Spent{Providers: []messages.ProviderUse{}},
		RunOptions: messages.RunOptions{Agents: t.Config().Task.Agents},
	}
	if task.Request == "" {
		return task, messages.Errorf(messages.BadUsage, "say what the task is, as in `bcode task create \"fix the login bug, with a test\"`")
	}
	err := cmp.Or(checkText("a request with its criteria", append([]string{task.Request}, task.Criteria...)...), messages.CheckLabel("token", wish.Token))
	if g := (git.Git{Runner: t.Runner, Env: wish.Scope.Shell.Env}); err == nil && wish.From != "" {
		err = t.inherit(ctx, g, &task, wish.From)
	} else if err == nil {
		err = startFromHead(ctx, g, &task, wish.Scope.Shell.Dir, workspace)
	}
	settings, settingsErr := t.settings(task)
	limits := settings.Budgets
	task.Budget = messages.Budget{Attempts: int(limits.MaxAttempts), Time: messages.Duration(limits.MaxWallClock), Tokens: int(limits.MaxLocalTokens), Escalations: int(limits.MaxEscalations)}
	if err = cmp.Or(err, settingsErr, t.setOptions(&task, wish.RunOptions)); err != nil {
		return task, err
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	for taken := true; taken; {
		var suffix [3]byte
		_, _ = rand.Read(suffix[:]) // it never fails
		task.ID = fmt.Sprintf("t%s-%x", time.Now().Format("20060102"), suffix)
		_, err := t.Store.Task(task.ID)
		taken = err == nil
	}
	task.Branch, task.Number, task.CreatedAt = "agent/"+task.ID, t.nextNumberLocked(), time.Now()
	for i := range task.Repos {
		task.Repos[i].Worktree = filepath.Join(t.folder(task.ID), "work", task.Repos[i].Name)
	}
	return t.commitLocked(task, func(e *entry) error {
		e.note(messages.TaskCreatedNote, "%s", e.Request)
		return nil
	})
}

func startFromHead(ctx context.Context, g git.Git, task *messages.Task, dir string, workspace Chooser) error {
	w, outside, err := workspace()
	task.Workspace, task.Outside = w.Name, outside
	here, _ := git.Root(dir)
	for _, repo := range w.Repos {
		// Someone who stands in another worktree of the repository means that one.
		if here != "" && git.Main(here) == repo.Path {
			repo.Path = here
		}
		base := g.Commit(ctx, repo.Path, "HEAD")
		if task.Repos = append(task.Repos, messages.TaskRepo{Name: repo.Name, Path: repo.Path, Start: base, Base: base, Changed: []string{}}); base == "" && err == nil {
			_, err = g.Run(ctx, repo.Path, "rev-parse", "--git-dir")
			err = cmp.Or(err, fmt.Errorf("%s has no commit to start from: commit its files first", repo.Path))
		}
	}
	if err == nil && len(task.Repos) == 0 {
		return fmt.Errorf("the workspace %s has no repository to work in: run `bcode workspace add PATH`", w.Name)
	}
	return err
}

func (t *Tasks) inherit(ctx context.Context, g git.Git, task *messages.Task, from string) error {
	earlier, err := t.current(from)
	if err != nil {
		return err
	} else if earlier.Running {
		return fmt.Errorf("%s is still running: wait for it, or guide it with `bcode task run %[1]s --clarify TEXT`", earlier.ID)
	}
	task.From, task.Workspace, task.Outside, task.Agents, task.Model = earlier.ID, earlier.Workspace, earlier.Outside, earlier.Agents, earlier.Model
	task.Decisions = append(append(task.Decisions, messages.Decision{
		Source: messages.ByPolicy, Text: "This builds on the work of an earlier task, which was: " + messages.Brief(earlier.Request, 500),
	}), earlier.Unheard()...)
	for _, repo := range earlier.Repos {
		base := cmp.Or(g.Commit(ctx, repo.Path, "refs/heads/"+earlier.Branch), g.Commit(ctx, repo.Path, cmp.Or(repo.Head, repo.Start)))
		if base == "" {
			return fmt.Errorf("the work of %s is no longer in %s", earlier.ID, repo.Path)
		}
		next := messages.TaskRepo{Name: repo.Name, Path: repo.Path, Start: base, Base: repo.Base, Changed: []string{}}
		if earlier.Status == messages.TaskCompleted && earlier.Verification.Green() && base == repo.Head {
			next.Base = base
		}
		task.Repos = append(task.Repos, next)
	}
	return nil
}

func (t *Tasks) setOptions(task *messages.Task, given messages.RunOptions) error {
	var agents []string
	for _, typed := range given.Agents {
		name := messages.Fold(typed)
		if !t.Config().CanDoTasks(name) {
			return messages.Errorf(messages.NotFound, "there is no agent %q: the agents are %s, %s", messages.Brief(typed, 80), messages.BuiltIn, strings.Join(t.Config().AgentNames(), ", "))
		} else if !slices.Contains(agents, name) {
			agents = append(agents, name)
		}
	}
	if given.Agents = agents; len(agents) == 0 {
		given.Agents = task.Agents
	}
	if len(given.Agents) == 0 {
		given.Agents = []string{messages.BuiltIn}
	}
	was, now := task.Budget, &given.Budget
	*now = messages.Budget{Attempts: cmp.Or(now.Attempts, was.Attempts), Time: cmp.Or(now.Time, was.Time), Tokens: cmp.Or(now.Tokens, was.Tokens), Escalations: cmp.Or(now.Escalations, was.Escalations)}
	if now.Attempts > mostAttempts {
		return fmt.Errorf("a task has at most %d attempts", mostAttempts)
	}
	if given.Model = cmp.Or(given.Model, task.Model); len(agents) > 0 || task.Agent == "" {
		task.Agent = given.Agents[0]
	}
	task.RunOptions = given
	return nil
}
