package cli

import (
	"errors"
	"fmt"

	"bcode/actors/kit/gate"
	"bcode/actors/kit/git"
	"bcode/actors/kit/sandbox"
	"bcode/messages"
	"bcode/ui/render"
)

type verifyCmd struct {
	Base string `required:"" placeholder:"REF" help:"What the change is measured against, from where it left that."`
	Head string `placeholder:"REF" help:"The change. The default is the working tree as it is now."`
	Full bool   `help:"Run every stage on every package, not only what the change reaches."`
	Repo string `placeholder:"DIR" help:"The repository. The default is the one you are in."`
	unsafeFlag
}

func (c verifyCmd) Run(s *session) error {
	repo, err := repoAt(c.Repo)
	if err != nil {
		return err
	}
	return s.judge(c.unsafeFlag, gate.Change{Repo: repo, Base: c.Base, Head: c.Head, Full: c.Full}, s.showReport)
}

func repoAt(named string) (string, error) {
	if named == "" {
		return git.Root(workDir())
	}
	return git.Root(absolute(named))
}

// judge runs the gate in this process, with no daemon.
func (s *session) judge(flag unsafeFlag, change gate.Change, then func(messages.Report) error) error {
	host, err := flag.host(s)
	if err != nil {
		return err
	}
	ctx, stop := s.interruptible()
	defer stop()
	status := s.statusLine()
	var report messages.Report
	box, err := sandbox.Open(ctx, host)
	if err == nil {
		report, err = gate.Gate{Host: host, Sandbox: box, Doing: status, Done: func(messages.StageResult) {}}.Judge(ctx, change)
	}
	status("")
	if _, isFailure := errors.AsType[*messages.Failure](err); isFailure {
		report = gate.CouldNotRun(err)
	} else if err != nil {
		return err
	}
	return then(report)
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

// showReport ends with the verdict's exit status.
func (s *session) showReport(report messages.Report) error {
	err := show(s, report, func() string { return render.Report(report) })
	switch report.Verification {
	case messages.Failing:
		return silentExit(exitFailed)
	case messages.Incomplete:
		return silentExit(exitNeedsUser)
	}
	return err
}
