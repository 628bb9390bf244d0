// Package contracts finds what repositories offer to and use of each other, and pairs the two.
package contracts

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"bcode/actors/kit/git"
	sources "bcode/actors/kit/graph/files"
	"bcode/actors/kit/leaks"
)

const (
	// MaxFile is the size of the largest file that is read.
	MaxFile = 2 << 20
	// settled is how old a file's last change must be for its times to vouch for its content.
	settled = 2 * time.Second
)

// Tree is a repository's files: those of a commit, or of the checkout as it is now.
type Tree struct {
	// Repo is the repository's name, and Root its checkout. Commit is empty for the checkout's own files.
	Repo, Root, Commit string
	// Files are the regular ones, sorted. Those of a checkout are only the kinds that may hold endpoints.
	Files []File

	git git.Git
}

// File has a Version that changes with its content, or is empty if that cannot be told yet.
type File struct {
	Name, Version string
	Size          int64
}

// Checkout lists the files at root that git does not ignore.
func Checkout(ctx context.Context, g git.Git, repo, root string) (*Tree, error) {
	names, err := sources.List(ctx, g, root)
	if err != nil {
		return nil, err
	}
	t, now := &Tree{Repo: repo, Root: root, git: g}, time.Now()
	for _, name := range names {
		var info unix.Stat_t
		if formatOf(name) == otherFormat || unix.Lstat(filepath.Join(root, name), &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFREG {
			continue
		}
		f := File{Name: name, Size: info.Size}
		// The change time is the one that no program can set back.
		if changed := time.Unix(info.Ctim.Unix()); now.Sub(changed) > settled {
			f.Version = fmt.Sprint(info.Ino, info.Size, changed.UnixNano())
		}
		t.Files = append(t.Files, f)
	}
	return t, nil
}

// At lists the files of a commit.
func At(ctx context.Context, g git.Git, repo, root, commit string) (*Tree, error) {
	entries, err := g.List(ctx, root, "ls-tree", "-r", "-l", "-z", "--full-tree", "--end-of-options", commit)
	if err != nil {
		return nil, fmt.Errorf("cannot list the files of %s: %w", repo, err)
	}
	t := &Tree{Repo: repo, Root: root, Commit: commit, git: g}
	for _, entry := range entries {
		about, name, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(about); strings.HasPrefix(about, "100") {
			size, _ := strconv.ParseInt(fields[3], 10, 64) // an object that is missing fails when it is read
			t.Files = append(t.Files, File{name, fields[2], size})
		}
	}
	return t, nil
}

// Find returns the zero File if the tree has none of that name.
func (t *Tree) Find(name string) File {
	if i, found := slices.BinarySearchFunc(t.Files, name, func(f File, name string) int { return strings.Compare(f.Name, name) }); found {
		return t.Files[i]
	}
	return File{}
}

// Read returns one file's text, unless it is missing, secret or too large.
func (t *Tree) Read(ctx context.Context, name string) (string, error) {
	f := t.Find(name)
	if f.Name == "" || leaks.IsSecretPath(name) {
		return "", fmt.Errorf("%s has no file %s that may be read", t.Repo, name)
	} else if f.Size > MaxFile {
		return "", errTooLarge
	}
	texts, err := t.Texts(ctx, []File{f})
	if err != nil {
		return "", err
	}
	return texts[0], nil
}

var errTooLarge = fmt.Errorf("it is larger than %d MiB", MaxFile>>20)

// Texts returns files as UTF-8 with plain line ends. One that is binary, too large or gone is empty.
func (t *Tree) Texts(ctx context.Context, files []File) ([]string, error) {
	if t.Commit == "" {
		return t.fromDisk(files)
	}
	ids := make([]string, len(files))
	for i, f := range files {
		if f.Size <= MaxFile {
			ids[i] = f.Version
		}
	}
	texts, err := t.git.Blobs(ctx, t.Root, ids)
	for i, blob := range texts {
		text, _ := sources.Plain([]byte(blob))
		texts[i] = string(text)
	}
	return texts, err
}

func (t *Tree) fromDisk(files []File) ([]string, error) {
	reader, err := sources.Open(t.Root)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	texts := make([]string, len(files))
	for i, f := range files {
		text, _ := reader.Text(f.Name, MaxFile) // what is left out has no endpoints
		texts[i] = string(text)
	}
	return texts, nil
}
