package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"bcode/actors/board/routing"
	"bcode/messages"
	"bcode/messages/client"
	"bcode/ui/render"
)

type requestSendCmd struct {
	messageFlags
	waitFlags
	ReplyTo string `aliases:"request-id" placeholder:"ID" help:"Continue the conversation of this request, with its agent by default."`
	Session string `placeholder:"SCOPE" help:"Run in this worktree session of the agent's, with permission to edit."`
}

func (c requestSendCmd) Run(s *session) error {
	draft, err := c.message(s, messages.RoleRequest)
	if err != nil {
		return err
	}
	draft.RequestID, draft.Session = c.ReplyTo, c.Session
	return c.submit(s, draft)
}

type dispatchCmd struct {
	messageFlags
	waitFlags
	Route          string `enum:"smart,explicit" default:"smart" help:"With explicit, it goes to --to-agent."`
	AllowSelfRoute bool   `help:"Let the sender be chosen."`
}

func (c dispatchCmd) Run(s *session) error {
	draft, err := c.message(s, messages.RoleRequest)
	if err != nil {
		return err
	}
	draft.Route, draft.AllowSelf = c.Route == "smart", c.AllowSelfRoute
	if draft.Route && draft.To != "" {
		s.notef("--to-agent counts only with --route explicit.")
	} else if !draft.Route {
		draft.To = cmp.Or(draft.To, routing.DefaultPeer(messages.Fold(draft.From)))
	}
	if draft.Route && !draft.Role.Asks() {
		// Only a request can wait for an agent, so any other message is routed now.
		question := draft.Message
		if draft.AllowSelf {
			question.From = ""
		}
		chosen, err := ask(s, messages.Route, question)
		if draft.To = chosen.Agent; err != nil || draft.To == "" {
			return cmp.Or(err, errors.New("cannot send it: no agent is available"))
		}
	}
	return c.submit(s, draft)
}

type routeCmd struct {
	Summary string `required:"" placeholder:"TEXT" help:"What is wanted, in short."`
	textFlags
}

func (c routeCmd) Run(s *session) error {
	draft, err := c.draft(s, messages.RoleRequest, c.Summary)
	if err != nil {
		return err
	}
	return call(s, messages.Route, draft.Message, render.Routing)
}

// waitFlags are those of every command that makes a request.
type waitFlags struct {
	Repo      string            `placeholder:"DIR" help:"The repository to run in. The default is the one you are in."`
	NoReroute bool              `help:"Never hand it to another agent."`
	Wait      bool              `help:"Wait for the reply and print it."`
	Timeout   messages.Duration `placeholder:"TIME" help:"With --wait, stop waiting after this long. The request stays open."`
}

func (f waitFlags) submit(s *session, draft messages.Draft) error {
	if !draft.Role.Asks() {
		return s.post(draft)
	}
	draft.Place, draft.Pinned, draft.Wait = place(f.Repo), f.NoReroute, f.Wait
	s.start = startOnce
	receipt, err := ask(s, messages.Send, draft)
	if err != nil {
		return err
	}
	if receipt.Routing != nil && receipt.Routing.Agent != "" {
		s.notef("Routed to %s", render.Choice(*receipt.Routing))
	}
	if f.Wait {
		return f.await(s, receipt, draft.Within)
	}
	if receipt.HoldUp != nil {
		s.notef("It waits: %s", render.HoldUp(*receipt.HoldUp))
	}
	return show(s, receipt.Request, func() string {
		return fmt.Sprintf("%s sent to %s. `bcode requests` will show the reply.\n", receipt.Request.ID, cmp.Or(receipt.Request.To, "the first agent to become available"))
	})
}

func (f waitFlags) await(s *session, sent messages.Receipt, within string) error {
	ctx := s.ctx
	if f.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.Timeout.Std())
		defer cancel()
	}
	receipt, err := client.Await(ctx, s.daemon(), sent, within, func(held messages.Status) { s.notef("Still waiting: %s", render.HoldUp(held)) })
	request := receipt.Request
	if request.Note != "" {
		s.notef("Note: %s.", request.Note)
	}
	return cmp.Or(show(s, request, func() string {
		if request.Reply == "" {
			return ""
		}
		return request.Reply + "\n"
	}), f.verdict(receipt, err))
}

// verdict is nil if the request has been dealt with.
func (f waitFlags) verdict(receipt messages.Receipt, err error) error {
	switch request := receipt.Request; {
	case request.State == messages.RequestFailed:
		return fmt.Errorf("%s failed: %s\nSee `bcode logs %s`, then `bcode request retry %[1]s`", request.ID, request.Error, request.To)
	case request.State == messages.RequestCancelled:
		return fmt.Errorf("%s was cancelled", request.ID)
	case request.State.NeedsDecision():
		return messages.Errorf(messages.NeedsUser, "%s is %s: see `bcode request trace %[1]s`", request.ID, request.State)
	case !request.State.Open():
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return messages.Errorf(messages.NeedsUser, "no reply within %s; %s stays open, and `bcode requests` will show its reply", f.Timeout, request.ID)
	case messages.KindOf(err) == messages.NotRunning:
		return messages.Errorf(messages.NeedsUser, "bcode was taken down; %s is kept, and runs after `bcode up`", request.ID)
	case err != nil:
		return fmt.Errorf("%s is kept, but: %w", request.ID, err)
	default:
		return messages.Errorf(messages.NeedsUser, "%s is kept, but %s", request.ID, render.HoldUp(*receipt.HoldUp))
	}
}
