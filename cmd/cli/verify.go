package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"bcode/actors/kit/compat"
	"bcode/actors/kit/gate"
	"bcode/actors/kit/git"
	"bcode/actors/kit/sandbox"
	"bcode/messages"
	"bcode/ui/render"
)

type verifyCmd struct {
	ID   string `arg:"" optional:"" help:"A task to judge, in place of --base."`
	Base string `placeholder:"REF" help:"What the change is measured against, from where it left that."`
	Head string `placeholder:"REF" help:"The change. The default is the working tree as it is now."`
	Repo string `placeholder:"DIR" help:"The repository. The default is the one you are in."`
	gateFlags
}

type gateFlags struct {
	Full bool `help:"Run every stage on every package, not only what the change reaches."`
	unsafeFlag
}

func (c verifyCmd) Validate() error {
	if (c.ID == "") == (c.Base == "") || (c.ID != "" && c.Head+c.Repo != "") {
		return errors.New("give --base REF, as in `bcode verify --base main`, or else just a task's id")
	}
	return nil
}

func (c verifyCmd) Run(s *session) error {
	if c.ID != "" {
		return taskVerifyCmd{taskID{c.ID}, c.gateFlags}.Run(s)
	}
	repo, err := repoAt(c.Repo)
	if err != nil {
		return err
	}
	report, err := s.judge(c.unsafeFlag, gate.Change{Repo: repo, Base: c.Base, Head: c.Head, Full: c.Full})
	if err != nil {
		return err
	}
	return s.showReport(report)
}

type taskVerifyCmd struct {
	taskID
	gateFlags
}

func (c taskVerifyCmd) Run(s *session) error {
	task, err := ask(s, messages.SaveTask, c.shell())
	if err != nil {
		return err
	}
	var reports messages.TaskReports
	err = s.withGate(c.unsafeFlag, func(ctx context.Context, g gate.Gate) (err error) {
		reports, err = compat.JudgeTask(ctx, g, task, c.Full)
		return err
	})
	if _, isFailure := errors.AsType[*messages.Failure](err); isFailure {
		return s.showReport(gate.CouldNotRun(err))
	} else if err != nil {
		return err
	}
	if _, err := ask(s, messages.RecordReports, reports); err != nil {
		return err
	}
	// Scripts read one report, so the repositories' own are joined, and follow it.
	whole := gate.NewReport(reports.Verdict())
	for _, r := range reports.Reports {
		whole.Stages, whole.Evidence, whole.Findings = append(whole.Stages, r.Stages...), append(whole.Evidence, r.Evidence...), append(whole.Findings, r.Findings...)
		whole.Changed, whole.Sandbox = append(whole.Changed, r.Changed...), r.Sandbox
	}
	return cmp.Or(show(s, struct {
		messages.Report
		messages.TaskReports
	}{whole, reports}, func() string { return render.Reports(reports) }), exitOn(whole.Verification))
}

func repoAt(named string) (string, error) {
	if named == "" {
		return git.Root(workDir())
	}
	return git.Root(absolute(named))
}

// withGate runs the gate in this process, with no daemon.
func (s *session) withGate(flag unsafeFlag, use func(context.Context, gate.Gate) error) error {
	host, err := flag.host(s)
	if err != nil {
		return err
	}
	ctx, stop := s.interruptible()
	defer stop()
	box, err := sandbox.Open(ctx, host)
	if err != nil {
		return err
	}
	status := s.statusLine()
	defer status("")
	return use(ctx, gate.Gate{Host: host, Sandbox: box, Doing: status, Done: func(messages.StageResult) {}})
}

// judge takes a sandbox that fails as a verdict.
func (s *session) judge(flag unsafeFlag, change gate.Change) (report messages.Report, err error) {
	err = s.withGate(flag, func(ctx context.Context, g gate.Gate) (err error) {
		report, err = g.Judge(ctx, change)
		return err
	})
	if _, isFailure := errors.AsType[*messages.Failure](err); isFailure {
		return gate.CouldNotRun(err), nil
	}
	return report, err
}

// statusLine shows what is going on, on a terminal, in one line that the next replaces.
func (s *session) statusLine() func(activity string) {
	_, isTerminal := terminalOf(s.stderr)
	return func(activity string) {
		if isTerminal {
			fmt.Fprint(s.stderr, "\r\x1b[K"+messages.Brief(activity, 58))
		}
	}
}

func (s *session) showReport(report messages.Report) error {
	return cmp.Or(show(s, report, func() string { return render.Report(report) }), exitOn(report.Verification))
}

func exitOn(verdict messages.Verification) error {
	switch verdict {
	case messages.Failing:
		return silentExit(exitFailed)
	case messages.Incomplete:
		return silentExit(exitNeedsUser)
	}
	return nil
}
