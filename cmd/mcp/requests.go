package mcp

import (
	"cmp"
	"context"
	"errors"
	"time"

	"bcode/messages"
	"bcode/messages/client"
	"bcode/ui/render"
)

const defaultWait = 10 * time.Minute

type content struct {
	Summary string   `json:"summary" jsonschema:"one line"`
	Details string   `json:"details,omitempty"`
	Files   []string `json:"files,omitempty" jsonschema:"the files that it is about"`
}

func (s Server) draft(kind string, role messages.Role, to, about string, c content) messages.Draft {
	return messages.Draft{Within: s.Within, Place: s.Place, Message: messages.Message{
		ID: messages.NewID(kind), From: s.Agent, To: to, Role: role, RequestID: about, Summary: c.Summary, Details: c.Details, Files: c.Files,
	}}
}

type sendInput struct {
	content
	To        string `json:"to,omitempty" jsonschema:"an agent, or operator for the user; with request_id, the default is the other party"`
	Role      string `json:"role,omitempty" jsonschema:"handoff (the default), done, blocked or review"`
	RequestID string `json:"request_id,omitempty" jsonschema:"the request that this is about"`
}

type sendOutput struct {
	ID string `json:"id"`
	To string `json:"to"`
}

func (s Server) send(ctx context.Context, in sendInput) (sendOutput, error) {
	receipt, err := client.Do(ctx, s.Daemon, messages.Send, s.draft("msg", cmp.Or(messages.Role(in.Role), messages.RoleHandoff), in.To, in.RequestID, in.content))
	return sendOutput{receipt.Message.ID, receipt.Message.To}, err
}

type patience struct {
	TimeoutSeconds uint `json:"timeout_seconds,omitempty" jsonschema:"how long to wait; the default is 600"`
}

type askInput struct {
	content
	patience
	To      string `json:"to,omitempty" jsonschema:"the agent; without it, the best suited one that is available"`
	ReplyTo string `json:"reply_to,omitempty" jsonschema:"an earlier request whose conversation this continues"`
	Wait    *bool  `json:"wait,omitempty" jsonschema:"false to return at once"`
}

type requestOutput struct {
	ID    string                `json:"id"`
	To    string                `json:"to"`
	State messages.RequestState `json:"state"`
	Reply string                `json:"reply"`
	// Note is why there is no reply yet, or what else to know.
	Note string `json:"note,omitempty"`
}

func (s Server) ask(ctx context.Context, in askInput) (requestOutput, error) {
	draft := s.draft("req", messages.RoleRequest, in.To, in.ReplyTo, in.content)
	draft.Route, draft.Wait = in.To == "" && in.ReplyTo == "", in.Wait == nil || *in.Wait
	receipt, err := client.Do(ctx, s.Daemon, messages.Send, draft)
	if err != nil {
		return requestOutput{}, err
	}
	if draft.Wait {
		return s.await(ctx, receipt, in.patience)
	}
	return describe(receipt), nil
}

type waitInput struct {
	patience
	RequestID string `json:"request_id"`
}

func (s Server) wait(ctx context.Context, in waitInput) (requestOutput, error) {
	return s.await(ctx, messages.Receipt{Request: &messages.Request{ID: in.RequestID, State: messages.RequestPending}}, in.patience)
}

func (s Server) await(ctx context.Context, sent messages.Receipt, p patience) (requestOutput, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(time.Duration(p.TimeoutSeconds)*time.Second, defaultWait))
	defer cancel()
	receipt, err := client.Await(ctx, s.Daemon, sent, s.Within, func(messages.Status) {})
	out := describe(receipt)
	if errors.Is(err, context.DeadlineExceeded) {
		out.Note, err = cmp.Or(out.Note, "no reply yet; call wait with this id to wait longer"), nil
	}
	return out, err
}

func describe(receipt messages.Receipt) requestOutput {
	r := receipt.Request
	out := requestOutput{ID: r.ID, To: r.To, State: r.State, Reply: r.Reply, Note: cmp.Or(r.Note, r.Error)}
	if receipt.HoldUp != nil && r.State.Open() {
		out.Note = render.HoldUp(*receipt.HoldUp)
	}
	return out
}
