package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"

	"bcode/messages"
	"bcode/messages/client"
	"bcode/store/catalog"
	"bcode/store/config"
	"bcode/ui/render"
)

type taskCmd struct {
	Create    taskCreateCmd  `cmd:"" help:"Make a task, with a branch of its own. --run starts it."`
	Run       taskRunCmd     `cmd:"" aliases:"resume" help:"Start a task, go on with it, or guide one that runs."`
	Status    taskStatusCmd  `cmd:"" help:"Show a task, or the newest 20."`
	List      taskListCmd    `cmd:"" help:"List tasks."`
	Events    taskEventsCmd  `cmd:"" help:"Show what has happened in a task."`
	Diff      taskDiffCmd    `cmd:"" help:"Show a task's change."`
	Apply     taskApplyCmd   `cmd:"" help:"Bring a completed task's change into your checkout."`
	Verify    taskVerifyCmd  `cmd:"" help:"Judge a task's change again."`
	Interrupt taskStopCmd    `cmd:"" help:"Stop a task so that it can go on later."`
	Cancel    taskStopCmd    `cmd:"" help:"Stop a task for good. Its branch stays."`
	Cleanup   taskCleanupCmd `cmd:"" help:"Remove an ended task's worktrees and caches."`
}

type taskID struct {
	ID string `arg:"" help:"The task, or the start of its id."`
}

func (t taskID) shell() messages.TaskShell { return messages.TaskShell{ID: t.ID, Env: os.Environ()} }

type runFlags struct {
	Agent             []string          `sep:"," aliases:"agents" placeholder:"A,B" help:"Who does it, and who takes over at a rate limit or a lost login. The default is the built-in agent."`
	Model             string            `short:"m" placeholder:"NAME" help:"The built-in agent's model. A local one stays in use afterwards."`
	Detach            bool              `help:"Return at once. The task runs in the daemon either way."`
	MaxAttempts       count             `placeholder:"N" help:"The budget of attempts."`
	MaxTime           messages.Duration `aliases:"max-wall-clock" placeholder:"TIME" help:"The budget of working time."`
	MaxTokens         count             `aliases:"max-local-tokens" placeholder:"N" help:"The built-in agent's budget of tokens."`
	MaxEscalations    count             `placeholder:"N" help:"The budget of frontier escalations."`
	ApproveFrontier   bool              `help:"Let this run send packets to the frontier model without asking."`
	CondenseEachRetry bool              `help:"Start each attempt from a summary, not the whole conversation."`
	LanguageServers   string            `aliases:"serena" enum:"on,off" default:"off" placeholder:"on|off" help:"Let the built-in agent ask the language servers for uses and implementations."`
	unsafeFlag
}

func (f runFlags) options(s *session) messages.RunOptions {
	return messages.RunOptions{
		Agents: f.Agent, Model: f.Model, Unsafe: f.UnsafeNoSandbox, ApproveFrontier: f.ApproveFrontier, CondenseEachRetry: f.CondenseEachRetry, Attended: s.attended() && !f.Detach,
		LanguageServers: f.LanguageServers == "on",
		Budget:          messages.Budget{Attempts: int(f.MaxAttempts), Time: f.MaxTime, Tokens: int(f.MaxTokens), Escalations: int(f.MaxEscalations)},
	}
}

// chooseModel switches the local server, which holds one model at a time. A cloud model is only named in the task.
func (f runFlags) chooseModel(s *session) error {
	choices, err := catalog.Load(s.home)
	if isLocal := cmp.Or(choices.Provider, messages.Local) == messages.Local; err != nil || f.Model == "" || !isLocal || messages.Fold(f.Model) == choices.Model {
		return err
	}
	model, err := choices.Find(f.Model)
	if err != nil {
		return err
	}
	return consent{}.useModel(s, model, false)
}

type taskCreateCmd struct {
	Request     []string `arg:"" optional:"" help:"What is to be done."`
	DetailsFile string   `placeholder:"PATH" help:"Read the request, or the rest of it, from a file, or from stdin with -."`
	Criterion   []string `short:"c" sep:"none" aliases:"criteria" placeholder:"TEXT" help:"Something that must be true at the end. Repeat it for more."`
	From        string   `placeholder:"ID" help:"Build on an earlier task's branch."`
	Start       bool     `name:"run" help:"Start it, and show its progress."`
	Repo        []string `short:"r" placeholder:"NAME" help:"Only these repositories of the workspace."`
	workspaceFlag
	runFlags
}

func (c taskCreateCmd) Run(s *session) error {
	details, err := textFlags{DetailsFile: c.DetailsFile}.details(s.stdin)
	if err = cmp.Or(err, c.chooseModel(s)); err != nil {
		return err
	}
	if len(c.Agent) == 0 && c.From+c.Model == "" {
		c.Agent = s.offerAgents()
	}
	task, err := ask(s, messages.CreateTask, messages.NewTask{
		Token: messages.NewID("create"), Request: strings.Join(c.Request, " ") + "\n\n" + details, Criteria: c.Criterion, From: c.From, Scope: c.scope(c.Repo...), RunOptions: c.options(s),
	})
	switch {
	case err != nil:
		return err
	case c.Start || c.Detach:
		return c.run(s, task.ID, "")
	}
	return s.showOutcome(task)
}

type taskRunCmd struct {
	taskID
	Clarify string `placeholder:"TEXT" help:"The answer to its questions, or more guidance."`
	runFlags
}

func (c taskRunCmd) Run(s *session) error {
	if err := c.chooseModel(s); err != nil {
		return err
	}
	return c.run(s, c.ID, c.Clarify)
}

var errTaskStopped = errors.New("the task has stopped")

func (f runFlags) run(s *session, id, clarify string) error {
	task, err := f.watch(s, id, clarify)
	if err != nil {
		return err
	}
	return cmp.Or(s.showOutcome(task), exitFor(task))
}

// watch starts a task, and unless it is to detach shows its progress until it stops.
func (f runFlags) watch(s *session, id, clarify string) (task messages.Task, err error) {
	// A terminal that is closed leaves the task running. Only Ctrl-C interrupts it.
	ctx, stop := signal.NotifyContext(s.ctx, os.Interrupt)
	defer stop()
	query := messages.TaskQuery{ID: id, Limit: 1}
	earlier, err := ask(s, messages.ListActivity, query)
	if err != nil {
		return task, err
	}
	task, err = ask(s, messages.RunTask, messages.TaskRun{Token: messages.NewID("run"), ID: id, Clarify: clarify, Env: os.Environ(), RunOptions: f.options(s)})
	if err != nil || f.Detach {
		return task, err
	}
	s.notef("◆ Task %s · branch %s", task.ID, task.Branch)
	query.ID, query.Limit, s.start = task.ID, 0, startOnce
	for _, activity := range earlier {
		query.After = activity.ID
	}
	asked := 0
	err = client.Follow(ctx, s.newClient(), messages.FollowTask, &query, func(update messages.TaskUpdate) error {
		for _, activity := range update.Activity {
			if query.After = activity.ID; activity.Kind != messages.TaskStoppedNote {
				s.notef("  %s", render.Activity(activity))
			}
		}
		if task = update.Task; !task.Running {
			return errTaskStopped
		}
		if i := slices.IndexFunc(task.Escalations, func(e messages.Escalation) bool { return e.Number > asked && awaitsApproval(task, e) }); i >= 0 && s.attended() {
			escalation := task.Escalations[i]
			asked = escalation.Number
			// The task's own wait ends by itself, so the question must not keep Ctrl-C from being seen.
			go func() { _, _ = s.ruleOn(escalation, consent{}, messages.TaskShell{ID: id}) }()
		}
		return nil
	})
	switch {
	case errors.Is(err, errTaskStopped):
		return task, nil
	case ctx.Err() != nil:
		return client.Do(context.WithoutCancel(ctx), s.daemon(), messages.InterruptTask, task.ID)
	case messages.KindOf(err) == messages.NotRunning:
		return task, messages.Errorf(messages.NeedsUser, "bcode is down; to go on, run `bcode task run %s`", task.ID)
	}
	return task, err
}

func awaitsApproval(task messages.Task, e messages.Escalation) bool {
	return task.Phase == messages.Escalating && !task.ApproveFrontier && e.State == messages.Proposed && e.Trigger != messages.OnRequest && e.Destination != config.Manual
}

func exitFor(task messages.Task) error {
	switch task.Status {
	case messages.TaskBlocked:
		return silentExit(exitNeedsUser)
	case messages.TaskCancelled:
		return silentExit(exitFailed)
	}
	return nil
}

func (s *session) showOutcome(task messages.Task) error {
	return show(s, task, func() string { return render.Outcome(task) })
}

type taskStatusCmd struct {
	ID string `arg:"" optional:"" help:"The task, or the start of its id."`
}

func (c taskStatusCmd) Run(s *session) error {
	if c.ID == "" {
		return taskListCmd{Limit: 20}.Run(s)
	}
	task, taskErr := ask(s, messages.ShowTask, c.ID)
	reports, err := ask(s, messages.ShowReports, c.ID)
	if err = cmp.Or(taskErr, err); err != nil {
		return err
	}
	return show(s, struct {
		messages.Task
		messages.TaskReports
	}{task, reports}, func() string { return render.Task(task, reports) })
}

type taskListCmd struct {
	Limit count `default:"20" placeholder:"N" help:"How many of the newest. 0 is all."`
}

func (c taskListCmd) Run(s *session) error {
	return list(s, messages.ListTasks, messages.Query{Limit: int(c.Limit)}, render.Tasks, `No tasks. Start one with `+"`bcode task create --run REQUEST`.")
}

type taskEventsCmd struct {
	taskID
	Limit  count `placeholder:"N" help:"How many of the newest. The default is all."`
	Follow bool  `short:"f" help:"Keep printing until the task stops. Ctrl-C leaves it running."`
}

func (c taskEventsCmd) Run(s *session) error {
	query := messages.TaskQuery{ID: c.ID, Limit: int(c.Limit)}
	if !c.Follow {
		return list(s, messages.ListActivity, query, render.Timeline, "Nothing has happened yet.")
	}
	err := follow(s, messages.FollowTask, &query, func(update messages.TaskUpdate) error {
		for _, activity := range update.Activity {
			query.After, query.Limit = activity.ID, 0
			if err := show(s, activity, func() string { return one(render.Timeline)(activity) }); err != nil {
				return err
			}
		}
		if !update.Task.Running {
			return errTaskStopped
		}
		return nil
	})
	if errors.Is(err, errTaskStopped) {
		return nil
	}
	return err
}

type taskDiffCmd struct{ taskID }

func (c taskDiffCmd) Run(s *session) error {
	// A patch in a file or a pipe must keep every byte, or it would not apply.
	wish := c.shell()
	_, isFile := s.stdout.(*os.File)
	_, isTerminal := terminalOf(s.stdout)
	wish.Exact = isFile && !isTerminal && !s.json
	diffs, err := ask(s, messages.DiffTask, wish)
	if err != nil {
		return err
	}
	var patch strings.Builder
	for _, diff := range diffs {
		if len(diffs) > 1 {
			patch.WriteString("# " + diff.Repo + "\n")
		}
		patch.WriteString(diff.Patch + string(diff.Exact))
	}
	if len(diffs) == 0 && !s.json {
		s.notef("It has changed nothing yet.")
	}
	if wish.Exact {
		_, err := fmt.Fprint(s.stdout, patch.String())
		return err
	}
	return show(s, diffs, patch.String)
}

// taskStopCmd is interrupt and cancel.
type taskStopCmd struct{ taskID }

func (c taskStopCmd) Run(s *session) error {
	if s.verb == "cancel" {
		return call(s, messages.CancelTask, c.ID, render.Outcome)
	}
	return call(s, messages.InterruptTask, c.ID, render.Outcome)
}

type taskCleanupCmd struct {
	taskID
	DeleteBranch bool `help:"Delete its branch too."`
}

func (c taskCleanupCmd) Run(s *session) error {
	wish := c.shell()
	wish.DeleteBranch = c.DeleteBranch
	task, err := client.Do(s.ctx, s.daemon(), messages.CleanUpTask, wish)
	if err != nil {
		return err
	}
	return show(s, task, func() string {
		text := fmt.Sprintf("The worktrees of %s are removed. Its work stays on %s.\n", task.ID, task.Branch)
		if c.DeleteBranch {
			text = fmt.Sprintf("The worktrees of %s and its branch are removed. The branch was at %.12s.\n", task.ID, cmp.Or(task.Repos[0].Head, task.Repos[0].Start))
		}
		if slices.ContainsFunc(task.Repos, func(repo messages.TaskRepo) bool { return len(repo.LeftOut) > 0 }) {
			text += "Files that the branch lacks are in " + s.home.Task(task.ID) + ", apart from any over 16 MiB.\n"
		}
		return text
	})
}
