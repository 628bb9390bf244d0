package render

import (
	"fmt"
	"strings"
	"time"

	"bcode/messages"
)

// Verdict words a verification so that tests_green is not taken for verified.
func Verdict(v messages.Verification) string {
	switch v {
	case messages.TaskVerified:
		return "VERIFIED (task_verified)"
	case messages.TestsGreen:
		return "UNVERIFIED (tests_green)"
	case messages.TargetedPass:
		return "PASSED SO FAR (targeted_pass)"
	case messages.Incomplete:
		return "COULD NOT RUN (incomplete)"
	case messages.Failing:
		return "FAILED (failing)"
	}
	return "not checked yet"
}

// Report puts the verdict last, where a terminal leaves it in sight.
func Report(r messages.Report) string {
	var out strings.Builder
	for _, stage := range r.Stages {
		if stage.Output != "" && (stage.Result == messages.StageFailed || stage.Result == messages.StageError) {
			fmt.Fprintf(&out, "── %s\n%s\n\n", messages.Brief(stage.Name, 100), strings.TrimSpace(stage.Output))
		}
	}
	if len(r.Stages) > 0 {
		out.WriteString(Table("STAGE,RESULT,TIME,DETAIL", r.Stages, func(s messages.StageResult) (_, _ []string) {
			return []string{messages.Brief(s.Name, 100), string(s.Result), Span(time.Duration(s.Seconds * float64(time.Second))), s.Detail}, nil
		}) + "\n")
	}
	for _, e := range r.Evidence {
		fmt.Fprintf(&out, "evidence: %s fails on %s\n", messages.Brief(e.Test, 200), e.FailsOn)
	}
	if m := r.Mutation; m != nil && m.Killed+len(m.Survivors) == 0 {
		fmt.Fprintf(&out, "mutation: %s, with no mutant to try\n", m.Result)
	} else if m != nil {
		fmt.Fprintf(&out, "mutation: %s, %d of %d killed\n", m.Result, m.Killed, m.Killed+len(m.Survivors))
	}
	for _, remark := range r.Findings {
		fmt.Fprintf(&out, "%s (%s): %s\n", remark.Effect, remark.Kind, messages.Brief(remark.String(), 1200))
	}
	if len(r.Evidence)+len(r.Findings) > 0 {
		out.WriteString("\n")
	}
	return out.String() + Verdict(r.Verification) + "\n" + messages.Brief(r.Summary, 2000) + "\n"
}
