package tasks

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bcode/messages"
)

const (
	leftOutFolder = "left-out"
	mostLeftOut   = 200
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
	names = slices.DeleteFunc(names, func(name string) bool { return sizeOf(filepath.Join(repo.Worktree, name)) == 0 })
	return names[:min(len(names), mostLeftOut)], err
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
func (w worktrees) keepLeftOut(task messages.Task) (err error) {
	for _, repo := range task.Repos {
		for _, name := range repo.LeftOut {
			from := filepath.Join(repo.Worktree, strings.TrimSuffix(name, "/"))
			if to := filepath.Join(w.folder(task.ID), leftOutFolder, repo.Name, name); exists(from) && sizeOf(from) <= largestKept {
				err = cmp.Or(err, os.MkdirAll(filepath.Dir(to), 0o700), os.Rename(from, to))
			}
		}
	}
	return err
}
