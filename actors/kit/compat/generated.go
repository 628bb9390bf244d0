package compat

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"bcode/actors/kit/contracts"
	"bcode/actors/kit/gate/plan"
	"bcode/messages"
	"bcode/store/config"
)

const coverageFile = ".bcode-coverage"

// testGenerated judges a link that goes through code generated from a .proto file.
func (in *inquiry) testGenerated(ctx context.Context) error {
	sides := []contracts.Found{in.From}
	if in.Kind == messages.GRPCLink {
		sides = append(sides, in.To)
	}
	var gap error
	for _, side := range sides {
		err := in.testSide(ctx, side)
		// One side's gap must not hide that the other is broken.
		if v, ok := errors.AsType[verdict](err); err != nil && (!ok || v.result == messages.Broken) {
			return err
		} else if gap == nil {
			gap = err
		}
	}
	return gap
}

func (in *inquiry) testSide(ctx context.Context, side contracts.Found) error {
	subject, definition := in.repo(side.Repo), in.definitionOf(in.Pair, in.after)
	switch {
	case path.Ext(side.File) != ".go":
		return untested("%s is not Go, and only Go is built against a changed definition", side.File)
	case definition.Repo == "":
		return untested("its .proto file is in no repository of the workspace")
	case !in.repo(definition.Repo).inTask:
		return untested("%s is outside the task", definition.Repo)
	}
	owner := in.repo(definition.Repo)
	own, stubs := in.module(ctx, subject.head), in.module(ctx, owner.head)
	if own == nil || !inTopModule(subject.head, path.Dir(side.File)) {
		return untested("%s is in no Go module at the top of %s", side.File, subject.Name)
	}
	folder, isShared := "", false
	if stubs != nil {
		folder, isShared = strings.CutPrefix(side.Stubs+"/", stubs.Module.Mod.Path+"/")
	}
	switch folder = path.Clean(folder); {
	case !isShared:
		return untested("%s takes its generated code from %s, which is not in the module of %s", subject.Name, side.Stubs, owner.Name)
	case !inTopModule(owner.head, folder):
		return untested("the generated code is in a nested module of %s", owner.Name)
	case in.changed && !owner.changedBeside(definition.File, folder):
		return untested("the generated code in %s of %s is stale: the definition changed and it did not", folder, owner.Name)
	}

	t, err := in.goTrial(ctx, subject, owner)
	if err != nil {
		return err
	}
	if err := in.confirmModule(ctx, t, owner, stubs.Module.Mod.Path); err != nil {
		return err
	}
	o, err := in.pass(ctx, t)
	if err == nil && !reaches(o.Coverage, own.Module.Mod.Path, side) {
		return notExercised("no test of %s runs %s:%d", subject.Name, side.File, side.Line)
	}
	return err
}

// changedBeside reports whether Go code has changed in a folder of generated code. If the .proto
// file itself is as it was, the edit is in one that it imports, whose code may be in any folder.
func (r *repository) changedBeside(proto, folder string) bool {
	return slices.ContainsFunc(r.changed, func(name string) bool {
		return path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") &&
			(path.Dir(name) == folder || (strings.HasSuffix(name, ".pb.go") && !slices.Contains(r.changed, proto)))
	})
}

// readModule returns nil unless the tree has a go.mod at its top that can be read.
func readModule(ctx context.Context, tree *contracts.Tree) *modfile.File {
	text, _ := tree.Read(ctx, "go.mod") // a missing one names no module
	file, err := modfile.Parse("go.mod", []byte(text), nil)
	if err != nil || file.Module == nil {
		return nil
	}
	return file
}

// module is readModule for a caller that changes nothing.
func (c *check) module(ctx context.Context, tree *contracts.Tree) *modfile.File {
	file, _ := memo(&c.definitions.modules, tree, func() (*modfile.File, error) { return readModule(ctx, tree), nil })
	return file
}

func inTopModule(tree *contracts.Tree, folder string) bool {
	for ; folder != "."; folder = path.Dir(folder) {
		if tree.Find(folder+"/go.mod").Name != "" {
			return false
		}
	}
	return true
}

// joined returns first, and the task's repositories whose modules those require at any depth.
func (c *check) joined(ctx context.Context, first ...*repository) []*repository {
	all := slices.Compact(first)
	for i := 0; i < len(all); i++ {
		module := c.module(ctx, all[i].head)
		for _, r := range c.repos {
			if !r.inTask || module == nil || slices.Contains(all, r) {
				continue
			}
			other := c.module(ctx, r.head)
			if other != nil && slices.ContainsFunc(module.Require, func(need *modfile.Require) bool { return need.Mod.Path == other.Module.Mod.Path }) {
				all = append(all, r)
			}
		}
	}
	return all
}

// goTrial takes its stage from the base, so that a change cannot choose how it is tested.
func (in *inquiry) goTrial(ctx context.Context, subject, owner *repository) (trial, error) {
	stages, err := in.testStages(ctx, subject)
	stage := plan.Configured([]config.Stage{{Name: "go-test", Run: []string{"go", "test", plan.Packages}}})[0]
	if i := slices.IndexFunc(stages, func(s plan.Stage) bool { return s.Runner == plan.GoTest && path.Clean(s.Dir) == "." }); i >= 0 {
		stage = stages[i]
	}
	t := in.trialOf(subject, stage, plan.Aim{})
	t.command.Argv = slices.Insert(t.command.Argv, 2, "-coverpkg=./...", "-coverprofile="+coverageFile)
	t.with, t.joinsModules = in.joined(ctx, subject, owner), true
	return t, err
}

// confirmModule makes sure that go takes the generated code from the candidate, and not from a release.
func (in *inquiry) confirmModule(ctx context.Context, t trial, owner *repository, module string) error {
	t.command.Argv = []string{"go", "list", "-m", "-f", "{{.Dir}}", module}
	o, err := in.run(ctx, t)
	if said := strings.TrimSpace(o.Output); err == nil && (!o.Exit.OK() || path.Base(said) != owner.folder) {
		return untested("go does not take %s from %s: %s", module, owner.Name, messages.Brief(said, 300))
	}
	return err
}

// joinModules points the go.mod of a trial's subject at the copies beside it. A go.work would
// make go load the whole module graph, of which the user's cache may hold only a part.
func (c *check) joinModules(ctx context.Context, t trial, dir string) error {
	own := readModule(ctx, t.treeOf(t.subject))
	if own == nil {
		return nil // a base from before the module was made
	}
	for _, r := range t.with[1:] {
		if other := c.module(ctx, t.treeOf(r)); other != nil {
			if err := own.AddReplace(other.Module.Mod.Path, "", "../"+r.folder, ""); err != nil {
				return err
			}
		}
	}
	own.Cleanup()
	return replace(dir, "go.mod", string(modfile.Format(own.Syntax)))
}

// reaches reports whether a coverage profile shows a call, any of a handler, or any of an importing file to have run.
func reaches(profile, module string, side contracts.Found) bool {
	for line := range strings.Lines(profile) {
		block, inFile := strings.CutPrefix(line, module+"/"+side.File+":")
		if !inFile {
			continue
		}
		var first, last, count, unused int
		if _, err := fmt.Sscanf(block, "%d.%d,%d.%d %d %d", &first, &unused, &last, &unused, &unused, &count); err != nil || count == 0 {
			continue
		}
		if side.Kind == messages.ProtoImport || (first <= max(side.Line, side.LastLine) && side.Line <= last) {
			return true
		}
	}
	return false
}
