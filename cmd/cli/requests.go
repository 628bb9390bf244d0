package cli

import (
	"cmp"
	"fmt"

	"bcode/messages"
	"bcode/ui/render"
)

type requestCmd struct {
	Send     requestSendCmd    `cmd:"" default:"withargs" help:"Ask an agent for something. The word 'send' can be left out. See also 'request cancel', 'retry', 'trace', 'sweep', 'approve', 'close' and 'escalate'."`
	Cancel   requestCancelCmd  `cmd:"" help:"Cancel an open request, and end its run."`
	Retry    requestRetryCmd   `cmd:"" help:"Queue a request again that has had no answer."`
	Trace    requestTraceCmd   `cmd:"" help:"Show a request and all its messages."`
	Sweep    requestSweepCmd   `cmd:"" help:"Remind, reroute or escalate overdue requests."`
	Approve  requestOutcomeCmd `cmd:"" help:"Mark a request as approved."`
	Close    requestOutcomeCmd `cmd:"" help:"Mark a request as closed."`
	Escalate requestOutcomeCmd `cmd:"" help:"Mark a request as escalated."`
	Resolve  requestResolveCmd `cmd:"" help:"Approve, close or escalate a request."`
}

// requestID takes a request as an argument or as a flag.
type requestID struct {
	ID        string `arg:"" optional:"" help:"The request."`
	RequestID string `placeholder:"ID" help:"The same, as a flag."`
}

func (r requestID) id() string { return cmp.Or(r.ID, r.RequestID) }

func (r requestID) Validate() error {
	if r.id() == "" {
		return fmt.Errorf("name a request by its id; `bcode requests` lists them")
	}
	return nil
}

func stateLine(request messages.Request) string {
	return fmt.Sprintf("%s is %s.\n", request.ID, request.State)
}

type requestCancelCmd struct{ requestID }

func (c requestCancelCmd) Run(s *session) error {
	return call(s, messages.CancelRequest, c.id(), stateLine)
}

type requestRetryCmd struct {
	requestID
	ToAgent string `aliases:"to" placeholder:"NAME" help:"Give it to this agent instead."`
	Repo    string `placeholder:"DIR" help:"Run it in this repository instead."`
}

func (c requestRetryCmd) Run(s *session) error {
	return call(s, messages.RetryRequest, messages.Retry{ID: c.id(), Token: messages.NewID("msg"), To: c.ToAgent, Place: place(c.Repo)}, stateLine)
}

type requestTraceCmd struct{ requestID }

func (c requestTraceCmd) Run(s *session) error {
	return call(s, messages.TraceRequest, c.id(), func(trace messages.Trace) string {
		return render.Requests([]messages.Request{trace.Request}, false) + "\n" + render.Messages(trace.Messages)
	})
}

type requestSweepCmd struct {
	Agent  string `placeholder:"NAME" help:"Only requests that this agent sent."`
	Limit  count  `default:"20" help:"At most this many steps, oldest request first. 0 is all."`
	DryRun bool   `help:"Only show the steps."`
}

func (c requestSweepCmd) Run(s *session) error {
	sweep := messages.Sweep{Sender: messages.Fold(c.Agent), Limit: int(c.Limit), DryRun: c.DryRun}
	return list(s, messages.SweepRequests, sweep, func(steps []messages.SweepStep) string {
		return dryRunNote(c.DryRun) + render.Table("REQUEST,STEP,TO,SUMMARY", steps, func(step messages.SweepStep) (_, _ []string) {
			return []string{step.RequestID, string(step.Action), step.To, messages.Brief(step.Summary, 60)}, nil
		})
	}, "No request needs a step now.")
}

func dryRunNote(dryRun bool) string {
	if dryRun {
		return "Dry run: nothing was changed.\n"
	}
	return ""
}

var outcomes = map[string]messages.RequestState{
	"approve": messages.RequestApproved, "close": messages.RequestClosed, "escalate": messages.RequestEscalated,
}

type requestOutcomeCmd struct {
	requestID
	FromAgent string `aliases:"from" placeholder:"NAME" help:"The sender. The default is the request's agent."`
	ToAgent   string `aliases:"to" placeholder:"NAME" help:"The recipient. The default is the other party."`
	Summary   string `placeholder:"TEXT" help:"What to say."`
	textFlags
}

func (c requestOutcomeCmd) Run(s *session) error { return c.run(s, s.verb) }

func (c requestOutcomeCmd) run(s *session, action string) error {
	draft, err := c.draft(s, messages.Role(outcomes[action]), c.Summary)
	if err != nil {
		return err
	}
	draft.From, draft.To, draft.RequestID = c.FromAgent, c.ToAgent, c.id()
	return s.post(draft)
}

type requestResolveCmd struct {
	Outcome requestOutcomeCmd `embed:""`
	Action  string            `required:"" enum:"approve,close,escalate" help:"approve, close or escalate."`
}

func (c requestResolveCmd) Validate() error { return c.Outcome.Validate() }

func (c requestResolveCmd) Run(s *session) error { return c.Outcome.run(s, c.Action) }

type requestsCmd struct {
	queryFlags
	Full bool `help:"Print whole summaries and replies."`
}

func (c requestsCmd) Run(s *session) error {
	return list(s, messages.ListRequests, c.query(), func(requests []messages.Request) string { return render.Requests(requests, c.Full) },
		"No requests. Send one with `bcode request --to-agent NAME --summary TEXT`.")
}
