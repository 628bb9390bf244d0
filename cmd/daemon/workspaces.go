package daemon

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"bcode/actors/kit/git"
	"bcode/actors/kit/workspace"
	"bcode/messages"
	"bcode/store"
)

// reposIn returns the workspace with just the repositories that scope chooses.
func (d *daemon) reposIn(scope messages.Scope) (messages.Workspace, error) {
	w, err := d.workspaceOf(scope)
	if err == nil {
		w, err = workspace.Narrow(w, scope.Repos)
	}
	for _, repo := range w.Repos {
		if err == nil && !git.Exists(repo.Path) {
			err = fmt.Errorf("the repository %s is no longer at %s: run `bcode workspace disable -w %s %[1]s`", repo.Name, repo.Path, w.Name)
		}
	}
	return w, err
}

// checkoutsIn is reposIn for reading: a worktree that the caller stands in takes its repository's place.
func (d *daemon) checkoutsIn(scope messages.Scope) (messages.Workspace, error) {
	w, err := d.reposIn(scope)
	here, _ := git.Root(scope.Shell.Dir)
	for i, repo := range w.Repos {
		if err == nil && here != "" && git.Main(here) == repo.Path {
			w.Repos[i].Path = here
		}
	}
	return w, err
}

// leftOut explains why a query passed over the repository that its caller stands in. It is nil if it did not.
func (d *daemon) leftOut(query messages.CodeQuery) error {
	here, _ := git.Root(query.Scope.Shell.Dir)
	if here == "" || query.Root != "" || len(query.Scope.Repos) > 0 {
		return nil
	}
	w, _ := d.workspaceOf(query.Scope) // the query has reported it
	if _, err := workspace.Narrow(w, []string{git.Main(here)}); err != nil && messages.KindOf(err) != messages.NotFound {
		return err
	}
	return nil
}

// workspaceOf registers the caller's repository, if it is unknown.
func (d *daemon) workspaceOf(scope messages.Scope) (messages.Workspace, error) {
	here, err := narrowTo(scope.Shell.Place)
	if err != nil {
		return messages.Workspace{}, err
	}
	return d.editWorkspaces(func(set workspace.Set) (*messages.Workspace, error) { return set.Choose(scope.Workspace, here) })
}

// shownWorkspace is the current one until it has a repository, so that `show` can follow `create`.
func (d *daemon) shownWorkspace(scope messages.Scope) (messages.Workspace, error) {
	all, err := d.store.Workspaces()
	if slices.ContainsFunc(all.All, func(w messages.Workspace) bool { return w.Name == all.Current && len(w.Repos) == 0 }) {
		scope.Workspace = cmp.Or(scope.Workspace, all.Current)
	} else if err != nil {
		return messages.Workspace{}, err
	}
	return d.workspaceOf(scope)
}

func (d *daemon) workspaces(struct{}) (messages.Workspaces, error) {
	all, err := d.store.Workspaces()
	all.All, all.LastChange = append([]messages.Workspace{}, all.All...), ""
	return all, err
}

// editWorkspaces stores what edit changed, and starts to index what it brought into use.
func (d *daemon) editWorkspaces(edit func(workspace.Set) (*messages.Workspace, error)) (messages.Workspace, error) {
	d.intel.workspaces.Lock()
	defer d.intel.workspaces.Unlock()
	before, beforeErr := d.store.Workspaces()
	after, err := d.store.Workspaces()
	if err = cmp.Or(beforeErr, err); err != nil {
		return messages.Workspace{}, err
	}
	w, err := edit(workspace.Set{Workspaces: &after})
	if err != nil {
		return messages.Workspace{}, err
	} else if reflect.DeepEqual(before, after) {
		return *w, nil
	}
	batch := store.Batch{}
	batch.PutWorkspaces(after)
	if err := d.store.Commit(batch); err != nil {
		return *w, err
	}
	for _, repo := range w.Repos {
		known := slices.ContainsFunc(before.All, func(old messages.Workspace) bool { return slices.Contains(old.Repos, repo) })
		if repo.Enabled && !known {
			d.indexSoon(repo.Path)
		}
	}
	return *w, nil
}

func (d *daemon) changeWorkspace(change messages.WorkspaceChange) (messages.Workspace, error) {
	here, err := narrowTo(change.Scope.Shell.Place)
	if err != nil {
		return messages.Workspace{}, err
	}
	return d.editWorkspaces(func(set workspace.Set) (*messages.Workspace, error) {
		repeated := change.ID != "" && set.LastChange == change.ID
		set.LastChange = change.ID
		if change.Action == messages.CreateWorkspace && !repeated {
			return set.Create(change.Scope.Workspace)
		}
		// After `create` or `use`, a change is meant for that workspace wherever the user stands.
		w, err := set.Choose(cmp.Or(change.Scope.Workspace, set.Current), here)
		if err != nil && change.Action == messages.AddRepo && change.Scope.Workspace == "" && len(set.All) == 0 {
			w, err = set.Create("default")
		}
		if err != nil || repeated {
			return w, err
		} else if change.Action == messages.UseWorkspace {
			set.Current = w.Name
			return w, nil
		}
		return w, d.changeRepo(w, change)
	})
}

func (d *daemon) changeRepo(w *messages.Workspace, change messages.WorkspaceChange) error {
	if change.Action == messages.AddRepo {
		root, err := git.Root(change.Path)
		if err != nil {
			return err
		} else if !git.Exists(git.Main(root)) {
			return fmt.Errorf("cannot add %s: its repository has no main checkout", change.Path)
		}
		return workspace.Add(w, change.Repo, git.Main(root))
	}
	i, err := workspace.Find(w, change.Repo)
	switch {
	case err != nil:
		return err
	case change.Action == messages.EnableRepo || change.Action == messages.DisableRepo:
		w.Repos[i].Enabled = change.Action == messages.EnableRepo
	case change.Action != messages.RemoveRepo:
		return fmt.Errorf("cannot %q a workspace", change.Action)
	case d.taskUses(w.Repos[i].Path):
		return fmt.Errorf("cannot remove %s: a task has used it; run `bcode workspace disable %[1]s` instead", w.Repos[i].Name)
	default:
		w.Repos = slices.Delete(w.Repos, i, i+1)
	}
	return nil
}
