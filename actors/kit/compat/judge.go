package compat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bcode/actors/kit/contracts"
	"bcode/actors/kit/gate/results"
	"bcode/messages"
)

// verdict ends the judging of a link that is not compatible.
type verdict struct {
	result messages.CompatResult
	reason string
	gap    messages.Gap
}

func (v verdict) Error() string { return v.reason }

func broken(format string, args ...any) error {
	return verdict{result: messages.Broken, reason: fmt.Sprintf(format, args...)}
}

func untested(format string, args ...any) error {
	return verdict{result: messages.Untested, reason: fmt.Sprintf(format, args...)}
}

func notExercised(format string, args ...any) error {
	return verdict{messages.Untested, fmt.Sprintf(format, args...), messages.NotExercised}
}

// inquiry is the judging of one link.
type inquiry struct {
	*check
	affected
	checked messages.CheckedLink
}

func (c *check) judge(ctx context.Context, link affected) (messages.CheckedLink, error) {
	in := &inquiry{c, link, messages.CheckedLink{
		Link: link.Link, Result: messages.Compatible, Reason: "tests that exercise it pass with the change",
		Gaps: []messages.Gap{}, Breaking: append([]string{}, link.breaking...), Runs: []messages.CompatRun{},
	}}
	err := in.examine(ctx)
	if err == nil && len(link.breaking) > 0 {
		err = untested("the tests pass, but a dependent that was built before the change may not work after it")
	}
	if v, ok := errors.AsType[verdict](err); ok {
		in.checked.Result, in.checked.Reason, err = v.result, v.reason, nil
		if v.gap != "" {
			in.checked.Gaps = append(in.checked.Gaps, v.gap)
		}
		if v.result == messages.Untested && len(in.checked.Breaking) > 0 {
			in.checked.Gaps = append(in.checked.Gaps, messages.BreakingDefinition)
		}
	}
	return in.checked, err
}

func (in *inquiry) examine(ctx context.Context) error {
	switch {
	case in.vanished:
		return in.whyVanished()
	case in.unknown != nil:
		return untested("its definition cannot be compared: %v", in.unknown)
	case in.Ambiguous:
		return untested("several services fit, so it is not known which one %s uses", in.From.Repo)
	}
	for _, name := range []string{in.From.Repo, in.To.Repo} {
		if !in.repo(name).inTask {
			return untested("%s is outside the task", name)
		}
	}
	if in.To.Kind == messages.OpenAPIOperation {
		return in.testOperation(ctx)
	}
	return in.testGenerated(ctx)
}

func (in *inquiry) whyVanished() error {
	for _, f := range in.after {
		if f.Kind == messages.UnreadableDefinition && f.Repo == in.To.Repo && f.File == in.To.File {
			return untested("%s can no longer be read: %s", f.File, f.Name)
		}
	}
	uses := slices.DeleteFunc(slices.Clone(in.after), func(f contracts.Found) bool { return !contracts.SameUse(f, in.From) })
	if len(uses) == 0 {
		return untested("%s no longer uses it, which no test can show to be right", in.From.Repo)
	}
	use := uses[max(slices.IndexFunc(uses, func(f contracts.Found) bool { return f.File == in.From.File }), 0)]
	if use.Commit != in.From.Commit {
		in.checked.Dependent = use.ServiceEndpoint
	}
	if successor := contracts.Successor(in.after, use, in.To); successor.Repo != "" {
		return untested("it is now provided by %s", successor.Where())
	}
	if in.checked.Breaking = []string{in.Contract + " was removed"}; in.Ambiguous {
		return untested("it is gone from %s, but several services fit, so it is not known which one %s uses", in.To.Repo, in.From.Repo)
	}
	return broken("it is gone from %s, and %s still uses it", in.To.Repo, in.From.Repo)
}

// pass runs a trial on the candidates. If it fails, controls tell whose fault that is.
func (in *inquiry) pass(ctx context.Context, t trial) (*outcome, error) {
	o, err := in.run(ctx, t)
	if err != nil || o.Exit.OK() {
		return o, err
	}
	if !o.failed() {
		return nil, untested("the tests of %s could not run: %s", t.subject.Name, o.Exit)
	}
	t.versions = providersAtBase
	control, err := in.run(ctx, t)
	if err != nil {
		return nil, err
	} else if control.Exit.OK() {
		t.versions, t.again = candidates, true
		if o, err = in.run(ctx, t); err != nil || !o.failed() {
			return nil, cmp.Or(err, untested("the tests of %s failed with the change, but not a second time", t.subject.Name))
		}
		return nil, broken("the tests of %s fail only with the change to what it depends on", t.subject.Name)
	}
	t.versions = allAtBase
	if control, err = in.run(ctx, t); err != nil {
		return nil, err
	} else if control.Exit.OK() {
		return nil, untested("the tests of %s fail with its own change, against either version of what it depends on", t.subject.Name)
	}
	return nil, untested("%s", strings.TrimSuffix("the tests of "+t.subject.Name+" fail without the change too; "+results.InstallHint(o.Output), "; "))
}
