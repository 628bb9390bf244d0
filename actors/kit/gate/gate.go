// Package gate judges a change: it runs the repository's checks on copies of it in
// the sandbox, and looks for a test that shows the change to work.
package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"bcode/actors/kit/gate/integrity"
	"bcode/actors/kit/gate/plan"
	"bcode/actors/kit/gate/source"
	"bcode/actors/kit/git"
	"bcode/actors/kit/leaks"
	"bcode/actors/kit/sandbox"
	"bcode/messages"
	"bcode/store/config"
)

// Gate is safe for use by several goroutines, and by several processes.
type Gate struct {
	Host    sandbox.Host
	Sandbox sandbox.Runner
	// Doing hears what the gate is about to wait for, and Done of each stage that ends.
	Doing func(activity string)
	Done  func(messages.StageResult)
}

// Change is what is judged.
type Change struct {
	// Repo is the top of a checkout. With no Head, the change is its files as they are now.
	Repo, Base, Head string
	// Checkout, if set, has the installed dependencies in place of Repo.
	Checkout string
	Full     bool
}

// judgement is one run of the gate.
type judgement struct {
	Gate
	Change
	git    git.Git
	report messages.Report
	// scanner is made while git works.
	scanner func() leaks.Scanner

	*slot
	base, head revision
	// trusted is true if the base is part of the user's own history, and so may fill the lasting cache.
	trusted bool
	// changes and files have the same order.
	changes  []git.Difference
	files    []source.File
	settings *config.Verification
	projects []string
	// submodules are lent by the checkout, and unlent are those that it does not have.
	submodules []sandbox.Mount
	unlent     []string
	stages     []plan.Stage
	review     integrity.Review

	copyingBase errgroup.Group
	// narrowed is true once something of the full gate has been left out.
	narrowed bool
	// messy is true once a stage has left something behind.
	messy bool
	// passed are the test stages that hold on the change, and onBase the runs that the base has had.
	passed []trial
	onBase map[string]outcome
}

// stop is a cause that ends the gate with a verdict.
type stop struct {
	verdict messages.Verification
	cause   string
}

func (s stop) Error() string { return s.cause }

// NewReport is one in which nothing has run.
func NewReport(verdict messages.Verification, summary string) messages.Report {
	return messages.Report{
		Verification: verdict, Summary: summary,
		Changed: []string{}, Stages: []messages.StageResult{}, Evidence: []messages.Evidence{}, Findings: []messages.Remark{},
	}
}

// CouldNotRun is the report for a gate that something outside the change has kept from running.
func CouldNotRun(cause error) messages.Report {
	return NewReport(messages.Incomplete, "The checks could not run, so nothing is known of the change: "+messages.Explain(cause))
}

// Judge changes nothing in the repository. Its error is ctx's end, a wrong Change,
// or a *messages.Failure of the sandbox.
func (g Gate) Judge(ctx context.Context, change Change) (messages.Report, error) {
	began := time.Now()
	change.Checkout = cmp.Or(change.Checkout, change.Repo)
	j := &judgement{
		Gate: g, Change: change, git: git.Git{Runner: g.Host.Runner, Env: g.Host.Env}, report: NewReport(messages.NotVerified, ""),
		scanner: sync.OnceValue(leaks.NewScanner), onBase: map[string]outcome{},
	}
	go j.scanner()
	j.report.Sandbox = g.Host.Kind()

	err := j.judge(ctx)
	if failure, ok := errors.AsType[*messages.Failure](err); ok && failure.Class == messages.Rejected {
		err = stop{messages.Failing, "The change fails: " + failure.Cause + "."}
	}
	if early, ok := errors.AsType[stop](err); ok {
		j.report.Verification, j.report.Summary, err = early.verdict, early.cause, nil
	} else {
		j.report.Verification, j.report.Summary = j.verdict()
	}
	j.report.Seconds = time.Since(began).Seconds()
	return j.report, cmp.Or(context.Cause(ctx), err)
}

func (j *judgement) judge(ctx context.Context) (err error) {
	if err := j.open(ctx); err != nil {
		return err
	}
	defer func() { j.release(j.copyingBase.Wait() == nil && (err == nil || errors.As(err, new(stop)))) }()
	if len(j.changes) == 0 {
		return stop{messages.Failing, "There is no change to verify: the files are the same as in the base."}
	}
	j.record(j.checkScope())
	if err := j.readFiles(ctx); err != nil {
		return err
	}
	checkedOut := j.checkOut(ctx)
	j.record(j.scanSecrets())
	j.report.Findings = append(j.report.Findings, j.review.Remarks...)
	if err := checkedOut(); err != nil {
		return err
	}
	if err := j.runStages(ctx); err != nil {
		return err
	}
	if verdict, _ := j.verdict(); !verdict.Green() {
		return nil
	}
	shown, err := j.seekEvidence(ctx)
	if err != nil {
		return err
	}
	return j.mutate(ctx, shown)
}

// open takes a slot and finds what has changed. Unless it fails, the slot must be released.
func (j *judgement) open(ctx context.Context) (err error) {
	if err := j.findCommits(ctx); err != nil {
		return err
	}
	if j.slot, err = takeSlot(j.Host, j.Repo); err != nil {
		return fmt.Errorf("cannot use bcode's cache: %w", err)
	}
	if err = j.readChange(ctx); err != nil {
		j.release(true)
	}
	return err
}

func (j *judgement) record(result messages.StageResult) {
	j.report.Stages = append(j.report.Stages, result)
	j.Done(result)
}

func (j *judgement) remark(kind messages.RemarkKind, effect messages.Effect, format string, args ...any) {
	j.report.Findings = append(j.report.Findings, messages.Remark{Kind: kind, Effect: effect, Text: fmt.Sprintf(format, args...)})
}

func (j *judgement) verdict() (messages.Verification, string) {
	stage := func(state messages.StageState) string {
		if i := slices.IndexFunc(j.report.Stages, func(s messages.StageResult) bool { return s.Result == state }); i >= 0 {
			return j.report.Stages[i].Name + ": " + j.report.Stages[i].Detail
		}
		return ""
	}
	remark := func(matches func(messages.Remark) bool) string {
		if i := slices.IndexFunc(j.report.Findings, matches); i >= 0 {
			return j.report.Findings[i].String()
		}
		return ""
	}
	failed := cmp.Or(stage(messages.StageFailed), remark(func(r messages.Remark) bool { return r.Effect == messages.Fails }))
	withheld := remark(func(r messages.Remark) bool { return r.Effect == messages.Withholds })
	green := "The checks pass"
	if stage(messages.StagePreexisting) != "" {
		green += ", apart from failures that the base has too"
	}
	switch {
	case failed != "":
		return messages.Failing, "The change fails at " + strings.TrimSuffix(failed, ".") + "."
	case stage(messages.StageError) != "":
		return messages.Incomplete, "A check could not run, which is neither a pass nor the change's failure. " + stage(messages.StageError) + "."
	case j.narrowed:
		return messages.TargetedPass, green + " where the change reaches. Add --full to run the rest and look for evidence."
	case withheld != "":
		return messages.TestsGreen, green + ", but the change is not verified: " + withheld + "."
	case len(j.report.Evidence) > 0:
		first := j.report.Evidence[0]
		return messages.TaskVerified, fmt.Sprintf("%s, and a test shows that the change works: %s passes with it and fails on %s, %d times each.", green, first.Test, first.FailsOn, first.Runs)
	case !slices.ContainsFunc(j.files, changesTests):
		return messages.TestsGreen, green + ", and the tests are untouched. That is all there is to show of a refactoring; a fix or a feature needs a test that fails without it."
	}
	why := remark(func(r messages.Remark) bool {
		return r.Kind == messages.AboutEvidence || r.Kind == messages.AboutFlakiness
	})
	return messages.TestsGreen, green + ", but no test shows that the change works: " + cmp.Or(why, "the changed tests pass without it too") + "."
}

func changesTests(f source.File) bool { return f.IsTest || f.HasInlineTests() }

// some words a list that may be long.
func some[T any](items []T) string {
	const most = 5
	var words []string
	for _, item := range items[:min(len(items), most)] {
		words = append(words, messages.Brief(fmt.Sprint(item), 200))
	}
	if len(items) > most {
		words = append(words, fmt.Sprint("and ", len(items)-most, " more"))
	}
	return strings.Join(words, ", ")
}

// Try runs one command where a stage would run: in a copy of the working tree at repo.
func (g Gate) Try(ctx context.Context, repo string, command sandbox.Command) (exit sandbox.Exit, err error) {
	j := &judgement{Gate: g, Change: Change{Repo: repo, Checkout: repo, Base: "HEAD"}, git: git.Git{Runner: g.Host.Runner, Env: g.Host.Env}}
	if err := j.open(ctx); err != nil {
		return exit, err
	}
	defer func() { j.release(err == nil) }()
	j.projects = plan.Projects(j.head.files)
	if err := j.show(ctx, j.candidate, j.head); err != nil {
		return exit, err
	}
	return j.Sandbox.Run(ctx, j.room(j.candidate), command)
}
