package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"bcode/actors/kit/git"
	"bcode/messages"
)

// merge returns onto's tree with the change from base to head in it. git's own merges
// need a worktree, or choose the base themselves.
func merge(ctx context.Context, g git.Git, dir, base, head, onto string) (string, error) {
	scratch, err := os.MkdirTemp("", "bcode-apply")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	wanted, wantedErr := g.Differences(ctx, dir, base, head)
	since, err := g.Differences(ctx, dir, base, onto)
	if err = cmp.Or(wantedErr, err); err != nil {
		return "", err
	}
	now, newFolders := map[string]git.Entry{}, map[string]bool{}
	for _, d := range since {
		now[d.Path] = d.After
		for folder := path.Dir(d.Path); d.After.Mode != git.Absent && folder != "."; folder = path.Dir(folder) {
			newFolders[folder] = true
		}
	}

	var removals, entries strings.Builder
	var conflicts []string
	for _, d := range wanted {
		result, clashes := d.After, newFolders[d.Path]
		for folder := path.Dir(d.Path); folder != "."; folder = path.Dir(folder) {
			clashes = clashes || cmp.Or(now[folder].Mode, git.Absent) != git.Absent
		}
		var err error
		if theirs, moved := now[d.Path]; moved && theirs != d.After {
			result, err = mergeFile(ctx, g, dir, scratch, d.Before, theirs, d.After)
		}
		switch line := fmt.Sprintf("%s %s\t%s\x00", result.Mode, result.ID, d.Path); {
		case err != nil || (clashes && result.Mode != git.Absent):
			conflicts = append(conflicts, d.Path)
		case result.Mode == git.Absent:
			removals.WriteString(line)
		default:
			entries.WriteString(line)
		}
	}
	if len(conflicts) > 0 {
		return "", fmt.Errorf("it conflicts with what is there now, in %s", messages.Brief(strings.Join(conflicts, ", "), 300))
	}
	g.Index = filepath.Join(scratch, "index")
	_, readErr := g.Run(ctx, dir, "read-tree", onto)
	_, updateErr := g.Feed(ctx, dir, removals.String()+entries.String(), "update-index", "-z", "--index-info")
	tree, err := g.Line(ctx, dir, "write-tree")
	return tree, cmp.Or(readErr, updateErr, err)
}

// mergeFile is for a file that both sides have changed.
func mergeFile(ctx context.Context, g git.Git, dir, scratch string, base, theirs, ours git.Entry) (merged git.Entry, err error) {
	texts, err := g.Blobs(ctx, dir, []string{theirs.ID, base.ID, ours.ID})
	if err != nil {
		return merged, err
	}
	var files []string
	for i, version := range []git.Entry{theirs, base, ours} {
		if !strings.HasPrefix(string(version.Mode), "100") {
			return merged, errors.New("one side has added it, removed it or changed its type")
		}
		files = append(files, filepath.Join(scratch, fmt.Sprint(i)))
		err = cmp.Or(err, os.WriteFile(files[i], []byte(texts[i]), 0o600))
	}
	_, mergeErr := g.Run(ctx, dir, append([]string{"merge-file", "--quiet"}, files...)...)
	if merged.Mode = theirs.Mode; ours.Mode != base.Mode {
		merged.Mode = ours.Mode
	}
	if err = cmp.Or(err, mergeErr); err == nil {
		merged.ID, err = g.Line(ctx, dir, "hash-object", "-w", "--no-filters", files[0])
	}
	return merged, err
}
