package gate

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"bcode/actors/kit/gate/plan"
	"bcode/actors/kit/gate/results"
	"bcode/actors/kit/gate/source"
	"bcode/actors/kit/git"
	"bcode/actors/kit/leaks"
	"bcode/actors/kit/sandbox"
	"bcode/messages"
	"bcode/store/config"
)

const (
	outputTail = 6000
	// NoTestsStage is in a report only if no test ran.
	NoTestsStage = "tests-ran"
	noTestsRan   = "it ran no test"
)

func (j *judgement) runStages(ctx context.Context) error {
	unbuilt := map[string]bool{}
	affected := map[string][]string{}
	for _, stage := range j.stages {
		result := messages.StageResult{Name: stage.Name, Result: messages.StageSkipped}
		t := trial{Stage: stage, aim: plan.Aim{Files: j.changedFiles(stage)}}
		missing := slices.IndexFunc(stage.Requires, func(name string) bool { return !j.head.has(name) && !j.head.hasFolder(name) })
		switch {
		case stage.Scope == config.ScopeTargeted && j.Full:
			continue
		case stage.Scope == config.ScopeFull && !j.Full:
			result.Detail, j.narrowed = "it runs with --full", true
		case missing >= 0 && (j.base.has(stage.Requires[missing]) || j.base.hasFolder(stage.Requires[missing])):
			result.Result, result.Detail = messages.StageFailed, "the change deletes "+stage.Requires[missing]
		case missing >= 0:
			result.Detail = "there is no " + stage.Requires[missing]
		case stage.Forbidden() != "":
			result.Result, result.Detail = messages.StageError, "it is refused, since its command "+stage.Forbidden()
		case unbuilt[stage.Dir]:
			result.Detail = "the build failed"
		case slices.Contains(stage.Run, plan.Files) && len(t.aim.Files) == 0:
			result.Detail = "none of its files changed"
		default:
			err := j.narrow(ctx, &t, affected)
			if err == nil {
				result, err = j.runStage(ctx, t)
			}
			if err != nil {
				return err
			}
			unbuilt[stage.Dir] = stage.Kind == config.KindBuild && result.Result == messages.StageFailed
		}
		j.record(result)
	}
	if verdict, _ := j.verdict(); len(j.passed) == 0 && verdict != messages.Failing && verdict != messages.Incomplete {
		if !slices.ContainsFunc(j.stages, func(s plan.Stage) bool { return s.IsTest() && s.Scope == config.ScopeFull && !j.Full }) {
			j.record(messages.StageResult{Name: NoTestsStage, Result: messages.StageError, Detail: "no test ran; add one, or name the command that runs them in " + config.VerificationFile})
		}
	}
	return nil
}

func (r revision) hasFolder(name string) bool {
	i, _ := slices.BinarySearch(r.files, name+"/")
	return i < len(r.files) && strings.HasPrefix(r.files[i], name+"/")
}

// changedFiles are those in a stage's folder that still exist, spelled so that none reads as a flag.
func (j *judgement) changedFiles(stage plan.Stage) (files []string) {
	for _, f := range j.files {
		if slices.Contains(stage.Run, plan.Files) && j.head.has(f.Path) && strings.HasSuffix(f.Path, stage.Ending) && j.owns(stage, f.Path) &&
			(!stage.Preset || !strings.Contains("/"+f.Path, "/testdata/") && !strings.Contains("/"+f.Path, "/vendor/")) {
			files = append(files, "./"+relative(stage.Dir, f.Path))
		}
	}
	return files
}

func relative(dir, file string) string { return strings.TrimPrefix(file, dir+"/") }

// owns reports whether a file is in a stage's folder, and for Go not in a module within that.
func (j *judgement) owns(stage plan.Stage, file string) bool {
	if !plan.Within(stage.Dir, file) {
		return false
	}
	isGo := stage.Runner == plan.GoTest || stage.Ending == ".go" || stage.TakesPackages()
	for dir := path.Dir(file); isGo && dir != stage.Dir; dir = path.Dir(dir) {
		if j.head.has(dir+"/go.mod") && !strings.Contains("/"+dir, "/testdata/") {
			return false
		}
	}
	return true
}

// narrow aims a targeted run at the Go packages that the change can affect. known keeps them by folder.
func (j *judgement) narrow(ctx context.Context, t *trial, known map[string][]string) error {
	if j.Full || !t.TakesPackages() {
		return nil
	}
	if _, ok := known[t.Dir]; !ok {
		listing, err := j.command(ctx, j.candidate, false, sandbox.Command{Argv: plan.ListPackages, Dir: t.Dir, Timeout: t.Limit()})
		if err != nil {
			return err
		}
		var changed []string
		for _, f := range j.files {
			if j.owns(t.Stage, f.Path) {
				changed = append(changed, relative(t.Dir, f.Path))
			}
		}
		known[t.Dir] = plan.Affected(listing.output, changed)
	}
	t.aim.Packages = known[t.Dir]
	j.narrowed = j.narrowed || len(t.aim.Packages) > 0
	return nil
}

func (j *judgement) runStage(ctx context.Context, t trial) (result messages.StageResult, err error) {
	if err := j.warm(ctx, t); err != nil {
		return result, err
	}
	j.Doing(t.Name)
	if t.seen, err = j.run(ctx, j.candidate, false, t); err != nil {
		return result, err
	}
	if t.seen.RanNothing() && len(t.aim.Packages) > 0 {
		t.aim.Packages = nil
		return j.runStage(ctx, t)
	}
	effects, err := j.candidate.tidy(ctx, t.Kind == config.KindBuild)
	if git.Killed(err) {
		return result, err
	}
	if err != nil {
		return result, stop{messages.Failing, fmt.Sprintf("The change fails at %s: what it did to the tree cannot be undone: %v.", t.Name, err)}
	} else if len(effects) > 0 && t.Kind != config.KindBuild {
		j.messy = true
		j.remark(messages.AboutSideEffects, messages.Informs, "%s changed files, which was undone: %s", t.Name, some(effects))
	}

	result = messages.StageResult{Name: t.Name, Seconds: t.seen.took.Seconds()}
	if result.Result, result.Detail, err = j.assess(ctx, t); result.Result != messages.StagePassed {
		result.Output = Tail(j.scanner(), t.seen.output)
		result.Detail = j.scanner().Redact(result.Detail)
	}
	if t.IsTest() && (result.Result == messages.StagePassed || result.Result == messages.StagePreexisting) {
		j.passed = append(j.passed, t)
	}
	return result, err
}

// Tail leaves out the lines that say only that a test started or passed, which would crowd out the failures.
func Tail(scanner leaks.Scanner, output string) string {
	var kept strings.Builder
	for line := range strings.Lines(output) {
		if !results.IsRoutine(line) {
			kept.WriteString(line)
		}
	}
	// The margin keeps a secret whole that the cut would split.
	output = kept.String()
	output = scanner.Redact(output[max(0, len(output)-2*outputTail):])
	return strings.ToValidUTF8(output[max(0, len(output)-outputTail):], "")
}

// assess runs a failed stage on the base too, to tell whose failure it is.
func (j *judgement) assess(ctx context.Context, t trial) (_ messages.StageState, detail string, err error) {
	seen, failed := t.seen, t.seen.With(results.Failed)
	// A runner that says nothing of its tests may well have some, if the tree has.
	ranNothing := seen.RanNothing() || (t.Preset && len(seen.Tests) == 0 && !seen.Counted && seen.exit.OK() && !slices.ContainsFunc(j.head.files, source.IsTest))
	switch {
	case seen.exit.Status == sandbox.NotFound && bool(t.Optional):
		return messages.StageSkipped, t.Run[0] + " is not installed", nil
	case ranNothing && t.Runner == plan.Pytest && strings.Contains(seen.output, "Ran 0 tests"):
		return messages.StageError, "pytest is not installed, and unittest finds no test; install pytest, in a .venv in your checkout or for the python3 on PATH", nil
	case t.IsTest() && ranNothing && seen.exit.Limit == "" && t.Preset:
		return messages.StageSkipped, noTestsRan, nil
	case t.IsTest() && ranNothing && seen.exit.Limit == "":
		return messages.StageError, noTestsRan, nil
	case seen.exit.OK() && len(failed) == 0:
		if passes := max(len(results.Leaves(seen.With(results.Passed))), seen.Passes); passes > 0 {
			detail = fmt.Sprint(passes, " passed")
		}
		return messages.StagePassed, detail, nil
	}

	base, err := j.control(ctx, t)
	hint := strings.TrimSuffix("; "+results.InstallHint(seen.output), "; ")
	complaints := results.NewComplaints(seen.output, base.output)
	blamed := slices.DeleteFunc(slices.Clone(failed), func(test results.Test) bool { return base.Tests[test] == results.Failed })
	switch sameWay := seen.exit == base.exit; {
	case seen.exit.Status == sandbox.NotFound && (sameWay || base.took == 0):
		return messages.StageError, "a program is missing (" + lastLine(seen.output) + "); install it, or show its folder with sandbox.read_only", err
	case seen.exit.Limit != "" && sameWay:
		return messages.StageError, seen.exit.Limit + ", and so does the base", err
	case seen.exit.Limit != "":
		return messages.StageFailed, seen.exit.Limit, err
	case len(blamed) > 0:
		return messages.StageFailed, some(results.Leaves(blamed)) + " failed" + hint, err
	case len(failed) == 0 && (base.exit.OK() || len(complaints) > 0):
		return messages.StageFailed, cmp.Or(some(complaints[:min(len(complaints), 1)]), seen.exit.String()) + hint, err
	case t.IsTest() && len(seen.With(results.Passed))+seen.Passes == 0:
		return messages.StageError, "no test can be seen to pass, here or on the base (" + firstComplaint(seen) + ")" + hint, err
	}
	detail = cmp.Or(some(results.Leaves(failed)), some(results.NewComplaints(seen.output, "")), seen.exit.String())
	j.remark(messages.AboutBase, messages.Informs, "%s fails on the base too, which is not held against the change: %s", t.Name, j.scanner().Redact(detail))
	if doubt := j.doubtAbout(ctx, t); doubt != "" && t.IsTest() {
		j.remark(messages.AboutBase, messages.Withholds, "%s may hide new failures behind the old ones: %s", t.Name, doubt)
	}
	return messages.StagePreexisting, "the base fails in the same way" + hint, err
}

// doubtAbout says why tests that fail on both sides may not be simply the base's old failures.
func (j *judgement) doubtAbout(ctx context.Context, t trial) string {
	for _, secret := range j.candidate.secrets[:min(len(j.candidate.secrets), 20)] {
		users, _ := j.git.List(ctx, j.Repo, "grep", "-lzF", "-e", path.Base(secret), j.base.tree) // it fails if there is none
		if slices.ContainsFunc(users, func(file string) bool { return source.IsTest(strings.TrimPrefix(file, j.base.tree+":")) }) {
			return "a test names " + secret + ", which is empty in the sandbox. If it is no secret, list it under not_secret in " + config.VerificationFile
		}
	}
	switch {
	case len(j.unlent) > 0:
		return "the submodule " + j.unlent[0] + " is not checked out. Run `git submodule update --init`"
	case t.Chains() || strings.Contains(t.seen.output, "\npanic: "):
		return "it stops at the first, so what comes after never runs"
	}
	return ""
}

func firstComplaint(o outcome) string {
	complaints := results.NewComplaints(o.output, "")
	return cmp.Or(some(complaints[:min(len(complaints), 1)]), o.exit.String())
}

func lastLine(output string) string {
	output = strings.TrimSpace(output)
	return messages.Brief(output[strings.LastIndexByte(output, '\n')+1:], 200)
}
