package gate

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"bcode/actors/kit/gate/plan"
	"bcode/actors/kit/git"
	"bcode/actors/kit/sandbox"
)

// worktree is a copy that commands run in.
type worktree struct {
	dir     string
	git     git.Git
	shows   revision
	secrets []string
	view    []sandbox.Mount
	// worn are the files that differ from the revision on purpose.
	worn map[string]edit
	// touched is true once code other than the revision's own has run in it.
	touched bool
	// kept are the new files that a build has made.
	kept []string
}

func (c *worktree) tree() string  { return filepath.Join(c.dir, "tree") }
func (c *worktree) layer() string { return filepath.Join(c.dir, "layer") }

// edit is one version of one file.
type edit struct {
	mode git.Mode
	text string
}

// checkOut starts on the copies that are sure to be needed, and returns the wait for the change's.
func (j *judgement) checkOut(ctx context.Context) func() error {
	if slices.ContainsFunc(j.files, changesTests) {
		j.copyingBase.Go(func() error { return j.show(ctx, j.other, j.base) })
	}
	var copying errgroup.Group
	copying.Go(func() error { return j.show(ctx, j.candidate, j.head) })
	return copying.Wait
}

// readyBase makes the base's copy, or with pristine also undoes the variants in it.
func (j *judgement) readyBase(ctx context.Context, pristine bool) error {
	if err := j.copyingBase.Wait(); err != nil || (j.other.shows.tree != "" && (!pristine || !j.other.touched)) {
		return err
	}
	return j.show(ctx, j.other, j.base)
}

// show makes a copy hold a revision and nothing else.
func (j *judgement) show(ctx context.Context, c *worktree, r revision) (err error) {
	c.git = git.Git{Runner: j.git.Runner, Env: j.git.Env, Objects: j.objects(), Own: filepath.Join(c.dir, "git")}
	if c.shows.tree == "" {
		c.shows, c.secrets = r, Secrets(r.files, j.settings)
		c.view, err = sandbox.GitView(c.git.Own, j.Checkout, j.Repo, r.commit, len(c.secrets) > 0)
	}
	_, isNew := os.Stat(c.tree())
	if err = cmp.Or(err, os.MkdirAll(c.tree(), 0o700)); err == nil && isNew != nil {
		err = j.discard(filepath.Join(c.git.Own, "index"), filepath.Join(c.git.Own, "index.lock"))
	}
	if err == nil {
		err = c.restore(ctx, isNew == nil, "-x")
	}
	if err != nil && isNew == nil {
		// A command may have left something that git cannot remove.
		if err = sandbox.RemoveAll(c.tree()); err == nil {
			return j.show(ctx, c, r)
		}
	}
	c.touched, c.kept = false, nil
	return err
}

// restore undoes all changes to the revision's files, and with clean removes other files too.
func (c *worktree) restore(ctx context.Context, clean bool, flags ...string) error {
	c.worn = nil
	err := c.git.Reset(ctx, c.tree(), c.shows.tree)
	if clean && err == nil {
		_, err = c.git.Run(ctx, c.tree(), append([]string{"clean", "-ffdq"}, flags...)...)
	}
	return cmp.Or(err, sandbox.Blank(c.tree(), c.secrets))
}

// sparingBuilds has a git command pass over the folders of builds and packages.
func sparingBuilds(args ...string) []string {
	for _, name := range slices.Concat(plan.Leftovers, sandbox.Installed) {
		args = append(args, "--exclude", name)
	}
	return args
}

// tidy undoes what a command did to the tree, and returns the files concerned. With keep, new files stay.
func (c *worktree) tidy(ctx context.Context, keep bool) ([]string, error) {
	listed, err := c.git.List(ctx, c.tree(), sparingBuilds("ls-files", "-z", "-t", "--modified", "--others", "--exclude-standard")...)
	root, rootErr := os.OpenRoot(c.tree())
	if err = cmp.Or(err, rootErr); err != nil {
		return nil, err
	}
	defer root.Close()
	var effects []string
	edited := false
	for _, entry := range listed {
		tag, name, _ := strings.Cut(entry, " ")
		_, isWorn := c.worn[name]
		if _, isKept := slices.BinarySearch(c.kept, name); isKept || isWorn || slices.Contains(c.secrets, name) {
			continue
		}
		switch effects = append(effects, name); {
		case tag != "?":
			edited = true
		case !keep:
			err = cmp.Or(err, root.RemoveAll(name))
		}
	}
	if keep {
		c.kept = slices.Sorted(slices.Values(slices.Concat(c.kept, slices.DeleteFunc(slices.Clone(effects), c.shows.has))))
	}
	if worn := c.worn; edited && err == nil {
		err = cmp.Or(c.restore(ctx, false), c.wear(worn))
	}
	return effects, err
}

// wear writes the edits that the copy does not have yet.
func (c *worktree) wear(edits map[string]edit) error {
	root, err := os.OpenRoot(c.tree())
	if err != nil {
		return err
	}
	defer root.Close()
	var stale []string
	for name, e := range edits {
		if old, ok := c.worn[name]; !ok || old != e {
			stale = append(stale, name)
			// It fails where a folder has become a file, and then the file is gone already.
			_ = root.RemoveAll(name)
		}
	}
	for _, name := range stale {
		e, permissions := edits[name], fs.FileMode(0o644)
		if e.mode == git.Absent || e.mode == git.Submodule {
			continue
		} else if e.mode == git.Executable {
			permissions = 0o755
		}
		if err = root.MkdirAll(filepath.Dir(name), 0o755); err == nil && e.mode == git.Symlink {
			err = root.Symlink(e.text, name)
		} else if err == nil {
			err = root.WriteFile(name, []byte(e.text), permissions)
		}
		if err != nil {
			return fmt.Errorf("cannot make a tree to compare: %w", err)
		}
	}
	c.worn = edits
	return nil
}

// variant gives the base's copy the text that pick returns for each changed file.
func (j *judgement) variant(ctx context.Context, pick func(i int) edit) error {
	if err := j.readyBase(ctx, false); err != nil {
		return err
	}
	edits, otherTests := map[string]edit{}, false
	for i, c := range j.changes {
		now, worn := j.other.worn[c.Path]
		if !worn {
			now = j.before(i)
		}
		// Writing a file that is as it was would only make the compilers do it again.
		if next := pick(i); worn || next != now {
			edits[c.Path], otherTests = next, otherTests || (next != now && changesTests(j.files[i]))
		}
	}
	if j.other.touched = true; otherTests {
		// What one version of the tests has left, even in an ignored folder, could fail another and pass for evidence.
		if _, err := j.other.git.Run(ctx, j.other.tree(), sparingBuilds("clean", "-ffdqx")...); err != nil {
			return err
		}
		j.other.worn = nil
	}
	return j.other.wear(edits)
}

func (j *judgement) before(i int) edit { return edit{j.changes[i].Before.Mode, j.files[i].Before} }
func (j *judgement) after(i int) edit  { return edit{j.changes[i].After.Mode, j.files[i].After} }

// cacheChanged follows a run that wrote to the lasting cache. cargo takes a file that
// is older than its build as built, so the change's own files must be newer.
func (j *judgement) cacheChanged() error {
	root, err := os.OpenRoot(j.candidate.tree())
	if err != nil {
		return err
	}
	defer root.Close()
	for _, c := range j.changes {
		_ = root.Chtimes(c.Path, time.Now(), time.Now()) // it may be one that the change deletes
	}
	return j.discard(j.candidate.layer(), j.other.layer())
}
