// Package board is the actor that owns requests: it accepts them, queues them
// for their bridges, and records exactly one ending for each.
package board

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"bcode/messages"
	"bcode/store"
	"bcode/supervisors"
	"bcode/supervisors/events"
)

// Board implements messages.BoardInbox, whose methods only its mailbox calls.
type Board struct {
	Store  *store.Store
	Events *events.Bus
	// Serve reads the board's mailbox.
	Serve func(context.Context, messages.BoardInbox) error
	// Tell posts to an agent's bridge, if it has one.
	Tell        func(agent string, letter func(messages.BridgeInbox))
	MaxAttempts func() int

	lastNumber int64

	mu sync.Mutex // guards queues, which Queued reads from outside
	// queues holds the ids of each agent's open requests, oldest first.
	queues map[string][]string
}

// Run rebuilds the queues from the store, then serves.
func (b *Board) Run(ctx context.Context, self *supervisors.Self) (err error) {
	if b.lastNumber, err = b.Store.LastRequestNumber(); err != nil {
		return err
	}
	open, err := b.Store.OpenRequests()
	if err != nil {
		return err
	}
	queues := map[string][]string{}
	for _, request := range open {
		queues[request.To] = append(queues[request.To], request.ID)
		if request.State == messages.RequestRunning {
			request.State = messages.RequestPending
			b.Store.NoteRequest(request)
		}
	}
	b.mu.Lock()
	b.queues = queues
	b.mu.Unlock()
	for agent := range queues {
		b.Tell(agent, messages.BridgeInbox.Wake)
	}
	self.Ready()
	return b.Serve(ctx, b)
}

// Queued counts an agent's open requests.
func (b *Board) Queued(agent string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.queues[agent])
}

func (b *Board) Submit(job messages.Job) (messages.Request, error) {
	if stored, err := b.Store.Request(job.ID); messages.KindOf(err) != messages.NotFound {
		return stored, err
	}
	b.lastNumber++
	request := store.Filed{Number: b.lastNumber, Request: messages.Request{
		ID: job.ID, From: job.From, To: job.To, Task: job.Task, Summary: job.Summary, Files: append([]string{}, job.Files...),
		Repo: job.Repo, State: messages.RequestPending, CreatedAt: time.Now(),
	}}
	if err := b.Store.AddRequest(request, job.Details); err != nil {
		return messages.Request{}, err
	}
	b.mu.Lock()
	b.queues[job.To] = append(b.queues[job.To], job.ID)
	b.mu.Unlock()
	b.Tell(job.To, messages.BridgeInbox.Wake)
	b.publish(request.Request)
	return request.Request, nil
}

// Take gives the same request again until it is settled, so a bridge that died
// with it loses nothing.
func (b *Board) Take(agent string) (*messages.Job, error) {
	if len(b.queues[agent]) == 0 {
		return nil, nil
	}
	request, err := b.Store.Filed(b.queues[agent][0])
	if err != nil {
		return nil, err
	}
	details, err := b.Store.Details(request.ID)
	if err != nil {
		return nil, err
	}
	request.State = messages.RequestRunning
	b.Store.NoteRequest(request)
	b.publish(request.Request)
	return &messages.Job{Request: request.Request, Details: details}, nil
}

func (b *Board) Settle(report messages.Settlement) (messages.Request, error) {
	request, err := b.Store.Filed(report.ID)
	if err != nil || !request.State.Open() || request.Attempts != report.Attempts {
		return request.Request, err
	}
	request.Request = settle(request.Request, report.Outcome, b.MaxAttempts())
	return b.record(request)
}

func (b *Board) Cancel(id string) (messages.Request, error) {
	request, err := b.Store.Filed(id)
	if err != nil || request.State == messages.RequestCancelled {
		return request.Request, err
	}
	if !request.State.Open() {
		return request.Request, fmt.Errorf("cannot cancel %s: it is already %s", id, request.State)
	}
	request.State = messages.RequestCancelled
	cancelled, err := b.record(request)
	if err == nil {
		b.Tell(request.To, func(bridge messages.BridgeInbox) { bridge.Abandon(id) })
	}
	return cancelled, err
}

func (b *Board) record(request store.Filed) (messages.Request, error) {
	if !request.State.Open() {
		request.ClosedAt = time.Now()
	}
	if err := b.Store.UpdateRequest(request); err != nil {
		return messages.Request{}, err
	}
	if !request.State.Open() {
		b.dequeue(request.To, request.ID)
	}
	b.publish(request.Request)
	return request.Request, nil
}

func (b *Board) dequeue(agent, id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch queue := b.queues[agent]; {
	case len(queue) > 0 && queue[0] == id:
		b.queues[agent] = queue[1:]
	default:
		b.queues[agent] = slices.DeleteFunc(queue, func(queued string) bool { return queued == id })
	}
}

func (b *Board) publish(request messages.Request) {
	text := fmt.Sprintf("%s → %s: %s", request.From, request.To, messages.Brief(request.Summary, 80))
	if request.State == messages.RequestFailed {
		text += " (" + request.Error + ")"
	}
	b.Events.Publish(messages.Event{
		Kind: messages.RequestEvent(request.State), Actor: messages.ActorName(messages.Bridges, request.To), Request: request.ID, Text: text,
	})
}
