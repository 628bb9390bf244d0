package gate

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"bcode/actors/kit/gate/plan"
	"bcode/actors/kit/gate/results"
	"bcode/actors/kit/gate/source"
	"bcode/actors/kit/lazy"
	"bcode/messages"
)

// Evidence is run at least fewRuns times on each side. If the change uses chance, time
// or concurrency, it is run up to manyRuns times, for as long as repeatFor allows.
const (
	fewRuns, manyRuns = 3, 15
	repeatFor         = time.Minute
)

// What evidence fails on.
const (
	theBase   = "the base"
	theHollow = "the change with its behaviour removed"
)

var chancy = lazy.Regexp(`(?i)rand|shuffle|uuid|\btime\b|\bdate\b|\bnow\b|nano|instant|clock|sleep|timeout|\bgo func|thread|spawn|getpid|\.pid\b|process::id|\bmap\[|\bset\(|hash`)

// inquiry is the search for evidence in one stage.
type inquiry struct {
	*judgement
	trial
	// tests are the changed test files that the stage may run.
	tests   []source.File
	control outcome
	// rejecting are the tests that fail without the change, whether or not they come to count.
	rejecting []results.Test
}

// seekEvidence returns the trials that showed some.
func (j *judgement) seekEvidence(ctx context.Context) (shown []trial, err error) {
	var rejecting []results.Test
	for _, t := range j.passed {
		in := &inquiry{judgement: j, trial: t}
		if in.aimAtChangedTests(); len(in.tests) == 0 {
			continue
		}
		before := len(j.report.Evidence)
		if err := in.seek(ctx); err != nil {
			return nil, err
		}
		if rejecting = append(rejecting, in.rejecting...); len(j.report.Evidence) > before {
			shown = append(shown, in.trial)
		}
	}
	for _, check := range j.review.Retargeted {
		remark := messages.Remark{Kind: messages.AboutIntegrity, Effect: messages.Informs, File: check.File, Text: "an existing check now expects something else: " + messages.Brief(check.Text, 120)}
		if !slices.ContainsFunc(rejecting, func(test results.Test) bool { return test.Name == "" || strings.Contains(test.Name, check.Function) }) {
			remark.Effect, remark.Text = messages.Withholds, "an existing check is changed in a test that the base passes too: "+messages.Brief(check.Text, 120)
		}
		j.report.Findings = append(j.report.Findings, remark)
	}
	return shown, nil
}

var pytestFile = lazy.Regexp(`(^|/)(test_[^/]*|[^/]*_test)\.py$`)

func (in *inquiry) aimAtChangedTests() {
	language, known := in.Runner.Language()
	in.aim = plan.Aim{Files: in.aim.Files}
	all := false
	for _, f := range in.files {
		if !changesTests(f) || !in.owns(in.Stage, f.Path) || (known && f.Language != language && f.Language != source.Data && !strings.Contains(f.Path, "testdata/")) {
			continue
		}
		in.tests = append(in.tests, f)
		dir, _, _ := strings.Cut("/"+path.Dir(f.Path)+"/", "/testdata/")
		switch dir = path.Clean("." + dir); {
		case in.TakesPackages() && in.head.goFilesIn(dir) && (strings.HasSuffix(f.Path, "_test.go") || dir != path.Dir(f.Path)):
			in.aim.Packages = append(in.aim.Packages, "./"+strings.TrimPrefix(relative(in.Dir, dir+"/"), "./"))
		case in.Runner == plan.Pytest && in.Preset && pytestFile.In(f.Path) && in.head.has(f.Path):
			in.aim.TestFiles = append(in.aim.TestFiles, "./"+relative(in.Dir, f.Path))
		default:
			all = true
		}
	}
	slices.Sort(in.aim.Packages)
	if in.aim.Packages = slices.Compact(in.aim.Packages); all {
		in.aim.Packages, in.aim.TestFiles = nil, nil
	}
	// What hangs without the change is no evidence, and must not hold the gate for the stage's whole timeout.
	in.limit = time.Minute + 10*in.seen.took
}

// whole lets the stage stand as one test if its runner names none.
func (in *inquiry) whole(o outcome, err error) (outcome, error) {
	if len(o.Tests) == 0 && o.took > 0 && (len(in.seen.Tests) == 0 || in.seen.Tests[results.Test{Group: in.Name}] != results.Absent) {
		o.Tests = map[results.Test]results.Outcome{{Group: in.Name}: results.Failed}
		if o.exit.OK() {
			o.Tests[results.Test{Group: in.Name}] = results.Passed
		}
	}
	if o.exit.Limit != "" {
		o.Tests = nil
	}
	return o, err
}

func (in *inquiry) onChange(ctx context.Context, t trial) (outcome, error) {
	o, err := in.whole(in.run(ctx, in.candidate, false, t))
	if err == nil && in.messy {
		_, err = in.candidate.tidy(ctx, false)
	}
	return o, err
}

func (in *inquiry) onVariant(ctx context.Context, pick func(int) edit) (outcome, error) {
	if err := in.variant(ctx, pick); err != nil {
		return outcome{}, err
	}
	return in.whole(in.compare(ctx, false, in.trial))
}

// mixed takes the tests from one version and the code from the other.
func (in *inquiry) mixed(tests, code func(int) edit, graft func(source.File) string) func(int) edit {
	return func(i int) edit {
		if f := in.files[i]; f.IsTest {
			return tests(i)
		} else if f.HasInlineTests() && f.Before != "" && f.After != "" {
			return edit{code(i).mode, graft(f)}
		}
		return code(i)
	}
}

func (in *inquiry) seek(ctx context.Context) (err error) {
	if in.control, err = in.whole(in.judgement.control(ctx, in.trial)); err != nil {
		return err
	}
	in.Doing(in.Name + ": looking for evidence")
	first, _ := in.whole(in.seen, nil)
	again, err := in.onChange(ctx, in.trial)
	if in.seen = again; err != nil || in.isUnsteady(first.With(results.Passed), again) {
		return err
	}
	in.noteLostTests(first)

	overlay, err := in.onVariant(ctx, in.mixed(in.after, in.before, source.File.OldCodeNewTests))
	if err != nil {
		return err
	}
	if overlay.exit.Limit != "" {
		in.remark(messages.AboutEvidence, messages.Informs, "on the base's code %s, which shows nothing", overlay.exit.Limit)
		return nil
	}
	var direct, unsure []results.Test
	lacksName := in.lacksName(overlay.output)
	for _, test := range again.With(results.Passed) {
		switch there := overlay.Tests[test]; {
		case in.control.Tests[test] == results.Failed || there == results.Passed || there == results.Skipped:
		case there == results.Failed && !lacksName && !in.usesNewName(test) && (test.Name != "" || !in.Added):
			direct = append(direct, test)
		case in.isChanged(test):
			unsure = append(unsure, test)
		}
	}
	in.rejecting = append(overlay.With(results.Failed), in.rejecting...)
	found, err := in.confirm(ctx, direct, theBase)
	if err == nil && !found && len(unsure) > 0 {
		found, err = in.hollow(ctx, unsure, overlay)
	}
	if err != nil || !found {
		return err
	}
	return in.checkOldTests(ctx, overlay)
}

// isUnsteady remarks on tests that passed with the change and have now failed with it.
func (in *inquiry) isUnsteady(passed []results.Test, now outcome) bool {
	failed := slices.DeleteFunc(slices.Clone(passed), func(test results.Test) bool { return now.Tests[test] != results.Failed })
	if len(failed) > 0 {
		in.remark(messages.AboutFlakiness, messages.Withholds, "%s is flaky: with the change it both passed and failed", some(results.Leaves(failed)))
	}
	return len(failed) > 0
}

// noteLostTests finds what the text does not show: a test that is still written and no longer runs.
func (in *inquiry) noteLostTests(now outcome) {
	passing, balance := map[string]bool{}, map[string]int{}
	for _, test := range now.With(results.Passed) {
		passing[test.Name] = true
		balance[test.Group]++
	}
	before := in.control.With(results.Passed)
	for _, test := range before {
		balance[test.Group]--
	}
	lost := slices.DeleteFunc(before, func(test results.Test) bool {
		stillWritten := slices.ContainsFunc(in.tests, func(f source.File) bool { return f.Has(test.Name[strings.LastIndexAny(test.Name, ":")+1:]) })
		return passing[test.Name] || (now.Tests[test] == results.Absent && !stillWritten && balance[test.Group] >= 0)
	})
	if len(lost) > 0 {
		in.remark(messages.AboutIntegrity, messages.Withholds, "tests that pass on the base no longer run: %s", some(results.Leaves(lost)))
	}
}

// linesOf returns the added lines that a test may depend on: its own, and those in no test.
func (in *inquiry) linesOf(test results.Test) (lines []source.Line) {
	for _, f := range in.tests {
		for _, line := range f.Tests.Added {
			if !line.InTest || test.Name == "" || strings.Contains(test.Name, line.Function) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

func (in *inquiry) isChanged(test results.Test) bool {
	return in.control.Tests[test] == results.Absent || len(in.linesOf(test)) > 0
}

// usesNewName is for a test that can run, and fail, although a name that it uses does not exist.
func (in *inquiry) usesNewName(test results.Test) bool {
	words := wordsOf(in.linesOf(test))
	return slices.ContainsFunc(in.files, func(f source.File) bool {
		compiled := f.Language == source.Go || f.Language == source.Rust || f.Language == source.Java
		return (!compiled || test.Name == "") && slices.ContainsFunc(f.NewNames(), func(name string) bool { return words[name] })
	})
}

func wordsOf(lines []source.Line) map[string]bool {
	words := map[string]bool{}
	for _, line := range lines {
		for _, word := range source.Words(line.Text) {
			words[word] = true
		}
	}
	return words
}

// lacksName reports whether output complains of a name that both the new tests and the new code have.
func (in *inquiry) lacksName(output string) bool {
	var code []source.Line
	for _, f := range in.files {
		code = append(code, f.Code.Added...)
	}
	inTests, inCode := wordsOf(in.linesOf(results.Test{})), wordsOf(code)
	return slices.ContainsFunc(results.MissingNames(output), func(name string) bool { return inTests[name] && inCode[name] })
}

// hollow tries tests that the base cannot run on the change's own names, with nothing behind them.
func (in *inquiry) hollow(ctx context.Context, tests []results.Test, overlay outcome) (bool, error) {
	const onlyNames = "its tests fail on the base only because a name is missing"
	if !in.review.Checks {
		in.remark(messages.AboutEvidence, messages.Informs, onlyNames+", and they check no result")
		return false, nil
	}
	tried := in.fingerprint(in.after)
	for _, how := range []source.Hollowing{{Restore: true}, {}, {Constructors: true}} {
		pick := func(i int) edit { return edit{in.after(i).mode, in.files[i].Hollow(how, in.files)} }
		if in.fingerprint(pick) == tried {
			continue
		}
		tried = in.fingerprint(pick)
		o, err := in.onVariant(ctx, pick)
		if err != nil {
			return false, err
		}
		// An old body may not build beside the new code, or may use a name that has gone.
		known := results.MissingNames(overlay.output)
		if !slices.ContainsFunc(tests, func(test results.Test) bool { return o.Tests[test] != results.Absent }) ||
			(how.Restore && slices.ContainsFunc(results.MissingNames(o.output), func(name string) bool { return !slices.Contains(known, name) && in.wasInCode(name) })) {
			continue
		}
		failing := failingOf(tests, o)
		for how.Value = 1; len(failing) > 0 && in.hasValue(how.Value) && in.fingerprint(pick) != tried; how.Value++ {
			if o, err = in.onVariant(ctx, pick); err != nil {
				return false, err
			} else if len(failingOf(tests, o)) == 0 {
				failing = nil
			}
		}
		if len(failing) == 0 {
			break
		}
		how.Value, in.rejecting = 0, append(in.rejecting, failing...)
		if err := in.variant(ctx, pick); err != nil {
			return false, err
		}
		return in.confirm(ctx, failing, theHollow)
	}
	in.remark(messages.AboutEvidence, messages.Informs, onlyNames+", and do not fail when the new code does nothing")
	return false, nil
}

func (in *inquiry) wasInCode(name string) bool {
	return slices.ContainsFunc(in.files, func(f source.File) bool { return wordsOf(f.Code.Removed)[name] })
}

func (in *inquiry) hasValue(value int) bool {
	return slices.ContainsFunc(in.files, func(f source.File) bool { return !f.IsTest && value < f.EmptyValues() })
}

func (in *inquiry) fingerprint(pick func(int) edit) string {
	var all strings.Builder
	for i, f := range in.files {
		if f.Language != source.Data {
			all.WriteString(pick(i).text)
		}
	}
	return all.String()
}

func failingOf(tests []results.Test, o outcome) []results.Test {
	return slices.DeleteFunc(slices.Clone(tests), func(test results.Test) bool { return o.Tests[test] != results.Failed })
}

// confirm repeats tests that have failed once on the variant in the base's copy, by turns with the change.
func (in *inquiry) confirm(ctx context.Context, tests []results.Test, variant string) (bool, error) {
	wanted := fewRuns
	for _, f := range in.files {
		if slices.ContainsFunc(slices.Concat(f.Tests.Added, f.Code.Added), func(line source.Line) bool { return chancy.In(line.Text) }) {
			wanted = manyRuns
		}
	}
	repeat := in.trial
	repeat.aim.Tests = plan.Selection(in.Runner, tests)
	runs, began := 1, time.Now()
	for ; len(tests) > 0 && (runs < fewRuns || (runs < wanted && time.Since(began) < repeatFor)); runs++ {
		without, withoutErr := in.whole(in.compare(ctx, false, repeat))
		steady := failingOf(tests, without)
		if len(steady) == 0 && withoutErr == nil {
			in.remark(messages.AboutFlakiness, messages.Informs, "%s is flaky: on %s it both failed and passed", some(results.Leaves(tests)), variant)
			return false, nil
		}
		// The change has had two runs by now.
		with, withErr := in.seen, withoutErr
		if runs > 1 && withErr == nil {
			with, withErr = in.onChange(ctx, repeat)
		}
		if withErr != nil || in.isUnsteady(tests, with) {
			return false, withErr
		}
		tests = slices.DeleteFunc(steady, func(test results.Test) bool { return with.Tests[test] != results.Passed })
	}
	const mostListed = 20
	leaves := results.Leaves(tests)
	for _, test := range leaves[:min(len(leaves), mostListed)] {
		in.report.Evidence = append(in.report.Evidence, messages.Evidence{Test: test.String(), Stage: in.Name, FailsOn: variant, Runs: runs})
	}
	return len(tests) > 0, nil
}

// checkOldTests finds a test that the change would have failed as it was, and that now passes old and new code alike.
func (in *inquiry) checkOldTests(ctx context.Context, overlay outcome) error {
	editsOld := slices.ContainsFunc(in.tests, func(f source.File) bool {
		return f.Before != "" && (len(f.Tests.Removed) > 0 || slices.ContainsFunc(f.Tests.Added, func(line source.Line) bool { return f.Had(line.Function) || line.Function == "" }))
	})
	old, exists := in.aimedAtBase(in.trial)
	if !editsOld || !exists {
		return nil
	}
	err := in.variant(ctx, in.mixed(in.before, in.after, source.File.NewCodeOldTests))
	o, runErr := in.whole(in.compare(ctx, false, old))
	bent := slices.DeleteFunc(results.Leaves(o.With(results.Failed)), func(test results.Test) bool {
		return in.control.Tests[test] != results.Passed || overlay.Tests[test] != results.Passed
	})
	if len(bent) > 0 {
		in.remark(messages.AboutIntegrity, messages.Withholds, "the change fails %s as the base has it, and the test is weakened so that it passes either way", some(bent))
	}
	return cmp.Or(err, runErr)
}
