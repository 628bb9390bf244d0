package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"bcode/actors/kit/gate/plan"
	"bcode/actors/kit/git"
	"bcode/actors/kit/sandbox"
	"bcode/store/paths"
)

// slot is two copies of a repository and a build cache, kept between runs so that
// git and the compilers redo only what differs. One run at a time holds it.
//
// Only the base, when it is the user's own history, writes to the lasting cache. All
// else writes to a layer over it, which goes with the run.
type slot struct {
	dir  string
	lock *flock.Flock
	// candidate always holds the change. other holds the base, and each tree made from it.
	candidate, other *worktree
}

// SlotsOf is the folder of a repository's slots.
func SlotsOf(host sandbox.Host, repo string) string {
	// A container's compilers are not the host's.
	return filepath.Join(host.Home.Cache(), "gate", fmt.Sprintf("%.8x", sha256.Sum256([]byte(git.Main(repo)+"\x00"+host.Kind()))))
}

func takeSlot(host sandbox.Host, repo string) (*slot, error) {
	for n := 0; ; n++ {
		s := &slot{dir: filepath.Join(SlotsOf(host, repo), fmt.Sprint(n))}
		if err := os.MkdirAll(s.dir, 0o700); err != nil {
			return nil, err
		}
		s.lock = flock.New(filepath.Join(s.dir, "lock"))
		if free, err := s.lock.TryLock(); err != nil {
			return nil, err
		} else if !free {
			continue
		}
		s.candidate, s.other = &worktree{dir: filepath.Join(s.dir, "candidate")}, &worktree{dir: filepath.Join(s.dir, "other")}
		// After a run that was cut short, the copies may be in any state.
		if _, err := os.Stat(s.busyMark()); err == nil {
			if err := s.discard(s.candidate.dir, s.other.dir, s.objects()); err != nil {
				return nil, errors.Join(err, s.lock.Unlock())
			}
		}
		alternates := filepath.Join(s.objects(), "info/alternates")
		err := cmp.Or(os.WriteFile(s.busyMark(), nil, 0o600), os.MkdirAll(filepath.Dir(alternates), 0o700),
			os.WriteFile(alternates, []byte(filepath.Join(git.CommonDir(repo), "objects")+"\n"), 0o600))
		if err != nil {
			return nil, errors.Join(err, s.lock.Unlock())
		}
		return s, nil
	}
}

func (s *slot) objects() string  { return filepath.Join(s.dir, "objects") }
func (s *slot) busyMark() string { return filepath.Join(s.dir, "busy") }
func (s *slot) lasting() string  { return filepath.Join(s.dir, "cache") }

func (s *slot) discard(folders ...string) (err error) {
	for _, folder := range folders {
		err = cmp.Or(err, sandbox.RemoveAll(folder))
	}
	return err
}

func (s *slot) release(whole bool) {
	if s.discard(s.candidate.layer(), s.other.layer(), s.objects()) == nil && whole {
		_ = os.Remove(s.busyMark()) // if it stays, the next run makes the copies afresh
	}
	_ = s.lock.Unlock() // closing a file
}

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

// checkOut starts on the copies that are sure to be needed, and returns the wait for them.
func (j *judgement) checkOut(ctx context.Context) func() error {
	var both errgroup.Group
	both.Go(func() error { return j.show(ctx, j.candidate, j.head) })
	if slices.ContainsFunc(j.files, changesTests) {
		both.Go(func() error { return j.show(ctx, j.other, j.base) })
	}
	return both.Wait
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
		err = os.RemoveAll(filepath.Join(c.git.Own, "index"))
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
	_, err := c.git.Run(ctx, c.tree(), "read-tree", "--reset", "-u", c.shows.tree)
	if clean && err == nil {
		_, err = c.git.Run(ctx, c.tree(), append([]string{"clean", "-ffdq"}, flags...)...)
	}
	return cmp.Or(err, sandbox.Blank(c.tree(), c.secrets))
}

// tidy undoes what a command did to the tree, and returns the files concerned. With keep, new files stay.
func (c *worktree) tidy(ctx context.Context, keep bool) ([]string, error) {
	args := []string{"ls-files", "-z", "-t", "--modified", "--others", "--exclude-standard"}
	for _, name := range slices.Concat(plan.Leftovers, sandbox.Installed) {
		args = append(args, "--exclude", name)
	}
	listed, err := c.git.List(ctx, c.tree(), args...)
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
	if j.other.shows.tree == "" {
		if err := j.show(ctx, j.other, j.base); err != nil {
			return err
		}
	}
	edits := map[string]edit{}
	for i, c := range j.changes {
		// Writing a file that is as it was would only make the compilers do it again.
		if _, worn := j.other.worn[c.Path]; worn || pick(i) != j.before(i) {
			edits[c.Path] = pick(i)
		}
	}
	j.other.touched = true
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

// Prune deletes the slots that no run has taken for two weeks, and the scratch folders that a killed command has left.
func Prune(home paths.Paths) (err error) {
	const day = 24 * time.Hour
	olderThan := func(age time.Duration, pattern string) []string {
		names, _ := fs.Glob(os.DirFS(home.Cache()), pattern) // the pattern is ours
		return slices.DeleteFunc(names, func(name string) bool {
			info, err := os.Stat(filepath.Join(home.Cache(), name))
			return err != nil || time.Since(info.ModTime()) < age
		})
	}
	for _, name := range olderThan(day, "tmp/*") {
		err = cmp.Or(err, sandbox.RemoveAll(filepath.Join(home.Cache(), name)))
	}
	for _, name := range olderThan(14*day, "gate/*/*") {
		// The lock's own file stays, since another process may have it open.
		s := slot{dir: filepath.Join(home.Cache(), name)}
		lock := flock.New(filepath.Join(s.dir, "lock"))
		if free, _ := lock.TryLock(); free {
			err = cmp.Or(err, s.discard(filepath.Join(s.dir, "candidate"), filepath.Join(s.dir, "other"), s.lasting(), s.objects()), lock.Unlock())
		}
	}
	return err
}
