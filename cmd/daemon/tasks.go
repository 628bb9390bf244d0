package daemon

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"bcode/actors/api"
	"bcode/actors/kit/agents"
	"bcode/actors/kit/git"
	"bcode/messages"
	"bcode/store/catalog"
	"bcode/store/config"
)

// A cloud provider whose context is not set is taken to have the first, and is used up to the second.
const assumedCloudContext, defaultContextLimit = 128_000, 200_000

func (d *daemon) taskRoutes() []api.Route {
	t := d.tasks
	return []api.Route{
		api.Handle(messages.CreateTask, fresh(d, func(ctx context.Context, wish messages.NewTask) (messages.Task, error) {
			return t.Create(ctx, wish, func() (messages.Workspace, []messages.Repository, error) { return d.reposOfTask(wish) })
		})),
		api.Handle(messages.RunTask, fresh(d, d.runTask)),
		api.Handle(messages.InterruptTask, t.Interrupt),
		api.Handle(messages.CancelTask, t.Cancel),
		api.Handle(messages.CleanUpTask, t.CleanUp),
		api.Handle(messages.SaveTask, t.Save),
		api.Handle(messages.ShowTask, direct(d.store.Task)),
		api.Handle(messages.ListTasks, direct(d.store.Tasks)),
		api.Handle(messages.ListActivity, direct(func(query messages.TaskQuery) ([]messages.Activity, error) {
			return ofTask(d, func(id string) ([]messages.Activity, error) { query.ID = id; return d.store.Activity(query) })(query.ID)
		})),
		api.Stream(messages.FollowTask, t.Follow),
		api.Handle(messages.DiffTask, t.Diff),
		api.Handle(messages.ShowReports, direct(t.Reports)),
		api.Handle(messages.RecordReports, direct(t.Record)),
		api.Handle(messages.RecordApplied, t.Applied),
		api.Handle(messages.ProposeReview, fresh(d, t.Review)),
		api.Handle(messages.RuleEscalation, t.Rule),
		api.Handle(messages.ListEscalation, direct(t.Escalations)),
		api.Handle(messages.ShowFrontier, fresh(d, t.Frontier)),
		api.Handle(messages.ShowStats, direct(t.Stats)),
	}
}

// fresh reads the configuration again first.
func fresh[In, Out any](d *daemon, handler func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (out Out, err error) {
		if err := d.team.reload(); err != nil {
			return out, err
		}
		return handler(ctx, in)
	}
}

// ofTask lets read take the start of an id.
func ofTask[Out any](d *daemon, read func(id string) (Out, error)) func(string) (Out, error) {
	return func(typed string) (out Out, err error) {
		task, err := d.store.Task(typed)
		if err != nil {
			return out, err
		}
		return read(task.ID)
	}
}

func (d *daemon) reposOfTask(wish messages.NewTask) (chosen messages.Workspace, outside []messages.Repository, err error) {
	if wish.Trial {
		root, err := git.Root(wish.Scope.Shell.Repo)
		return messages.Workspace{Repos: []messages.Repository{{Name: filepath.Base(root), Path: root}}}, nil, err
	}
	chosen, chosenErr := d.reposIn(wish.Scope)
	whole, err := d.workspaceOf(wish.Scope)
	return chosen, slices.DeleteFunc(whole.Repos, func(repo messages.Repository) bool { return slices.Contains(chosen.Repos, repo) }), cmp.Or(chosenErr, err)
}

// runTask leaves with the keeper all that the next daemon needs to go on.
func (d *daemon) runTask(_ context.Context, wish messages.TaskRun) (messages.Task, error) {
	if err := d.team.markUp(); err != nil {
		return messages.Task{}, err
	}
	task, err := d.tasks.Run(wish)
	d.team.changing.Lock()
	defer d.team.changing.Unlock()
	d.team.applied = d.team.loaded.Load().text
	d.team.remember()
	return task, err
}

func (d *daemon) taskUses(path string) bool { return d.store.TaskUses(path) }

// forTasks implements tasks.Daemon.
type forTasks struct{ models }

func (d forTasks) Config() *config.Config       { return d.team.Config() }
func (d forTasks) OpenClaims() []messages.Claim { return d.board.Claims(messages.Query{}) }
func (d forTasks) GiveUp(cause error)           { d.team.giveUp(cause) }

func (d forTasks) Agent(name string, env messages.Env) agents.Agent {
	return d.agent(setup{messages.Enrolment{Name: name, Dir: "/"}, env, d.Config()})
}

func (d forTasks) Window(ctx context.Context, provider string) (string, int, error) {
	choices, loadErr := catalog.Load(d.home)
	settings, err := choices.ProviderNamed(provider)
	if err = cmp.Or(loadErr, err); err != nil {
		return provider, 0, messages.Fail(messages.Config, "%v", err)
	}
	window := cmp.Or(settings.ContextWindow, assumedCloudContext)
	if settings.Name == messages.Local {
		endpoint, release, err := d.Local(ctx)
		if err != nil {
			return settings.Name, 0, err
		}
		release()
		window = cmp.Or(endpoint.Context, settings.ContextWindow, agents.AssumedContext)
	}
	return settings.Name, min(window, cmp.Or(settings.ContextLimit, defaultContextLimit)), nil
}

func (d forTasks) CodePack(ctx context.Context, repo, worktree, request string, tokens int) string {
	text, _ := d.codePack(ctx, git.Main(repo), worktree, request, tokens)
	return text
}

func (d forTasks) QueryCode(ctx context.Context, repo, worktree, kind, name string) (string, error) {
	return d.queryCode(ctx, git.Main(repo), worktree, kind, name)
}
