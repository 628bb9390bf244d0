package tasks

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"bcode/actors/kit/git"
	"bcode/actors/kit/sandbox"
	"bcode/messages"
)

const (
	leftOutFolder = "left-out"
	// mostLeftOut are named in the ledger. Clean-up keeps them all.
	mostLeftOut = 200
	// What is larger has been built, not written.
	largestKept = 16 << 20
)

// leftOut lists what a worktree holds beyond its last commit, less installed dependencies and caches.
func (w worktrees) leftOut(ctx context.Context, repo messages.TaskRepo) ([]string, error) {
	// Without the standard exclusions, these are the ignored files and the nested repositories.
	args := []string{"ls-files", "-z", "--others", "--modified", "--directory", "--no-empty-directory"}
	for _, pattern := range neverPart() {
		args = append(args, "--exclude", pattern)
	}
	names, err := w.git.List(ctx, repo.Worktree, args...)
	// A secret file is emptied, and counts only if something has been written to it since.
	return slices.DeleteFunc(names, func(name string) bool { return sizeOf(filepath.Join(repo.Worktree, name)) == 0 }), err
}

// sizeOf stops counting soon after largestKept.
func sizeOf(path string) (size int64) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		if size > largestKept {
			return fs.SkipAll
		}
		return nil
	})
	return size
}

// keepLeftOut moves those files out of the worktrees, which are about to go.
func (w worktrees) keepLeftOut(ctx context.Context, task messages.Task) error {
	for _, repo := range task.Repos {
		worktree, gone := filepath.EvalSymlinks(repo.Worktree)
		if repo.Head == "" || gone != nil {
			continue
		}
		names, err := w.leftOut(ctx, repo)
		for _, name := range names {
			// A link in place of a tracked folder must not have a file outside moved.
			from := filepath.Join(repo.Worktree, name)
			if above, _ := filepath.EvalSymlinks(filepath.Dir(from)); above == filepath.Join(worktree, filepath.Dir(filepath.Clean(name))) && sizeOf(from) <= largestKept {
				to := filepath.Join(w.folder(task.ID), leftOutFolder, repo.Name, name)
				err = cmp.Or(err, os.MkdirAll(filepath.Dir(to), 0o700), os.Rename(from, to))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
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
	if err := w.keepLeftOut(ctx, task); err != nil {
		return task, fmt.Errorf("cannot save the files that its branch lacks, so it stays: %w", err)
	}
	for _, name := range []string{"work", cacheFolder, agentsFolder, viewsFolder} {
		err = cmp.Or(err, sandbox.RemoveAll(filepath.Join(t.folder(task.ID), name)))
	}
	for _, repo := range task.Repos {
		if err = cmp.Or(err, w.git.RemoveWorktree(ctx, repo.Path, repo.Worktree)); err == nil && wish.DeleteBranch {
			err = w.git.DeleteBranch(ctx, repo.Path, task.Branch)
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
