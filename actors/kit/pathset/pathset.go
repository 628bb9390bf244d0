// Package pathset says what the paths, folders and globs of a claim cover.
//
// An entry is relative to the top of a checkout. A folder ends in a slash. A glob
// has *, ?, [a-z], {a,b} or **, and one that ends in /* covers all below, as in git.
package pathset

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"bcode/messages"
)

// Limits that keep the comparison of two entries quick.
const (
	maxEntryBytes   = 1024
	maxAlternatives = 64
)

// Normalize turns what the user typed in dir into entries of the checkout at root.
// With an empty root, they are only tidied.
func Normalize(typed []string, root, dir string) ([]string, error) {
	if len(typed) > messages.MaxClaimFiles {
		return nil, fmt.Errorf("cannot claim more than %d paths at once: claim their folders", messages.MaxClaimFiles)
	}
	entries := []string{}
	for _, written := range typed {
		if written = strings.TrimSpace(written); written == "" {
			continue
		}
		entry, err := normalize(written, root, dir)
		if err != nil {
			return nil, fmt.Errorf("cannot claim %q: %w", messages.Brief(written, 80), err)
		}
		if !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

func normalize(written, root, dir string) (string, error) {
	if len(written) > maxEntryBytes || len(alternatives(written)) > maxAlternatives {
		return "", fmt.Errorf("it is over %d bytes, or stands for over %d alternatives", maxEntryBytes, maxAlternatives)
	}
	entry, isFolder := path.Clean(written), strings.HasSuffix(written, "/")
	if root != "" {
		full := entry
		if !filepath.IsAbs(full) {
			full = filepath.Join(dir, entry)
		}
		entry, _ = filepath.Rel(root, Resolve(full))
		if !filepath.IsLocal(entry) {
			return "", fmt.Errorf("it is outside the repository %s", root)
		}
		info, err := os.Stat(full)
		isFolder = isFolder || (err == nil && info.IsDir())
	}
	switch {
	case entry == ".":
		return "**", nil
	case isFolder:
		return entry + "/", nil
	}
	return entry, nil
}

// Resolve follows links in the folders of a path that need not exist.
func Resolve(full string) string {
	if info, err := os.Stat(full); err == nil && info.IsDir() {
		if resolved, err := filepath.EvalSymlinks(full); err == nil {
			return resolved
		}
	}
	if parent := filepath.Dir(full); parent != full {
		return filepath.Join(Resolve(parent), filepath.Base(full))
	}
	return full
}

func isGlob(entry string) bool { return strings.ContainsAny(entry, "*?[{") }

// patterns gives the entry as doublestar patterns without braces.
func patterns(entry string) (all []string) {
	for _, one := range alternatives(entry) {
		switch name := path.Base(one); {
		case strings.HasSuffix(one, "/"):
			one += "**"
		case strings.HasSuffix(one, "/*"), !isGlob(name) && !strings.Contains(name, ".") && name == strings.ToLower(name):
			// A plain name such as src/new may yet become a folder. Makefile will not.
			all, one = append(all, one), one+"/**"
		}
		all = append(all, one)
	}
	return all
}

// within reports whether the text of inner is outer or lies below it. That holds
// also where a name has brackets, as app/[id] does, or a folder is not yet made.
func within(inner, outer string) bool {
	rest, ok := strings.CutPrefix(inner, strings.TrimSuffix(outer, "/"))
	return ok && (rest == "" || rest[0] == '/')
}

// Covers reports whether any of entries covers a file.
func Covers(entries []string, file string) bool {
	matches := func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, file) }
	return slices.ContainsFunc(entries, func(entry string) bool {
		return within(file, entry) || (isGlob(entry) && slices.ContainsFunc(patterns(entry), matches))
	})
}

// Overlap reports whether some file could be in both entries.
func Overlap(a, b string) bool {
	if within(a, b) || within(b, a) {
		return true
	}
	if !isGlob(a) && !isGlob(b) {
		return false
	}
	for _, first := range patterns(a) {
		for _, second := range patterns(b) {
			if intersect(strings.Split(first, "/"), strings.Split(second, "/"), "**", namesIntersect) {
				return true
			}
		}
	}
	return false
}
