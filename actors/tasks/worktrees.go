package tasks

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"bcode/actors/kit/coder"
	"bcode/actors/kit/gate"
	"bcode/actors/kit/gate/plan"
	"bcode/actors/kit/git"
	"bcode/actors/kit/sandbox"
	"bcode/messages"
	"bcode/store/config"
)

// The parts of a task's folder, beside its worktrees. Agents can write to the first two.
const (
	cacheFolder    = "cache"
	agentsFolder   = "agents"
	viewsFolder    = "views"
	frontierFolder = "frontier"
)

// worktrees are a task's, as the host's git uses them.
type worktrees struct {
	*Tasks
	id  string
	git git.Git
}

func (t *Tasks) worktrees(id string, env messages.Env) worktrees {
	return worktrees{t, id, git.Git{Runner: t.Runner, Env: env}}
}

func neverPart() []string { return append(gate.NeverPart(), "*"+coder.Scrap) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// prepare makes the worktrees that are missing, from the branch if there is one.
func (w worktrees) prepare(ctx context.Context, task messages.Task) error {
	for i, repo := range task.Repos {
		if !git.Exists(repo.Path) {
			return blocked{Code: messages.CannotWork, Cause: "the repository " + repo.Path + " is gone", Hint: "put it back"}
		}
		git.Unlock(repo.Path, repo.Worktree, task.Branch)
		if repo.Head != "" && exists(repo.Worktree) {
			continue
		}
		// The ledger forgets it first, so that half of a checkout is never taken for an agent's work.
		setHead := func(head string) error {
			now := repo
			if now.Head = head; head != "" && head != repo.Base {
				if err := w.measure(ctx, &now); err != nil {
					return err
				}
			}
			_, err := w.update(w.id, func(e *entry) error { e.Repos[i] = now; return nil })
			return err
		}
		if repo.Head != "" || exists(repo.Worktree) || w.git.Commit(ctx, repo.Path, "refs/heads/"+task.Branch) != "" {
			if err := cmp.Or(setHead(""), w.git.RemoveWorktree(ctx, repo.Path, repo.Worktree)); err != nil {
				return err
			}
		}
		err := cmp.Or(os.MkdirAll(filepath.Dir(repo.Worktree), 0o700), git.Exclude(repo.Path, w.Home.Data))
		if err = cmp.Or(err, w.git.AddWorktree(ctx, repo.Path, repo.Worktree, task.Branch, cmp.Or(repo.Head, repo.Start), true)); err != nil {
			return fmt.Errorf("cannot make the worktree: %w", err)
		}
		if err := setHead(w.git.Commit(ctx, repo.Worktree, "HEAD")); err != nil {
			return err
		}
	}
	return nil
}

// layout is what the base commit says of a repository.
type layout struct {
	secrets, projects []string
	// instructions is its AGENTS.md.
	instructions string
	gitmodules   string
}

func (w worktrees) layout(ctx context.Context, repo messages.TaskRepo) (l layout, err error) {
	files, filesErr := w.git.Files(ctx, repo.Path, repo.Base)
	texts, err := w.git.Blobs(ctx, repo.Path, []string{repo.Base + ":" + config.VerificationFile, repo.Base + ":AGENTS.md", repo.Base + ":.gitmodules"})
	if err = cmp.Or(filesErr, err); err != nil {
		return l, err
	}
	settings, _ := config.ParseVerification(texts[0]) // the gate says what is wrong with it
	return layout{gate.Secrets(files, cmp.Or(settings, &config.Verification{})), plan.Projects(files), strings.TrimPrefix(texts[1], "\ufeff"), texts[2]}, nil
}

// place readies the worktrees for an agent. With several, commands start in the folder that holds them all.
func (w worktrees) place(ctx context.Context, task messages.Task, runner sandbox.Runner) (place coder.Place, instructions string, err error) {
	var rooms []sandbox.Room
	for _, repo := range task.Repos {
		l, err := w.layout(ctx, repo)
		if err = cmp.Or(err, w.git.CheckBranch(ctx, repo.Worktree, repo.Path, task.Branch)); err != nil {
			return place, "", err
		}
		view := filepath.Join(w.folder(w.id), viewsFolder, repo.Name)
		mounts, err := sandbox.GitView(view, repo.Worktree, repo.Path, repo.Head, len(l.secrets) > 0)
		if err = cmp.Or(err, git.CopyIndex(repo.Worktree, filepath.Join(view, "index")), sandbox.Blank(repo.Worktree, l.secrets)); err != nil {
			return place, "", err
		}
		submodules, _ := sandbox.Submodules(repo.Path, l.gitmodules)
		rooms = append(rooms, sandbox.Room{Lent: submodules, Dir: repo.Worktree, Checkout: repo.Path, Projects: l.projects, Mounts: mounts})
		if text := strings.TrimSpace(l.instructions); text != "" {
			instructions += "\n\nThe instructions of " + repo.Name + ", from its AGENTS.md:\n" + text
		}
	}
	place = coder.Place{Sandbox: runner, Room: rooms[0]}
	place.Room.Cache.Dir, place.Room.Beside = filepath.Join(w.folder(w.id), cacheFolder), rooms[1:]
	if len(rooms) > 1 {
		place.Dir = ".."
	}
	return place, instructions, nil
}

// snapshot returns a worktree's files as a tree, with the secret ones as they were before they were emptied.
func (w worktrees) snapshot(ctx context.Context, g git.Git, task messages.Task, repo messages.TaskRepo) (string, error) {
	l, err := w.layout(ctx, repo)
	if err = cmp.Or(err, w.git.CheckBranch(ctx, repo.Worktree, repo.Path, task.Branch)); err != nil {
		return "", err
	}
	return g.Snapshot(ctx, repo.Worktree, func(name string) bool { return slices.Contains(l.secrets, name) }, neverPart()...)
}

// checkpoint commits what has changed in each worktree, and records where its branch is.
func (w worktrees) checkpoint(ctx context.Context, message string) (messages.Task, error) {
	task, err := w.Store.Task(w.id)
	moved, differs := false, false
	for i := 0; i < len(task.Repos) && err == nil; i++ {
		repo := &task.Repos[i]
		before := repo.Head
		if before == "" || !git.Exists(repo.Path) {
			continue
		}
		repo.Head = cmp.Or(w.git.Commit(ctx, repo.Path, "refs/heads/"+task.Branch), before)
		if was := repo.LeftOut; exists(repo.Worktree) {
			if err = w.commit(ctx, task, repo, message); err == nil {
				repo.LeftOut, err = w.leftOut(ctx, *repo)
				repo.LeftOut = repo.LeftOut[:min(len(repo.LeftOut), mostLeftOut)]
			}
			differs = differs || !slices.Equal(was, repo.LeftOut)
		}
		if repo.Head != before && err == nil {
			moved, err = true, w.measure(ctx, repo)
		}
	}
	if err != nil || (!moved && !differs) {
		return task, err
	}
	return w.update(w.id, func(e *entry) error {
		// What the gate showed was of other work.
		if e.Repos = task.Repos; moved && e.Verification != messages.Failing {
			e.Verification, e.Summary = messages.NotVerified, ""
		}
		return nil
	})
}

func (w worktrees) commit(ctx context.Context, task messages.Task, repo *messages.TaskRepo, message string) error {
	git.Unlock(repo.Path, repo.Worktree, task.Branch)
	tree, err := w.snapshot(ctx, w.git, task, *repo)
	if was, _ := w.git.Line(ctx, repo.Path, "rev-parse", repo.Head+"^{tree}"); err != nil || tree == was {
		return err
	}
	commit, err := w.git.CommitTree(ctx, repo.Path, tree, message+": "+messages.Brief(task.Request, 60), repo.Head)
	if err == nil {
		_, err = w.git.Run(ctx, repo.Path, "update-ref", "refs/heads/"+task.Branch, commit, repo.Head)
	}
	repo.Head = commit
	return err
}

func (w worktrees) measure(ctx context.Context, repo *messages.TaskRepo) error {
	lines, err := w.git.List(ctx, repo.Path, "diff-tree", "-r", "-z", "--numstat", "--no-renames", repo.Base, repo.Head)
	repo.Changed, repo.Added, repo.Removed = []string{}, 0, 0
	for _, line := range lines {
		fields := strings.SplitN(line, "\t", 3)
		// A binary file has dashes, and no lines.
		added, _ := strconv.Atoi(fields[0])
		removed, _ := strconv.Atoi(fields[1])
		if repo.Added, repo.Removed = repo.Added+added, repo.Removed+removed; len(repo.Changed) < messages.MaxClaimFiles {
			repo.Changed = append(repo.Changed, fields[2])
		}
	}
	return err
}

// Diff includes what is not committed yet.
func (t *Tasks) Diff(ctx context.Context, wish messages.TaskShell) ([]messages.RepoDiff, error) {
	task, err := t.Store.Task(wish.ID)
	if err != nil {
		return nil, err
	}
	w, diffs := t.worktrees(task.ID, wish.Env), []messages.RepoDiff{}
	for _, repo := range task.Repos {
		work := cmp.Or(repo.Head, repo.Start)
		if repo.Head != "" && exists(repo.Worktree) {
			g := w.git
			g.Index = filepath.Join(t.Home.Scratch(), messages.NewID("index"))
			if err = git.CopyIndex(repo.Worktree, g.Index); err == nil {
				work, err = w.snapshot(ctx, g, task, repo)
			}
			_ = os.Remove(g.Index) // the next daemon empties the folder anyway
		}
		var flags []string
		if wish.Exact {
			flags = []string{"--binary"}
		}
		patch, patchErr := w.patch(ctx, repo, work, flags...)
		if err = cmp.Or(err, patchErr); err != nil {
			return nil, err
		} else if patch != "" && wish.Exact {
			diffs = append(diffs, messages.RepoDiff{Repo: repo.Name, Exact: []byte(patch)})
		} else if patch != "" {
			diffs = append(diffs, messages.RepoDiff{Repo: repo.Name, Patch: patch})
		}
	}
	return diffs, nil
}

func (w worktrees) patch(ctx context.Context, repo messages.TaskRepo, work string, flags ...string) (string, error) {
	return w.git.Run(ctx, repo.Path, slices.Concat([]string{"diff-tree", "-p", "-M", "--no-ext-diff", "--no-textconv"}, flags, []string{repo.Base, work})...)
}

func heads(task messages.Task) string {
	var all []string
	for _, repo := range task.Repos {
		all = append(all, repo.Head)
	}
	return strings.Join(all, " ")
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
