package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"bcode/messages"
	"bcode/messages/client"
	"bcode/store/config"
	"bcode/ui/render"
)

type requestCmd struct {
	Send   requestSendCmd   `cmd:"" default:"withargs" help:"Ask an agent for something. The word 'send' can be left out. See also 'request cancel'."`
	Cancel requestCancelCmd `cmd:"" help:"Cancel an open request, and end its run."`
}

type requestSendCmd struct {
	ToAgent     string            `aliases:"to" placeholder:"NAME" help:"The agent to ask."`
	FromAgent   string            `aliases:"from" default:"operator" placeholder:"NAME" help:"The sender."`
	Summary     string            `required:"" placeholder:"TEXT" help:"What is wanted, in short."`
	Details     string            `xor:"details" placeholder:"TEXT" help:"The rest."`
	DetailsFile string            `xor:"details" placeholder:"PATH" help:"Read the details from a file, or from stdin with -."`
	Files       []string          `placeholder:"PATH" help:"Files that the request is about."`
	Task        string            `placeholder:"NAME" help:"A label for the larger piece of work."`
	Repo        string            `placeholder:"DIR" help:"The repository to run in. The default is the one you are in."`
	Wait        bool              `help:"Wait for the reply and print it."`
	Timeout     messages.Duration `placeholder:"TIME" help:"With --wait, stop waiting after this long. The request stays open."`
}

func (c requestSendCmd) Run(s *session) error {
	details, err := c.details(s.stdin)
	if err != nil {
		return err
	}
	job := messages.Job{Details: details, Request: messages.Request{
		ID: messages.NewRequestID(), From: c.FromAgent, To: c.ToAgent, Task: c.Task, Summary: c.Summary, Repo: absolute(c.Repo),
	}}
	for _, file := range c.Files {
		if file = strings.TrimSpace(file); file != "" {
			job.Files = append(job.Files, file)
		}
	}
	if err := job.Validate(); err != nil {
		return err
	}
	s.start = startOnce
	receipt, err := ask(s, messages.SendRequest, messages.Submission{Job: job, Dir: workDir()})
	if err != nil {
		return err
	}
	if receipt.Bridge.State != messages.Running && receipt.Bridge.State != messages.Starting && !c.Wait {
		s.notef("It waits in the queue: %s", holdUp(receipt.Bridge))
	}
	if c.Wait {
		return c.await(s, receipt.Request)
	}
	return show(s, receipt.Request, func() string {
		return fmt.Sprintf("%s sent to %s. `bcode requests` will show the reply.\n", receipt.ID, receipt.To)
	})
}

// details reads no more than is needed to know that a file is too large.
func (c requestSendCmd) details(stdin io.Reader) (string, error) {
	if c.DetailsFile == "" {
		return c.Details, nil
	}
	if c.DetailsFile != "-" {
		file, err := os.Open(c.DetailsFile)
		if err != nil {
			return "", fmt.Errorf("cannot read the details: %w", err)
		}
		defer file.Close()
		stdin = file
	}
	text, err := io.ReadAll(io.LimitReader(config.Decoded(stdin), messages.MaxMessageBytes+1))
	if err != nil {
		return "", fmt.Errorf("cannot read the details: %w", err)
	}
	return string(text), nil
}

func (c requestSendCmd) await(s *session, request messages.Request) error {
	ctx := s.ctx
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Timeout.Std())
		defer cancel()
	}
	wait := messages.Await{ID: request.ID}
	var receipt messages.Receipt
	var err error
	for {
		var latest messages.Receipt
		if latest, err = client.Do(ctx, s.daemon(), messages.AwaitRequest, wait); err != nil {
			break
		}
		receipt, request, wait.Known = latest, latest.Request, latest.Bridge.State
		// Someone who set a timeout may be about to start the bridge.
		if !request.State.Open() || wait.Known == messages.Paused || (wait.Known == messages.Stopped && c.Timeout == 0) {
			break
		}
		s.notef("Still waiting: %s", holdUp(receipt.Bridge))
	}
	if request.State == messages.RequestAnswered {
		return show(s, request, func() string { return request.Reply + "\n" })
	}
	return cmp.Or(show(s, request, func() string { return "" }), c.whyUnanswered(request, receipt.Bridge, err))
}

func (c requestSendCmd) whyUnanswered(request messages.Request, bridge messages.Status, err error) error {
	switch {
	case request.State == messages.RequestFailed:
		return fmt.Errorf("%s failed: %s\nSee `bcode logs %s`", request.ID, request.Error, request.To)
	case request.State == messages.RequestCancelled:
		return fmt.Errorf("%s was cancelled", request.ID)
	case errors.Is(err, context.DeadlineExceeded):
		return messages.Errorf(messages.NeedsUser, "no reply within %s; %s stays open, and `bcode requests` will show its reply", c.Timeout, request.ID)
	case messages.KindOf(err) == messages.NotRunning:
		return messages.Errorf(messages.NeedsUser, "bcode was taken down; %s is kept, and runs after `bcode up`", request.ID)
	case err != nil:
		return fmt.Errorf("%s is kept, but its reply cannot be awaited: %w", request.ID, err)
	}
	return messages.Errorf(messages.NeedsUser, "%s is kept, but %s", request.ID, holdUp(bridge))
}

// holdUp says why a bridge is not answering, and what to do.
func holdUp(bridge messages.Status) string {
	if bridge.State == messages.Stopped {
		_, agent := messages.SplitName(bridge.Name)
		return fmt.Sprintf("%s is not up; run `bcode up`, or `bcode bridge start %s`", bridge.Name, agent)
	}
	text := fmt.Sprintf("%s is in state %s", bridge.Name, bridge.State)
	if bridge.RetryAt != nil {
		text += ", next try in " + render.Span(time.Until(*bridge.RetryAt))
	}
	return strings.Join(slices.Insert(render.Trouble(bridge), 0, text), "\n  ")
}

type requestCancelCmd struct {
	ID        string `arg:"" optional:"" help:"The request."`
	RequestID string `placeholder:"ID" help:"The same, as a flag."`
}

func (c requestCancelCmd) Run(s *session) error {
	id := cmp.Or(c.ID, c.RequestID)
	if id == "" {
		return messages.Errorf(messages.BadUsage, "name a request, as in `bcode request cancel req-…`")
	}
	request, err := ask(s, messages.CancelRequest, id)
	if err != nil {
		return err
	}
	return show(s, request, func() string { return request.ID + " is cancelled.\n" })
}
