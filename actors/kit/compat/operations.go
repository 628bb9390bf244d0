package compat

import (
	"context"
	"path"
	"slices"
	"strings"

	"bcode/actors/kit/contracts"
	"bcode/actors/kit/gate/plan"
	"bcode/actors/kit/gate/source"
)

// testOperation runs the dependent's tests that name the document. They exercise the
// operation only if they also fail once it is taken out.
func (in *inquiry) testOperation(ctx context.Context) error {
	subject, provider := in.repo(in.From.Repo), in.repo(in.To.Repo)
	tests, testsErr := testsNaming(ctx, subject.head, path.Base(in.To.File))
	if testsErr != nil {
		return testsErr
	} else if len(tests) == 0 {
		return notExercised("no test of %s names %s", subject.Name, path.Base(in.To.File))
	}
	stages, err := in.testStages(ctx, subject)
	if err != nil {
		return err
	}
	spec, operation, err := in.operation(ctx, provider.head, in.To)
	if err != nil {
		return err
	}
	var trials []trial
	for _, stage := range stages {
		if aim, ok := aimAt(stage, tests); ok {
			t := in.trialOf(subject, stage, aim)
			t.with = in.joined(ctx, subject, provider)
			t.joinsModules = stage.Runner == plan.GoTest && path.Clean(stage.Dir) == "." && len(in.joined(ctx, subject)) > 1
			if _, err := in.pass(ctx, t); err != nil {
				return err
			}
			trials = append(trials, t)
		}
	}
	for _, t := range trials {
		t.cut.repo, t.cut.what = provider, in.Contract
		t.cut.file, t.cut.text = spec.Without(operation)
		if o, err := in.run(ctx, t); err != nil || o.failed() {
			return err
		}
	}
	return notExercised("no test of %s fails when the operation is taken out of %s", subject.Name, in.To.File)
}

func testsNaming(ctx context.Context, tree *contracts.Tree, document string) (names []string, err error) {
	tests := slices.DeleteFunc(slices.Clone(tree.Files), func(f contracts.File) bool {
		return source.LanguageOf(f.Name) == source.Data || !source.IsTest(f.Name)
	})
	// A hundred files of the largest size still fit in what git may print at once.
	for some := range slices.Chunk(tests, 100) {
		texts, err := tree.Texts(ctx, some)
		if err != nil {
			return nil, err
		}
		for i, text := range texts {
			if strings.Contains(text, document) {
				names = append(names, some[i].Name)
			}
		}
	}
	return names, nil
}

// aimAt narrows a stage to some test files, as far as its runner allows. It is false if the stage runs none of them.
func aimAt(stage plan.Stage, tests []string) (aim plan.Aim, ok bool) {
	language, isKnown := stage.Runner.Language()
	for _, test := range tests {
		name, inside := strings.CutPrefix(test, path.Clean(stage.Dir)+"/")
		if (inside || path.Clean(stage.Dir) == ".") && (!isKnown || language == source.LanguageOf(name)) {
			if aim.TestFiles = append(aim.TestFiles, name); stage.Runner == plan.GoTest {
				aim.Packages = append(aim.Packages, strings.TrimSuffix("./"+path.Dir(name), "/."))
			}
		}
	}
	aim.Packages = slices.Compact(aim.Packages)
	return aim, len(aim.TestFiles) > 0
}
