// Package apply brings verified work into the user's checkouts: all of it, or none.
package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"bcode/actors/kit/git"
	"bcode/messages"
)

// Work is the change from Base to Head, to bring into one checkout.
type Work struct {
	Name, Checkout, Base, Head string
	// Applied are commits below Head, newest first, whose work has been brought in before.
	Applied []string
}

// Result is what one checkout got. Commit is empty if the files are only staged.
type Result struct {
	Repo   string   `json:"repo"`
	Path   string   `json:"path"`
	Files  []string `json:"files"`
	Commit string   `json:"commit"`
	Note   string   `json:"note,omitempty"`
}

// step takes a checkout from its commit to a tree.
type step struct {
	Result
	from, to string
}

// All stages each work, and with a message commits it too. It first works out every
// result away from the checkouts, so that a refusal changes none of them.
func All(ctx context.Context, g git.Git, works []Work, message string) (results []Result, err error) {
	var steps []step
	for _, work := range works {
		s, err := plan(ctx, g, work)
		if err != nil {
			return nil, fmt.Errorf("cannot apply it to %s: %w; nothing has been changed", work.Checkout, err)
		}
		if len(s.Files) > 0 {
			steps = append(steps, s)
		}
	}
	if len(steps) == 0 {
		return nil, errors.New("there is nothing to apply: the checkout has all of it already")
	}
	// From here on, stopping would leave the work half done.
	ctx = context.WithoutCancel(ctx)
	for i, s := range steps {
		if err := move(ctx, g, s.Path, s.from, s.to); err != nil {
			for _, done := range steps[:i] {
				err = errors.Join(err, move(ctx, g, done.Path, done.to, done.from))
			}
			return nil, fmt.Errorf("cannot apply it to %s, so what was applied is taken back: %w", s.Path, err)
		}
	}
	for _, s := range steps {
		if message != "" {
			if s.Commit, err = commit(ctx, g, s, message); err != nil {
				s.Commit, s.Note = "", "staged but not committed ("+messages.Brief(err.Error(), 200)+"); set git's user.name and user.email, then run `git commit`"
			}
		}
		results = append(results, s.Result)
	}
	return results, nil
}

// CheckClean refuses a checkout with changes to tracked files, or in the middle of something.
func CheckClean(ctx context.Context, g git.Git, checkout string) error {
	if operation := g.Unfinished(ctx, checkout); operation != "" {
		return fmt.Errorf("a %s is in progress there: finish it first", operation)
	}
	dirty, err := g.List(ctx, checkout, "status", "--porcelain", "-z", "--untracked-files=no", "--ignore-submodules=dirty", "--no-renames")
	for _, entry := range dirty {
		// Without running its filter, as of Git LFS, there is no telling whether a file has changed. git will not overwrite it.
		state, name := entry[:2], entry[3:]
		if filter, _ := g.Run(ctx, checkout, "check-attr", "-z", "filter", "--", name); state != " M" || strings.HasSuffix(filter, "\x00unspecified\x00") {
			return fmt.Errorf("it has uncommitted changes, as in %s: commit or stash them first", name)
		}
	}
	return err
}

func plan(ctx context.Context, g git.Git, work Work) (s step, err error) {
	s = step{Result: Result{Repo: work.Name, Path: work.Checkout, Files: []string{}}, from: g.Commit(ctx, work.Checkout, "HEAD")}
	if err := CheckClean(ctx, g, work.Checkout); err != nil {
		return s, err
	}
	// Earlier work was applied without its history. It counts as there unless it would go in again as new.
	for _, earlier := range work.Applied {
		tree, err := merge(ctx, g, work.Checkout, work.Base, earlier, s.from)
		if lacks, _ := g.Differences(ctx, work.Checkout, s.from, cmp.Or(tree, s.from)); err != nil || len(lacks) == 0 {
			work.Base = earlier
			break
		}
	}
	if s.to, err = merge(ctx, g, work.Checkout, work.Base, work.Head, s.from); err != nil {
		return s, err
	}
	differences, err := g.Differences(ctx, work.Checkout, s.from, s.to)
	tracked := map[string]bool{}
	for _, d := range differences {
		s.Files, tracked[d.Path] = append(s.Files, d.Path), d.Before.Mode != git.Absent
	}
	for _, d := range differences {
		if name := inTheWay(work.Checkout, d.Path, tracked); name != "" && !tracked[d.Path] {
			return s, fmt.Errorf("%s is in the way, and git does not track it: move it first", name)
		}
	}
	return s, err
}

// inTheWay finds a file that a new one would replace: at its path, above it or below it. git would overwrite one that it ignores.
func inTheWay(checkout, added string, tracked map[string]bool) (found string) {
	for name := added; name != "."; name = filepath.Dir(name) {
		if info, err := os.Lstat(filepath.Join(checkout, name)); err == nil && !info.IsDir() && !tracked[name] {
			return name
		}
	}
	_ = filepath.WalkDir(filepath.Join(checkout, added), func(path string, entry fs.DirEntry, err error) error {
		if name := strings.TrimPrefix(path, checkout+"/"); err == nil && !entry.IsDir() && !tracked[name] {
			found = name
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// move changes the index and the files together, and refuses before it changes either.
func move(ctx context.Context, g git.Git, checkout, from, to string) error {
	// Without this, a file that was only touched counts as changed. What is really changed is refused below.
	_, _ = g.Run(ctx, checkout, "update-index", "-q", "--ignore-submodules", "--refresh")
	_, err := g.Run(ctx, checkout, "read-tree", "-m", "-u", from, to)
	return err
}

func commit(ctx context.Context, g git.Git, s step, message string) (string, error) {
	id, err := g.Line(ctx, s.Path, "commit-tree", "--no-gpg-sign", s.to, "-p", s.from, "-m", message)
	if err == nil {
		_, err = g.Run(ctx, s.Path, "update-ref", "-m", "bcode apply", "HEAD", id, s.from)
	}
	return id, err
}

// Message is a commit's: the first line of what was asked for, and where it came from.
func Message(request, origin string) string {
	const longestSubject = 72
	subject, _, _ := strings.Cut(strings.TrimSpace(request), "\n")
	subject = messages.Brief(subject, longestSubject+1)
	return strings.TrimSpace(strings.ToValidUTF8(subject[:min(len(subject), longestSubject)], "")) + "\n\n" + origin + "\n"
}
