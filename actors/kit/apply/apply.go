// Package apply brings verified work into the user's checkouts: all of it, or none.
package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bcode/actors/kit/git"
	"bcode/messages"
)

// Work is a commit to bring into one checkout.
type Work struct {
	Name, Checkout, Head string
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
				s.Commit, s.Note = "", "it stays staged, since git cannot commit ("+messages.Brief(err.Error(), 200)+"); set user.name and user.email"
			}
		}
		results = append(results, s.Result)
	}
	return results, nil
}

// CheckClean refuses a checkout with changes to tracked files, or in the middle of something.
func CheckClean(ctx context.Context, g git.Git, checkout string) error {
	if operation := git.Unfinished(checkout); operation != "" {
		return fmt.Errorf("a %s is in progress there: finish it first", operation)
	}
	dirty, err := g.List(ctx, checkout, "status", "--porcelain", "-z", "--untracked-files=no", "--ignore-submodules=dirty", "--no-renames")
	if len(dirty) > 0 {
		return fmt.Errorf("it has uncommitted changes, as in %s: commit or stash them first", dirty[0][len("XY "):])
	}
	return err
}

func plan(ctx context.Context, g git.Git, work Work) (s step, err error) {
	s = step{Result: Result{Repo: work.Name, Path: work.Checkout, Files: []string{}}, from: g.Commit(ctx, work.Checkout, "HEAD")}
	if err := CheckClean(ctx, g, work.Checkout); err != nil {
		return s, err
	}
	fork, err := g.Line(ctx, work.Checkout, "merge-base", s.from, work.Head)
	if err != nil {
		return s, errors.New("what is checked out there shares no history with the work")
	}
	// Earlier work was applied without its history. It counts as there unless it would go in again as new.
	for _, earlier := range work.Applied {
		tree, err := merge(ctx, g, work.Checkout, fork, earlier, s.from)
		if lacks, _ := g.Differences(ctx, work.Checkout, s.from, cmp.Or(tree, s.from)); err != nil || len(lacks) == 0 {
			fork = earlier
			break
		}
	}
	if s.to, err = merge(ctx, g, work.Checkout, fork, work.Head, s.from); err != nil {
		return s, err
	}
	differences, err := g.Differences(ctx, work.Checkout, s.from, s.to)
	for _, d := range differences {
		s.Files = append(s.Files, d.Path)
	}
	for _, d := range differences {
		// git would overwrite a file that it ignores.
		for name := d.Path; d.Before.Mode == git.Absent && name != "."; name = filepath.Dir(name) {
			info, err := os.Lstat(filepath.Join(work.Checkout, name))
			replaced := name != d.Path && slices.Contains(s.Files, name)
			if err == nil && !info.IsDir() && !replaced {
				return s, fmt.Errorf("%s is in the way, and git does not track it: move it first", name)
			}
		}
	}
	return s, err
}

// merge returns onto's tree with the change from base to head in it.
func merge(ctx context.Context, g git.Git, dir, base, head, onto string) (string, error) {
	scratch, err := os.MkdirTemp("", "bcode-apply")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	g.Index = filepath.Join(scratch, "index")
	if _, err := g.Run(ctx, dir, "read-tree", "-i", "-m", "--aggressive", base, onto, head); err != nil {
		return "", err
	}
	unmerged, err := g.List(ctx, dir, "ls-files", "-z", "--unmerged")
	versions := map[string][]string{}
	var names, conflicts []string
	for _, entry := range unmerged {
		version, name, _ := strings.Cut(entry, "\t")
		if versions[name] = append(versions[name], version); len(versions[name]) == 1 {
			names = append(names, name)
		}
	}
	for _, name := range names {
		entry, mergeErr := mergeFile(ctx, g, dir, scratch, versions[name])
		if mergeErr != nil {
			conflicts = append(conflicts, name)
		} else if err == nil {
			_, err = g.Feed(ctx, dir, entry+"\t"+name+"\x00", "update-index", "-z", "--index-info")
		}
	}
	if len(conflicts) > 0 {
		return "", fmt.Errorf("it conflicts with what is there now, in %s", messages.Brief(strings.Join(conflicts, ", "), 300))
	} else if err != nil {
		return "", err
	}
	return g.Line(ctx, dir, "write-tree")
}

// mergeFile takes the lines "MODE ID STAGE" of a file that both sides have changed, and returns "MODE ID".
func mergeFile(ctx context.Context, g git.Git, dir, scratch string, versions []string) (string, error) {
	var modes, ids, files []string
	for i, version := range versions {
		fields := strings.Fields(version)
		modes, ids, files = append(modes, fields[0]), append(ids, fields[1]), append(files, filepath.Join(scratch, fmt.Sprint(i)))
	}
	if len(versions) != 3 || slices.ContainsFunc(modes, func(mode string) bool { return !strings.HasPrefix(mode, "100") }) {
		return "", errors.New("one side has added it, removed it or changed its type")
	}
	texts, err := g.Blobs(ctx, dir, ids)
	for i, text := range texts {
		err = cmp.Or(err, os.WriteFile(files[i], []byte(text), 0o600))
	}
	if err == nil {
		_, err = g.Run(ctx, dir, "merge-file", "--quiet", files[1], files[0], files[2])
	}
	if err != nil {
		return "", err
	}
	id, err := g.Line(ctx, dir, "hash-object", "-w", "--no-filters", files[1])
	if modes[1] == modes[0] {
		return modes[2] + " " + id, err
	}
	return modes[1] + " " + id, err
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
