package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Pending lists the files in dir that may differ from the index. It leaves out ignored
// files, new ones that match exclude, and those that keep names.
func (g Git) Pending(ctx context.Context, dir string, keep func(name string) bool, exclude ...string) (present, gone []string, err error) {
	list := []string{"ls-files", "-z", "--others", "--exclude-standard"}
	for _, pattern := range exclude {
		list = append(list, "--exclude", pattern)
	}
	var listing errgroup.Group
	listing.Go(func() (err error) { present, err = g.List(ctx, dir, list...); return err })
	changes, changedErr := g.differences(ctx, dir, "diff-files", "-z", "--ignore-submodules=dirty")
	if err := cmp.Or(listing.Wait(), changedErr); err != nil {
		return nil, nil, err
	}
	present = slices.DeleteFunc(present, func(name string) bool { return strings.HasSuffix(name, "/") })
	for _, change := range g.lessTouchedLFS(ctx, dir, changes) {
		switch {
		case keep != nil && keep(change.Path):
		case change.After.Mode == Absent && change.Before.Mode != Absent:
			gone = append(gone, change.Path)
		default:
			present = append(present, change.Path)
		}
	}
	return present, gone, nil
}

// Snapshot adds what is Pending to the index, and returns that as a tree. `git add`
// would run a git inside a nested repository, with that one's filters.
func (g Git) Snapshot(ctx context.Context, dir string, keep func(name string) bool, exclude ...string) (string, error) {
	present, gone, err := g.Pending(ctx, dir, keep, exclude...)
	if err != nil {
		return "", err
	}
	update := func(names []string, flags ...string) (err error) {
		if len(names) > 0 {
			_, err = g.Feed(ctx, dir, strings.Join(names, "\x00"), slices.Concat([]string{"update-index"}, flags, []string{"-z", "--stdin"})...)
		}
		return err
	}
	if err := cmp.Or(update(gone, "--force-remove"), update(present, "--add", "--remove", "--replace")); err != nil {
		return "", err
	}
	return g.Line(ctx, dir, "write-tree")
}

// CopyIndex saves the index of the checkout at root as dest. It keeps the time,
// from which git tells whether a file may have changed since.
func CopyIndex(root, dest string) error {
	source := IndexFile(root)
	info, err := os.Stat(source)
	if err != nil {
		return os.RemoveAll(dest) // nothing has been added yet
	}
	content, err := os.ReadFile(source)
	return cmp.Or(err, os.WriteFile(dest, content, 0o600), os.Chtimes(dest, info.ModTime(), info.ModTime()))
}

// CommitTree makes a commit in bcode's name, and moves no branch.
func (g Git) CommitTree(ctx context.Context, dir, tree, message string, parents ...string) (string, error) {
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		g.Env = g.Env.With("GIT_"+role+"_NAME", "bcode").With("GIT_"+role+"_EMAIL", "bcode@localhost")
	}
	args := []string{"commit-tree", "--no-gpg-sign", tree, "-m", message}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return g.Line(ctx, dir, args...)
}

// Files lists all the paths in a tree.
func (g Git) Files(ctx context.Context, dir, tree string) ([]string, error) {
	return g.List(ctx, dir, "ls-tree", "-r", "-z", "--name-only", "--full-tree", tree)
}

// Mode is git's own spelling of a file's type.
type Mode string

const (
	Absent     Mode = "000000"
	Executable Mode = "100755"
	Symlink    Mode = "120000"
	Submodule  Mode = "160000"
)

// Entry is one version of a file.
type Entry struct {
	Mode Mode
	ID   string
}

// Difference is a path on which two trees differ.
type Difference struct {
	Path          string
	Before, After Entry
}

// Differences takes a renamed file as one removed and one added.
func (g Git) Differences(ctx context.Context, dir, before, after string) ([]Difference, error) {
	return g.differences(ctx, dir, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", before, after, "--")
}

// differences runs a command that prints git's raw format.
func (g Git) differences(ctx context.Context, dir string, args ...string) ([]Difference, error) {
	listed, err := g.List(ctx, dir, args...)
	if err != nil {
		return nil, err
	}
	var all []Difference
	for pair := range slices.Chunk(listed, 2) {
		f := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		all = append(all, Difference{pair[1], Entry{Mode(f[0]), f[2]}, Entry{Mode(f[1]), f[3]}})
	}
	return all, nil
}

// Blobs returns the content of each object, given by id or as TREE:PATH. One that does not exist, or is a submodule, is empty.
func (g Git) Blobs(ctx context.Context, dir string, objects []string) ([]string, error) {
	contents := make([]string, len(objects))
	if len(objects) == 0 {
		return contents, nil
	}
	out, err := g.Feed(ctx, dir, strings.Join(objects, "\n")+"\n", "cat-file", "--batch=%(objectsize)")
	for i := 0; i < len(objects) && err == nil; i++ {
		var header string
		if header, out, _ = strings.Cut(out, "\n"); strings.HasSuffix(header, " missing") || strings.HasSuffix(header, " submodule") {
			continue
		}
		size, sizeErr := strconv.Atoi(header)
		if sizeErr != nil || size >= len(out) {
			return nil, fmt.Errorf("git cat-file: cannot read %s", objects[i])
		}
		contents[i], out = out[:size], out[size+1:]
	}
	return contents, err
}
