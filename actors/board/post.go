package board

import (
	"cmp"
	"fmt"
	"time"

	"bcode/messages"
)

func (b *Board) Post(draft messages.Draft) (messages.Receipt, error) {
	b.heard[draft.From] = time.Now()
	if stored, err := b.Store.Message(draft.ID); messages.KindOf(err) != messages.NotFound {
		receipt := messages.Receipt{Message: stored}
		if request, err := b.Store.BareRequest(cmp.Or(stored.RequestID, stored.ID)); err == nil {
			receipt.Request = &request
		}
		return receipt, err
	}
	if draft.Role.Asks() {
		return b.ask(draft)
	}
	return b.update(draft)
}

// ask makes a request. A RequestID on the draft is the request that it continues.
func (b *Board) ask(draft messages.Draft) (receipt messages.Receipt, err error) {
	request := messages.Request{
		ID: draft.ID, From: draft.From, To: draft.To, Task: draft.Task, Summary: draft.Summary, Repo: draft.Place.Repo, Session: draft.Session,
		State: messages.RequestPending, ReplyTo: draft.RequestID, AllowSelf: draft.AllowSelf,
		// A worktree and a conversation are one agent's.
		Pinned: draft.Pinned || draft.Session != "" || draft.RequestID != "",
	}
	if draft.Route {
		routing := b.route(draft.Message, draft.AllowSelf)
		receipt.Routing, request.To, request.Floating = &routing, routing.Agent, !routing.Available
	}
	c := b.begin()
	if parent, err := b.Store.BareRequest(draft.Within); err == nil {
		if err := b.descend(c, parent, &request, draft.Wait); err != nil {
			return receipt, err
		}
	}
	draft.To, draft.RequestID = request.To, ""
	m := c.send(draft.Message)
	request.Files, request.Number, request.CreatedAt, request.Since = m.Files, m.Number, m.Time, m.Time
	receipt.Message, receipt.Request = m, new(c.put(messages.Request{}, request))
	return receipt, c.commit()
}

// descend bounds what one request from outside can set off.
func (b *Board) descend(c *change, parent messages.Request, child *messages.Request, willWait bool) error {
	limits := b.Team.Config().Team
	root, err := b.Store.BareRequest(cmp.Or(parent.Root, parent.ID))
	if messages.KindOf(err) == messages.NotFound {
		root, err = parent, nil // it was pruned before the parent was retried
	}
	switch {
	case err != nil:
		return err
	case parent.Depth >= int(limits.MaxDepth):
		return fmt.Errorf("cannot send this request: it would be number %d in a chain of agents asking each other (team.max_depth is %d); answer with what you have", parent.Depth+1, limits.MaxDepth)
	case root.Offspring >= int(limits.MaxOffspring):
		return fmt.Errorf("cannot send this request: %s has led to %d already (team.max_offspring); answer with what you have", root.ID, root.Offspring)
	case willWait:
		if err := b.Waits.Check(parent.To, child.To); err != nil {
			return err
		}
	}
	child.Root, child.Depth = root.ID, parent.Depth+1
	counted := root
	counted.Offspring++
	c.put(root, counted)
	return nil
}

// update stores a message that asks for nothing, and moves the request that it is about.
func (b *Board) update(draft messages.Draft) (receipt messages.Receipt, err error) {
	m := draft.Message
	if m.RequestID = cmp.Or(m.RequestID, b.onlyMatch(m, draft.Within)); m.RequestID == "" {
		c := b.begin()
		return messages.Receipt{Message: c.send(m)}, c.commit()
	}
	before, err := b.Store.BareRequest(m.RequestID)
	if err != nil {
		return receipt, err
	}
	c := b.begin()
	m.Task = cmp.Or(m.Task, before.Task)
	receipt.Message = c.send(m)
	after := before.After(receipt.Message)
	if ownRun := before.State == messages.RequestRunning && draft.Within == before.ID; ownRun && m.Role.IsOutcome() {
		after = before
		after.Reported = messages.RequestState(m.Role)
	}
	after = c.put(before, after)
	if err := c.commit(); err != nil {
		return receipt, err
	}
	if before.State == messages.RequestRunning && after.State != before.State {
		b.abandon(before)
	}
	receipt.Request = &after
	return receipt, nil
}

// onlyMatch finds the request that a message without an id can only be about.
func (b *Board) onlyMatch(m messages.Message, within string) string {
	if !m.Role.IsOutcome() && (m.Role != messages.RoleHandoff || m.Task == "") {
		return ""
	}
	matches := b.Open(func(r messages.Request) bool {
		// A run can only mean its own request, and nobody else can mean that.
		meant := r.ID == within || (within == "" && r.State != messages.RequestRunning)
		return meant && r.From == m.To && r.To == m.From && (m.Task == "" || m.Task == r.Task)
	})
	if len(matches) != 1 {
		return ""
	}
	return matches[0].ID
}

func (b *Board) abandon(request messages.Request) {
	b.Team.Tell(request.To, func(bridge messages.BridgeInbox) { bridge.Abandon(request.ID) })
}
