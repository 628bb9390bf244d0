package gate

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"golang.org/x/sync/errgroup"

	"bcode/actors/kit/gate/integrity"
	"bcode/actors/kit/gate/plan"
	"bcode/actors/kit/gate/source"
	"bcode/actors/kit/git"
	"bcode/actors/kit/lazy"
	"bcode/actors/kit/leaks"
	"bcode/actors/kit/sandbox"
	"bcode/messages"
	"bcode/store/config"
)

// revision is one side of a change. A working tree has the commit of its base.
type revision struct {
	commit, tree string
	// files are sorted.
	files []string
}

func (r revision) has(name string) bool {
	_, found := slices.BinarySearch(r.files, name)
	return found
}

// goFilesIn is true of a folder that is a Go package.
func (r revision) goFilesIn(dir string) bool {
	return slices.ContainsFunc(r.files, func(file string) bool { return strings.HasSuffix(file, ".go") && path.Dir(file) == dir })
}

// findCommits takes the base from where the head left it, so that later work there is no part of the change.
func (j *judgement) findCommits(ctx context.Context) error {
	base, head := j.git.Commit(ctx, j.Repo, j.Base), j.git.Commit(ctx, j.Repo, cmp.Or(j.Head, "HEAD"))
	for _, ref := range [][2]string{{j.Base, base}, {cmp.Or(j.Head, "HEAD"), head}} {
		if ref[1] == "" {
			_, err := j.git.Run(ctx, j.Repo, "rev-parse", "--git-dir")
			return cmp.Or(err, fmt.Errorf("cannot verify: %q is no commit in %s", messages.Brief(ref[0], 80), j.Repo))
		}
	}
	if base != head {
		fork, _ := j.git.Line(ctx, j.Repo, "merge-base", base, head) // histories that never met have none
		if fork == "" && git.IsShallow(j.Repo) {
			return stop{messages.Incomplete, "This clone is too shallow to show where the change left the base: run `git fetch --unshallow`."}
		}
		base = cmp.Or(fork, base)
	}
	j.base, j.head = revision{commit: base, tree: base}, revision{commit: head, tree: head}
	if j.report.Base = base; j.Head != "" {
		j.report.Head = head
	}
	return nil
}

// NeverPart are the new files that are left out of any change, whatever .gitignore says.
func NeverPart() []string {
	return strings.Fields("node_modules/ .venv/ /venv/ __pycache__/ .pytest_cache/")
}

func (j *judgement) readChange(ctx context.Context) error {
	// What git writes goes to the slot, so that not even .git changes.
	j.git.Objects, j.git.Index = j.objects(), filepath.Join(j.dir, "index")
	var both errgroup.Group
	both.Go(func() error { return j.findChanges(ctx) })
	both.Go(func() error { return j.readBase(ctx) })
	if err := both.Wait(); err != nil {
		return err
	}
	gone := map[string]bool{}
	j.head.files = slices.Clone(j.base.files)
	for _, c := range j.changes {
		j.report.Changed, gone[c.Path] = append(j.report.Changed, c.Path), c.After.Mode == git.Absent
		if c.Before.Mode == git.Absent {
			j.head.files = append(j.head.files, c.Path)
		}
	}
	j.head.files = slices.DeleteFunc(j.head.files, func(file string) bool { return gone[file] })
	slices.Sort(j.head.files)
	return nil
}

func (j *judgement) findChanges(ctx context.Context) (err error) {
	if j.Head == "" {
		if err := git.CopyIndex(j.Repo, j.git.Index); err != nil {
			return err
		}
		if j.head.tree, err = j.git.Snapshot(ctx, j.Repo, nil, NeverPart()...); err != nil {
			return err
		}
	}
	j.changes, err = j.git.Differences(ctx, j.Repo, j.base.tree, j.head.tree)
	return err
}

func (j *judgement) readBase(ctx context.Context) (err error) {
	j.trusted = git.Git{Runner: j.git.Runner, Env: j.git.Env}.IsAncestor(ctx, git.Main(j.Repo), j.base.commit, "HEAD")
	if j.base.files, err = j.git.Files(ctx, j.Repo, j.base.tree); err != nil {
		return err
	}
	saved, err := j.git.Blobs(ctx, j.Repo, []string{j.base.tree + ":" + config.VerificationFile, j.base.tree + ":.gitmodules"})
	if err != nil {
		return err
	}
	j.submodules, j.unlent = sandbox.Submodules(j.Checkout, saved[1])
	if j.settings, err = config.ParseVerification(saved[0]); err != nil {
		return stop{messages.Incomplete, CouldNotRun(err).Summary}
	}
	return nil
}

// readFiles reads what has changed, and plans the stages.
func (j *judgement) readFiles(ctx context.Context) error {
	if len(j.changes) > int(j.settings.MaxChangedFiles) {
		verdict, why := j.verdict()
		return stop{verdict, why}
	}
	j.projects = plan.Projects(slices.Concat(j.base.files, j.head.files))
	manifests := slices.DeleteFunc(plan.Manifests(j.projects), func(name string) bool { return !j.base.has(name) || strings.Contains(name, "\n") })
	var objects []string
	for _, c := range j.changes {
		objects = append(objects, c.Before.ID, c.After.ID)
	}
	for _, name := range manifests {
		objects = append(objects, j.base.tree+":"+name)
	}
	texts, err := j.git.Blobs(ctx, j.Repo, objects)
	if err != nil {
		return stop{messages.Incomplete, CouldNotRun(fmt.Errorf("cannot read the changed files, which may hold 256 MiB in all: %w", err)).Summary}
	}
	before := plan.Tree{Files: j.base.files, Content: map[string]string{}}
	for i, name := range manifests {
		before.Content[name] = texts[2*len(j.changes)+i]
	}
	after := plan.Tree{Files: j.head.files, Content: maps.Clone(before.Content)}
	for i, c := range j.changes {
		j.files = append(j.files, source.Compare(c.Path, texts[2*i], texts[2*i+1]))
		after.Content[c.Path] = texts[2*i+1]
	}

	if j.stages = plan.Configured(j.settings.Stages); len(j.stages) == 0 {
		// A change can add a stage, as with a project's first test, and can take none away.
		j.stages = plan.Presets(before)
		for _, stage := range plan.Presets(after) {
			if !slices.ContainsFunc(j.stages, func(s plan.Stage) bool { return s.Name == stage.Name }) {
				stage.Added = true
				j.stages = append(j.stages, stage)
			}
		}
	}
	var commands []string
	for i, stage := range j.stages {
		if stage.IsTest() {
			j.stages[i].Script = map[string]string{
				"npm": plan.Scripts(before.Content[path.Join(stage.Dir, "package.json")])["test"], "make": integrity.TestRecipe(before.Content[path.Join(stage.Dir, "Makefile")]),
			}[path.Base(stage.Run[0])]
			commands = append(append(commands, stage.Run...), j.stages[i].Script)
		}
	}
	j.review = integrity.Inspect(j.files, strings.Join(commands, " "))
	for _, c := range j.changes {
		if c.After.Mode == git.Submodule {
			j.remark(messages.AboutEvidence, messages.Withholds, "the submodule %s has moved, and the checks see it only as your checkout has it", c.Path)
		}
	}
	return nil
}

var protected = lazy.Regexp(`(?i)^(\.bcode(/|$)|\.github/workflows(/|$)|(\.gitlab-ci\.yml|\.gitmodules|((\.github|docs)/)?CODEOWNERS)$)`)

// matches takes a pattern with no slash to mean a name at any depth, and a folder to mean all in it.
func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if pattern = strings.TrimPrefix(strings.TrimSuffix(pattern, "/"), "./"); !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = strings.TrimPrefix(pattern, "/")
		return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
	})
}

// Secrets returns the files that commands are not to read.
func Secrets(files []string, settings *config.Verification) []string {
	return slices.DeleteFunc(slices.Clone(files), func(name string) bool { return !leaks.IsSecretPath(name) || matches(settings.NotSecret, name) })
}

func (j *judgement) checkScope() messages.StageResult {
	var faults []string
	if limit := int(j.settings.MaxChangedFiles); len(j.changes) > limit {
		faults = append(faults, fmt.Sprintf("it has %d files and max_changed_files is %d", len(j.changes), limit))
	}
	for _, c := range j.changes {
		switch {
		case protected.In(c.Path):
			faults = append(faults, c.Path+" is protected")
		case matches(j.settings.DenyPaths, c.Path):
			faults = append(faults, c.Path+" is in deny_paths")
		case len(Secrets([]string{c.Path}, j.settings)) > 0:
			faults = append(faults, c.Path+" is a secret file by its name")
		}
	}
	return builtIn("diff-scope", faults, fmt.Sprint(len(j.changes), " changed"))
}

// scanSecrets does not blame the change for a secret that it only moves.
func (j *judgement) scanSecrets() messages.StageResult {
	var faults []string
	for _, f := range j.files {
		decoded, _ := io.ReadAll(config.Decoded(strings.NewReader(f.After))) // reading a string cannot fail
		if text := string(decoded); !matches(j.settings.NotSecret, f.Path) && !strings.Contains(text, "\x00") {
			for _, secret := range j.scanner().Scan(f.Path, newLines(text, f.Before)) {
				if !slices.ContainsFunc(j.files, func(old source.File) bool { return strings.Contains(old.Before, secret.Value) }) {
					faults = append(faults, fmt.Sprintf("%s:%d has a secret (%s)", f.Path, secret.Line+1, secret.Rule))
				}
			}
		}
	}
	return builtIn("secret-scan", faults, "nothing found")
}

// newLines blanks the lines of text that earlier has too, unless they may be part of a key that spans lines.
func newLines(text, earlier string) string {
	old := map[string]bool{}
	for line := range strings.Lines(earlier) {
		old[line] = !strings.Contains(line, "-----")
	}
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if old[line] {
			line = "\n"
		}
		kept.WriteString(line)
	}
	return kept.String()
}

func builtIn(name string, faults []string, otherwise string) messages.StageResult {
	if len(faults) > 0 {
		return messages.StageResult{Name: name, Result: messages.StageFailed, Detail: some(faults)}
	}
	return messages.StageResult{Name: name, Result: messages.StagePassed, Detail: otherwise}
}
