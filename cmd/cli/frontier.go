package cli

import (
	"cmp"
	"errors"
	"os"
	"strings"

	"bcode/actors/kit/agents"
	"bcode/messages"
	"bcode/messages/client"
	"bcode/store/config"
	"bcode/ui/render"
)

type frontierCmd struct {
	Status frontierStatusCmd `cmd:"" help:"Show how escalation is set up."`
	List   frontierListCmd   `cmd:"" help:"List escalations."`
	Review frontierReviewCmd `cmd:"" help:"Ask the frontier model to review a task."`
	Answer frontierAnswerCmd `cmd:"" help:"Store the answer to a packet that you carried yourself."`
}

type frontierStatusCmd struct{}

func (frontierStatusCmd) Run(s *session) error {
	return call(s, messages.ShowFrontier, os.Environ(), render.Frontier)
}

type frontierListCmd struct {
	ID string `arg:"" optional:"" help:"Only this task's."`
}

func (c frontierListCmd) Run(s *session) error {
	return list(s, messages.ListEscalation, c.ID, render.Escalations, "No escalations. Ask for one with `bcode frontier review ID`.")
}

type frontierReviewCmd struct {
	taskID
	Yes bool `short:"y" aliases:"approve-frontier" help:"Send the packet without asking."`
	unsafeFlag
}

func (c frontierReviewCmd) Run(s *session) error {
	wish := c.shell()
	wish.Unsafe = c.UnsafeNoSandbox
	escalation, err := ask(s, messages.ProposeReview, wish)
	if err == nil && escalation.State == messages.Proposed && escalation.Destination != config.Manual {
		escalation, err = s.ruleOn(escalation, consent{c.Yes}, wish)
	}
	if err != nil {
		return err
	}
	err = show(s, escalation, func() string { return render.Escalation(escalation) })
	switch escalation.State {
	case messages.Declined:
		return silentExit(exitNeedsUser)
	case messages.Withheld, messages.AdviceNotGiven:
		return silentExit(exitFailed)
	}
	return err
}

// ruleOn asks the user whether a packet may leave.
func (s *session) ruleOn(e messages.Escalation, c consent, wish messages.TaskShell) (messages.Escalation, error) {
	refusal := c.confirm(s, "%s", render.Proposal(e))
	return client.Do(s.ctx, s.daemon(), messages.RuleEscalation, messages.Ruling{TaskShell: wish, Number: e.Number, Approve: refusal == nil})
}

type frontierAnswerCmd struct {
	taskID
	File   string `arg:"" help:"The answer, or - for stdin."`
	Number count  `placeholder:"N" help:"Which of the task's packets it answers. The default is the last."`
}

func (c frontierAnswerCmd) Run(s *session) error {
	answer, err := textFlags{DetailsFile: c.File}.details(s.stdin)
	if err != nil {
		return err
	} else if strings.TrimSpace(answer) == "" || len(answer) > messages.MaxMessageBytes {
		return errors.New("cannot use the answer: it is empty, or over 8 MiB")
	}
	return call(s, messages.RuleEscalation, messages.Ruling{TaskShell: c.shell(), Number: int(c.Number), Answer: answer}, render.Escalation)
}

// checkFrontier looks for the adviser's program, and calls no model.
func checkFrontier(s *session) (string, error) {
	runner, runnerErr := ownRunner()
	settings, err := config.Load(s.home.Config)
	if err = cmp.Or(err, runnerErr); err != nil {
		return "", err
	}
	if name := settings.Frontier.Provider; settings.Frontier.Enabled && name != config.Manual {
		return agents.Agent{Name: name, Config: settings.Agents[name], Env: os.Environ(), Dir: workDir(), Runner: runner}.Check(s.ctx)
	}
	return "nothing to install", nil
}
