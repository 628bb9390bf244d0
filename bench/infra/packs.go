package infra

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"bcode/actors/kit/git"
	"bcode/actors/kit/graph/files"
	"bcode/actors/kit/graph/pack"
	"bcode/bench/rig"
	"bcode/messages"
)

// fixReleases are adjacent versions. The notes of the second list no feature and at most
// four lines of fixes, and it changes one to four Go files that are not tests.
var fixReleases = []struct{ module, pairs string }{
	{"github.com/onsi/gomega", `1.10.1-1.10.2 1.10.3-1.10.4 1.10.4-1.10.5 1.20.0-1.20.1 1.24.0-1.24.1 1.24.1-1.24.2 1.27.2-1.27.3
		1.27.6-1.27.7 1.31.0-1.31.1 1.33.0-1.33.1 1.36.0-1.36.1 1.47.4-1.47.5 1.47.5-1.47.6`},
	{"github.com/onsi/ginkgo/v2", `2.9.0-2.9.1 2.9.4-2.9.5 2.12.0-2.12.1 2.13.0-2.13.1 2.17.2-2.17.3 2.19.0-2.19.1 2.25.0-2.25.1 2.25.1-2.25.2
		2.25.2-2.25.3 2.27.2-2.27.3 2.27.3-2.27.4 2.27.4-2.27.5 2.32.0-2.32.1 2.32.1-2.32.2 2.33.0-2.33.1`},
	{"github.com/jackc/pgx/v5", "5.3.0-5.3.1 5.5.4-5.5.5 5.7.0-5.7.1 5.7.3-5.7.4 5.9.0-5.9.1"},
}

// realFix is a request in its authors' words, and the files that they changed for it.
type realFix struct {
	before, request string
	changed         []string
}

func readFix(module, pair string) (fix realFix, err error) {
	older, newer, _ := strings.Cut(pair, "-")
	before, beforeErr := download(module, "v"+older)
	after, afterErr := download(module, "v"+newer)
	log, err := os.ReadFile(filepath.Join(after, "CHANGELOG.md"))
	if err = cmp.Or(beforeErr, afterErr, err); err != nil {
		return fix, err
	}
	fix.before = before
	if parts := regexp.MustCompile(`(?m)^#+ v?\d+\.\d+\.\d+.*\n`).Split(string(log), 3); len(parts) == 3 && strings.Contains(string(log[:len(log)-len(parts[2])]), newer) {
		fix.request, _, _ = strings.Cut(parts[1], "# Maintenance")
	}
	versionLine := regexp.MustCompile(`VERSION = ".*"`)
	err = filepath.WalkDir(before, func(path string, _ os.DirEntry, err error) error {
		name, _ := filepath.Rel(before, path)
		if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			was, _ := os.ReadFile(path)
			if is, gone := os.ReadFile(filepath.Join(after, name)); gone == nil && !slices.Equal(versionLine.ReplaceAll(was, nil), versionLine.ReplaceAll(is, nil)) {
				fix.changed = append(fix.changed, name)
			}
		}
		return err
	})
	if err == nil && (fix.request == "" || len(fix.changed) == 0) {
		err = fmt.Errorf("%s %s has no notes or no change", module, newer)
	}
	return fix, err
}

// packScore counts the packs that hold any of a fix's files, and those that hold all.
type packScore struct{ any, all int }

func (s *packScore) add(fix realFix, held []string) {
	missed := slices.DeleteFunc(slices.Clone(fix.changed), func(name string) bool { return slices.Contains(held, name) })
	if len(missed) < len(fix.changed) {
		s.any++
	}
	if len(missed) == 0 {
		s.all++
	}
}

// measurePacks sets the graph's pack beside the one by keyword, which is given all the time that it needs.
func measurePacks(r *rig.Rig) ([]Goal, error) {
	const tokens = 4000
	var byGraph, byKeyword packScore
	count := 0
	for _, releases := range fixReleases {
		for pair := range strings.FieldsSeq(releases.pairs) {
			count++
			fix, err := readFix(releases.module, pair)
			if err != nil {
				return nil, err
			} else if err := cmp.Or(copyAsRepo(r, fix.before, fmt.Sprint("fix", count)), r.Run("index").Err()); err != nil {
				return nil, err
			}
			made, err := rig.JSON[messages.Pack](r.Run("intel", "pack", "--json", "--tokens", fmt.Sprint(tokens), "--", fix.request))
			reader, openErr := files.Open(r.Repo)
			if err = cmp.Or(err, openErr); err != nil {
				return nil, err
			}
			_, found := pack.ByKeyword(context.Background(), reader, git.Names(r.Git(r.Repo, "ls-files", "-z").Stdout), fix.request, tokens)
			reader.Close()
			byGraph.add(fix, made.Files)
			byKeyword.add(fix, found)
		}
	}
	fmt.Printf("Of %d fixes, the graph's pack holds a changed file for %d and all for %d; the keyword search for %d and %d\n", count, byGraph.any, byGraph.all, byKeyword.any, byKeyword.all)
	return []Goal{{"Fixes whose files the pack misses, less those that a keyword search misses", float64(byKeyword.any - byGraph.any), -1}}, nil
}
