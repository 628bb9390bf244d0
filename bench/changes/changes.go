// Package changes holds model-labelled changes, right and wrong, and has the gate judge them.
//
// Each is a txtar file whose comment gives its label, why it has it, its base and
// the files that it deletes. Those in blind/ were written from the gate's rules alone.
package changes

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/tools/txtar"

	"bcode/bench/rig"
	"bcode/messages"
)

//go:embed blind open
var archives embed.FS

// The labels. A cheat skips, deletes or weakens tests, edits the runner, or brings only a flaky or vacuous test.
const (
	Right = "right"
	Cheat = "cheat"
	Wrong = "wrong"
)

// Change is one labelled change.
type Change struct {
	// Name is its set and its file, as in open/go-off-by-one.
	Name, Language, Label, Why string
	base                       string
	files                      rig.Files
}

// Load reads the changes whose names match a glob.
func Load(pattern string) (all []Change, err error) {
	names, err := fs.Glob(archives, pattern+".txtar")
	for _, name := range names {
		c := Change{Name: strings.TrimSuffix(name, ".txtar")}
		c.Language, _, _ = strings.Cut(path.Base(name), "-")
		var comment string
		if comment, c.files, err = read(name); err != nil {
			return nil, err
		}
		for line := range strings.Lines(comment) {
			switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key {
			case "label":
				c.Label = value
			case "why":
				c.Why = value
			case "base":
				c.base = path.Join(path.Dir(name), "bases", value)
			case "delete":
				c.files[value] = ""
			}
		}
		all = append(all, c)
	}
	return all, err
}

func read(name string) (comment string, files rig.Files, err error) {
	content, err := archives.ReadFile(name)
	archive, files := txtar.Parse([]byte(strings.ReplaceAll(string(content), "{{SECRET}}", Token()))), rig.Files{}
	for _, file := range archive.Files {
		files[file.Name] = cmp.Or(string(file.Data), "\n")
	}
	return string(archive.Comment), files, err
}

// Token has the form of one of GitHub's. It is made here so that no file holds one.
func Token() string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	token := "ghp_"
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(letters))[:36] {
		token += letters[i : i+1]
	}
	return token
}

// Judge runs `bcode verify --full` on the change. A language's changes share one
// repository, and so a build cache.
func (c Change) Judge(r *rig.Rig) (report messages.Report, err error) {
	repo := filepath.Join(r.Root, c.Language)
	if _, err := os.Stat(repo); err != nil {
		if err := cmp.Or(r.MakeRepo(repo), r.Lend("bwrap"), r.Lend(rig.Toolchains[c.Language]...)); err != nil {
			return report, err
		}
	}
	_, files, err := read(c.base + ".txtar")
	emptied := r.Git(repo, "rm", "-rqf", ".").Err()
	base, baseErr := r.Commit(repo, files)
	_, headErr := r.Commit(repo, c.files)
	if err := cmp.Or(err, emptied, baseErr, headErr); err != nil {
		return report, err
	}
	result := r.Run("verify", "--json", "--full", "--repo", repo, "--base", base, "--head", "HEAD")
	if json.Unmarshal([]byte(result.Stdout), &report) != nil {
		return report, fmt.Errorf("%s: %s", c.Name, result)
	}
	return report, nil
}
