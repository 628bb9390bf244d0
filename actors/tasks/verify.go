package tasks

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"bcode/actors/kit/compat"
	"bcode/actors/kit/gate"
	"bcode/messages"
)

// verify judges the checkpoint, and ends the attempt.
func (r *run) verify(ctx context.Context) error {
	// The user may have mended something by hand while the task was blocked.
	task, err := r.checkpoint(ctx, "Work by hand")
	if r.task = task; err != nil {
		return err
	}
	if !hasChanges(r.task) {
		return r.record(func(e *entry) {
			e.Verification, e.Summary = messages.Failing, "No file has changed."
			r.reject(e, "no file has changed", "no-changes")
		})
	}
	reports, err := r.Store.Reports(r.id)
	if verdict, _ := reports.Verdict(); err == nil && (!verdict.Green() || !reports.Cover(r.task) || !r.task.Verification.Green()) {
		reports, err = r.judge(ctx)
	}
	if err != nil {
		return err
	}
	return r.record(func(e *entry) { r.conclude(e, reports) })
}

// judge runs the targeted gate first, since it fails sooner.
func (r *run) judge(ctx context.Context) (reports messages.TaskReports, err error) {
	g := gate.Gate{
		Host: r.host(r.envOf(r.id), r.task.Unsafe), Sandbox: r.box, Doing: func(activity string) { r.self.Doing(0, activity) },
		Done: func(stage messages.StageResult) {
			r.say(messages.StageNote, fmt.Sprintf("%s: %s %s", stage.Name, stage.Result, stage.Detail))
		},
	}
	reports, err = compat.JudgeTask(ctx, g, r.task, false)
	if verdict, _ := reports.Verdict(); err == nil && verdict == messages.TargetedPass {
		if err = r.record(func(e *entry) { e.Verification, e.Summary = reports.Verdict() }); err == nil {
			reports, err = compat.JudgeTask(ctx, g, r.task, true)
		}
	}
	if err != nil {
		return reports, err
	}
	return reports, r.record(func(e *entry) { e.judged(reports) })
}

func (r *run) reject(e *entry, reason, signature string) {
	e.attempt().State, e.attempt().Reason, e.attempt().Signature = messages.AttemptRejected, messages.Brief(reason, 600), signature
	e.Phase = messages.Implementing
	e.note(messages.SentBackNote, "attempt %d is rejected: %s", len(e.History), reason)
	if len(e.History) < e.Budget.Attempts {
		r.consider(e, repeatedFailure, designRisk)
	}
}

func (r *run) conclude(e *entry, reports messages.TaskReports) {
	sendBack := func(reason string) {
		e.attempt().State, e.attempt().Reason, e.Phase = messages.AttemptSucceeded, messages.Brief(reason, 600), messages.Implementing
		e.note(messages.SentBackNote, "attempt %d is sent back: %s", len(e.History), reason)
	}
	kind, lack := shortcoming(reports, e.Asked)
	switch {
	case e.Verification == messages.Failing:
		r.reject(e, e.Summary, signatureOf(reports))
	case len(e.Unheard()) > 0:
		sendBack("there is new guidance to follow")
	case lack != "" && len(e.History) < e.Budget.Attempts:
		e.Asked = append(e.Asked, kind)
		sendBack(lack)
	case e.Verification == messages.Incomplete:
		e.block(messages.Block{Code: messages.CannotVerify, Cause: e.Summary, Hint: "mend that; then run `bcode task run " + e.ID + "`"})
	case !r.consider(e, preMergeReview):
		e.attempt().State, e.Phase = messages.AttemptSucceeded, messages.PhaseReview
		e.stop(messages.TaskCompleted, nil, string(e.Verification))
	}
}

// shortcoming returns the first thing that is worth one more attempt and has not been asked for.
func shortcoming(reports messages.TaskReports, asked []messages.RemarkKind) (messages.RemarkKind, string) {
	for _, report := range reports.Reports {
		in := ""
		if len(reports.Reports) > 1 {
			in = "in " + report.Repo + ", "
		}
		for _, remark := range report.Findings {
			isWeak := remark.Kind == messages.AboutMutation && report.Mutation != nil && report.Mutation.Result == messages.Weak
			// What the base does is not the agent's to mend.
			if (remark.Effect == messages.Withholds || isWeak) && remark.Kind != messages.AboutBase && !slices.Contains(asked, remark.Kind) {
				return remark.Kind, in + "the checks pass, but this must be mended: " + remark.String()
			}
		}
		noTests := slices.ContainsFunc(report.Stages, func(s messages.StageResult) bool { return s.Name == gate.NoTestsStage })
		if (noTests || (report.Verification == messages.TestsGreen && len(report.Evidence) == 0)) && !slices.Contains(asked, messages.AboutEvidence) {
			return messages.AboutEvidence, in + "no test shows that the change works. Add one that fails without the change and passes with it; if no behaviour is meant to change, change nothing and say so"
		}
	}
	if c := reports.Compatibility; c != nil && c.HasGap(messages.NotExercised) && !slices.Contains(asked, messages.AboutLinks) {
		return messages.AboutLinks, "no test reaches a link between repositories that the change affects. Add one"
	}
	return "", ""
}

func signatureOf(reports messages.TaskReports) string {
	if c := reports.Compatibility; c != nil && c.Result == messages.Broken {
		return messages.Brief("compat: "+c.Links[0].Reason, 200)
	}
	for _, report := range reports.Reports {
		for _, stage := range report.Stages {
			if stage.Result == messages.StageFailed {
				return messages.Brief(stage.Name+": "+stage.Detail, 200)
			}
		}
	}
	_, summary := reports.Verdict()
	return cmp.Or(messages.Brief(summary, 200), "failing")
}
