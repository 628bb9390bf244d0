package daemon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"bcode/messages"
)

func (d *daemon) aged(request messages.Request) messages.Request {
	return request.Aged(time.Now(), d.team.Config().Team.StaleAfter.Std())
}

func (d *daemon) requests(query messages.Query) ([]messages.Request, error) {
	requests, err := d.store.Requests(query)
	for i := range requests {
		requests[i] = d.aged(requests[i])
	}
	return requests, err
}

func (d *daemon) trace(id string) (messages.Trace, error) {
	found, err := d.requestOf(id)
	if err != nil {
		return messages.Trace{}, err
	}
	request, requestErr := d.store.Request(found.ID)
	asked, askedErr := d.store.Message(found.ID)
	thread, threadErr := d.store.Thread(found.ID)
	return messages.Trace{Request: d.aged(request), Messages: slices.Insert(thread, 0, asked)}, cmp.Or(requestErr, askedErr, threadErr)
}

// holdUp says why a queued request is not being taken up, or returns nil.
func (d *daemon) holdUp(request messages.Request) *messages.Status {
	if !request.State.Queued() || request.State == messages.RequestRunning || request.To == messages.Operator {
		return nil
	}
	bridge := d.tree.Status(messages.ActorName(messages.Bridges, request.To))
	unavailable := func(state messages.State, why, hint string) *messages.Status {
		return &messages.Status{Name: bridge.Name, State: state, Failure: messages.Unavailable, Error: why, Hint: hint}
	}
	mate := d.board.Teammate(request.To)
	switch {
	case request.Imported:
		return unavailable(messages.Paused, "it was imported, so no agent is started on it", "run `bcode request retry "+request.ID+"`")
	case request.Floating && !slices.ContainsFunc(d.board.Teammates(), func(other messages.Teammate) bool { return other.Bridge != "" && other.Bridge != messages.Stopped }):
		return unavailable(messages.Stopped, "no agent is available, and no bridge is up", "run `bcode up`")
	case request.Floating:
		return unavailable(messages.Waiting, "no agent is available", "it goes to the first that is; see `bcode availability`")
	case mate.State.Bars():
		held := unavailable(messages.Waiting, request.To+" is "+mate.Why, "run `bcode availability set --agent "+request.To+" --state auto`")
		if !mate.Until.IsZero() {
			held.RetryAt = &mate.Until
		}
		return held
	case bridge.State == messages.Stopped:
		return unavailable(messages.Stopped, bridge.Name+" is not up", fmt.Sprintf("run `bcode up`, or `bcode bridge start %s`", request.To))
	case bridge.State == messages.Running || bridge.State == messages.Starting:
		return nil
	}
	return &bridge
}

// awaitRequest looks again only after an event about the request or its bridge.
func (d *daemon) awaitRequest(ctx context.Context, wait messages.Await) (messages.Receipt, error) {
	waitingFor, endWait := "", func() {}
	defer func() { endWait() }()
	within, _ := d.store.BareRequest(wait.Within) // none, unless the waiter is in a run
	for seen := d.events.Last(); ; {
		request, err := d.store.Request(wait.ID)
		if err != nil || !request.State.Open() {
			return messages.Receipt{Request: &request}, err
		}
		if held := d.holdUp(request); held != nil && held.State != wait.Known {
			// The run that held the bridge up has been settled by now.
			request, err := d.store.Request(wait.ID)
			return messages.Receipt{Request: &request, HoldUp: held}, err
		}
		if within.ID != "" && request.To != waitingFor {
			end, err := d.board.Waits.Begin(within.To, request.To)
			if err != nil {
				return messages.Receipt{}, err
			}
			endWait()
			waitingFor, endWait = request.To, end
		}
		bridge := messages.ActorName(messages.Bridges, request.To)
		if seen, err = d.awaitEvent(ctx, seen, func(e messages.Event) bool {
			return e.Request == wait.ID || (e.Actor == bridge && e.Request == "")
		}); err != nil {
			return messages.Receipt{}, err
		}
	}
}

// awaitEvent returns the id of the last event once one after seen may matter.
func (d *daemon) awaitEvent(ctx context.Context, seen int64, matters func(messages.Event) bool) (int64, error) {
	for {
		batch, missed, err := d.events.After(ctx, seen)
		if err != nil {
			return seen, err
		}
		if seen = batch[len(batch)-1].ID; missed || slices.ContainsFunc(batch, matters) {
			return seen, nil
		}
	}
}

func (d *daemon) followMessages(ctx context.Context, query messages.Query, send func(messages.Message) error) error {
	for seen := d.events.Last(); ; query.Limit = 0 {
		batch, err := d.store.Messages(query)
		for _, m := range batch {
			if err == nil {
				query.After, err = m.Number, send(m)
			}
		}
		if err == nil {
			seen, err = d.awaitEvent(ctx, seen, func(e messages.Event) bool { return e.From != "" })
		}
		if err != nil {
			return err
		}
	}
}
