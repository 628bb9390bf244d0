package tasks

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bcode/actors/kit/git"
	"bcode/actors/kit/sandbox"
	"bcode/messages"
)

// Limits above any real use, which keep a ledger small enough to store at each step.
const (
	mostRunning   = 1000
	mostDecisions = 200
	mostAttempts  = 200
)

func checkText(what string, texts ...string) error {
	if all := strings.Join(texts, ""); len(all) > messages.MaxSummaryBytes {
		return fmt.Errorf("cannot take %s over 128 KiB: put the rest in a file of the repository", what)
	}
	return nil
}

// Chooser gives the repositories that a new task is to work in, and the rest of their workspace.
type Chooser func() (chosen messages.Workspace, outside []messages.Repository, err error)

// Create makes a task in the workspace's repositories, or in those of the task that it follows.
func (t *Tasks) Create(ctx context.Context, wish messages.NewTask, workspace Chooser) (messages.Task, error) {
	if made, err := t.Store.TaskMadeBy(wish.Token); made != "" || err != nil {
		return t.Store.Task(made)
	}
	limits := t.Config().Budgets
	task := messages.Task{
		Status: messages.TaskActive, Phase: messages.PhaseSetup, Verification: messages.NotVerified, Tokens: [2]string{wish.Token}, Trial: wish.Trial,
		Request: strings.TrimSpace(strings.ReplaceAll(wish.Request, "\r\n", "\n")), Criteria: append([]string{}, wish.Criteria...),
		History: []messages.Attempt{}, Decisions: []messages.Decision{}, Escalations: []messages.Escalation{}, Spent: messages.Spent{Providers: []messages.ProviderUse{}},
		RunOptions: messages.RunOptions{Agents: t.Config().Task.Agents, Budget: messages.Budget{
			Attempts: int(limits.MaxAttempts), Time: messages.Duration(limits.MaxWallClock), Tokens: int(limits.MaxLocalTokens), Escalations: int(limits.MaxEscalations),
		}},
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
	if err = cmp.Or(err, t.setOptions(&task, wish.RunOptions)); err != nil {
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

// folder has no link in its path, so that git and the sandbox spell it as the ledger does.
func (t *Tasks) folder(id string) string {
	home := t.Home
	if err := os.MkdirAll(home.Data, 0o700); err == nil {
		resolved, _ := filepath.EvalSymlinks(home.Data)
		home.Data = cmp.Or(resolved, home.Data)
	}
	return home.Task(id)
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

// Run starts a task, or has one that waits try again now.
func (t *Tasks) Run(wish messages.TaskRun) (messages.Task, error) {
	task, err := t.update(wish.ID, func(e *entry) error {
		clarify := strings.TrimSpace(wish.Clarify)
		e.env = wish.Env.Without(messages.AgentVariable, messages.RequestVariable)
		switch {
		case e.Tokens[1] == wish.Token:
			return nil
		case e.Status == messages.TaskCompleted:
			return fmt.Errorf("%s is completed: to build on it, run `bcode task create --from %[1]s --run REQUEST`", e.ID)
		case e.Status.Final():
			return fmt.Errorf("%s is %s, and cannot run again", e.ID, e.Status)
		case len(t.live) >= mostRunning && !e.Running:
			return fmt.Errorf("cannot start it: %d tasks are running or queued", len(t.live))
		case len(e.Decisions) >= mostDecisions && clarify != "":
			return errors.New("the task has had all the guidance that it can hold: cancel it, and create one --from it")
		}
		if e.Running {
			// Guidance from another terminal must not take away what the run was given.
			wish.Unsafe, wish.ApproveFrontier = e.Unsafe, e.ApproveFrontier || wish.ApproveFrontier
			wish.Attended, wish.CondenseEachRetry = e.Attended || wish.Attended, e.CondenseEachRetry || wish.CondenseEachRetry
		} else if e.Block != nil {
			e.Spent.Resumes++
			e.note(messages.TaskResumedNote, "resumed")
		}
		if clarify != "" {
			e.decide(messages.ByUser, clarify)
			if e.note(messages.TaskGuidedNote, "%s", clarify); e.Phase == messages.PhaseSetup {
				e.Contract = nil
			}
		}
		e.Status, e.Block, e.Running, e.Holds, e.Tokens[1] = messages.TaskActive, nil, true, nil, wish.Token
		e.Path = wish.Env.Get("PATH")
		var said []string
		for _, decision := range e.Decisions {
			if decision.Source == messages.ByUser {
				said = append(said, decision.Text)
			}
		}
		return cmp.Or(checkText("guidance", said...), t.setOptions(e.Task, wish.RunOptions))
	})
	for _, actor := range []string{actorOf(task.ID), sandboxOf(task.ID)} {
		if err == nil && t.Tree.Status(actor).Failure != "" {
			t.Tree.Forgive(actor)
		}
	}
	return task, err
}

func interrupted(id, cause string) messages.Block {
	return messages.Block{Code: messages.Interrupted, Cause: cause, Hint: "its work is kept; to go on, run `bcode task run " + id + "`"}
}

// Interrupt returns once the task has stopped.
func (t *Tasks) Interrupt(ctx context.Context, id string) (messages.Task, error) {
	task, err := t.update(id, func(e *entry) error {
		if e.byUser = true; e.Running {
			e.block(interrupted(e.ID, "it was interrupted"))
		}
		return nil
	})
	if err != nil {
		return task, err
	}
	return t.awaitStopped(ctx, task.ID)
}

// Cancel keeps the task's work, on its branch.
func (t *Tasks) Cancel(ctx context.Context, id string) (messages.Task, error) {
	task, err := t.update(id, func(e *entry) error {
		switch e.byUser = true; {
		case e.Status == messages.TaskCancelled:
		case e.Status.Final():
			return fmt.Errorf("%s is %s already: to remove its worktree, run `bcode task cleanup %[1]s`", e.ID, e.Status)
		default:
			if len(e.History) > 0 && e.attempt().State == messages.AttemptActive {
				e.attempt().State, e.attempt().Reason = messages.AttemptRejected, "the task was cancelled"
			}
			e.Phase = messages.PhaseDone
			e.stop(messages.TaskCancelled, nil, "on request")
		}
		return nil
	})
	if err == nil {
		task, err = t.awaitStopped(ctx, task.ID)
		t.release(ctx, task.ID)
	}
	return task, err
}

// stopped returns a task that is not running.
func (t *Tasks) stopped(id string) (messages.Task, error) {
	task, err := t.current(id)
	if err == nil && task.Running {
		err = fmt.Errorf("%s is running: wait for it, or run `bcode task interrupt %[1]s`", task.ID)
	}
	return task, err
}

// CleanUp commits whatever the worktrees hold before it removes them.
func (t *Tasks) CleanUp(ctx context.Context, wish messages.TaskShell) (messages.Task, error) {
	task, err := t.stopped(wish.ID)
	if err != nil {
		return task, err
	} else if !task.Status.Final() {
		return task, fmt.Errorf("%s is %s, and can still go on: run `bcode task cancel %[1]s` first", task.ID, task.Status)
	}
	w := t.worktrees(task.ID, wish.Env)
	if task, err = w.checkpoint(ctx, "Work found at clean-up"); err != nil {
		return task, fmt.Errorf("cannot save its work, so it stays: %w", err)
	}
	for _, repo := range task.Repos {
		if nested := git.NestedRepository(repo.Worktree); nested != "" {
			return task, fmt.Errorf("%s is a repository of its own, whose work the branch cannot hold: move or delete it first", filepath.Join(repo.Worktree, nested))
		} else if _, err := os.Stat(repo.Worktree); err == nil && !git.Exists(repo.Path) {
			return task, fmt.Errorf("%s is gone, so %s is all that is left of the work: delete it yourself", repo.Path, repo.Worktree)
		}
	}
	if err := w.keepLeftOut(task); err != nil {
		return task, fmt.Errorf("cannot save the files that its branch lacks, so it stays: %w", err)
	}
	for _, name := range []string{"work", cacheFolder, agentsFolder, viewsFolder} {
		err = cmp.Or(err, sandbox.RemoveAll(filepath.Join(t.folder(task.ID), name)))
	}
	for _, repo := range task.Repos {
		if err = cmp.Or(err, w.git.RemoveWorktree(ctx, repo.Path, repo.Worktree)); err == nil && wish.DeleteBranch && w.git.Commit(ctx, repo.Path, "refs/heads/"+task.Branch) != "" {
			_, err = w.git.Run(ctx, repo.Path, "branch", "--quiet", "-D", task.Branch)
		}
	}
	if err = cmp.Or(err, t.Store.SaveTurns(task.ID, nil, 0)); err != nil {
		return task, err
	}
	// Its activity, which stays, has all that matters of its logs.
	logs, _ := fs.Glob(os.DirFS(t.Home.Logs), actorOf(task.ID)+"*") // an id has no special characters
	for _, name := range logs {
		_ = os.RemoveAll(filepath.Join(t.Home.Logs, name))
	}
	_ = os.Remove(t.folder(task.ID)) // unless it holds packets or files that were left out
	if t.release(ctx, task.ID); task.Trial {
		return task, t.Store.ForgetTask(task)
	}
	return t.update(task.ID, func(e *entry) error {
		e.CleanedAt, e.byUser = time.Now(), true
		e.note(messages.TaskCleanedNote, "its worktrees are removed%s", map[bool]string{true: ", and its branch"}[wish.DeleteBranch])
		return nil
	})
}

// Save commits what the user has changed in a stopped task's worktrees, and returns the task as it then is.
func (t *Tasks) Save(ctx context.Context, wish messages.TaskShell) (messages.Task, error) {
	task, err := t.stopped(wish.ID)
	if err != nil {
		return task, err
	}
	return t.worktrees(task.ID, wish.Env).checkpoint(ctx, "Work by hand")
}

// Reports are the gate's last, marked where the work has moved on since.
func (t *Tasks) Reports(id string) (reports messages.TaskReports, err error) {
	task, err := t.Store.Task(id)
	if err == nil {
		reports, err = t.Store.Reports(task.ID)
	}
	if reports.Compatibility != nil {
		heads := map[string]string{}
		for _, repo := range task.Repos {
			heads[repo.Name] = repo.Head
		}
		reports.Compatibility.MarkStale(heads)
	}
	return reports, err
}

// Record takes the verdict of a gate that the user ran.
func (t *Tasks) Record(reports messages.TaskReports) (messages.Task, error) {
	return t.update(reports.Task, func(e *entry) error {
		// A targeted pass says less than a full one of the same work.
		if verdict, _ := reports.Verdict(); e.Running || !reports.Cover(*e.Task) || (verdict == messages.TargetedPass && e.Verification.Green()) {
			return nil
		}
		e.byUser = true
		e.judged(reports)
		return nil
	})
}

func (e *entry) judged(reports messages.TaskReports) {
	e.batch.PutReports(reports)
	e.Verification, e.Summary = reports.Verdict()
	if e.Spent.Verifications++; e.Verification == messages.Failing {
		e.Spent.Rejections++
	}
	e.note(messages.VerdictNote, "%s: %s", e.Verification, e.Summary)
}

// Applied records that the user has taken the work.
func (t *Tasks) Applied(ctx context.Context, id string) (messages.Task, error) {
	task, err := t.update(id, func(e *entry) error {
		if e.AppliedAt, e.byUser = time.Now(), true; e.Status == messages.TaskCompleted {
			e.Phase = messages.PhaseDone
		}
		e.note(messages.TaskAppliedNote, "applied")
		return nil
	})
	if err == nil {
		t.release(ctx, task.ID)
	}
	return task, err
}
