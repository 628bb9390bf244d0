// Package mailbox is how actors reach each other. A mailbox is typed by the
// interface that its actor offers, and outlives the actor's restarts.
package mailbox

import (
	"context"
	"time"

	"bcode/messages"
)

const capacity = 256

// Deadline is the longest that a question waits for its answer.
const Deadline = 10 * time.Second

// Mailbox queues calls on an actor that offers Inbox.
type Mailbox[Inbox any] struct {
	owner   string
	letters chan func(Inbox)
}

// New makes a mailbox. owner names the actor in errors.
func New[Inbox any](owner string) *Mailbox[Inbox] {
	return &Mailbox[Inbox]{owner, make(chan func(Inbox), capacity)}
}

// Serve hands each letter to inbox, one at a time, until ctx ends.
func (m *Mailbox[Inbox]) Serve(ctx context.Context, inbox Inbox) error {
	for ctx.Err() == nil {
		select {
		case deliver := <-m.letters:
			deliver(inbox)
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// Tell posts a letter and does not wait. A full mailbox gives a Busy error.
func (m *Mailbox[Inbox]) Tell(letter func(Inbox)) error {
	select {
	case m.letters <- letter:
		return nil
	default:
		return messages.Errorf(messages.Busy, "%s is busy: its mailbox is full", m.owner)
	}
}

// Ask calls a method of the actor and waits for the answer. If the actor dies on
// the question, the asker gets an error; if the asker has given up, it is dropped unrun.
func Ask[Inbox, Question, Answer any](ctx context.Context, m *Mailbox[Inbox], method func(Inbox, Question) (Answer, error), question Question) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, Deadline)
	defer cancel()

	type result struct {
		answer Answer
		err    error
	}
	var none Answer
	results := make(chan result, 1)
	err := m.Tell(func(inbox Inbox) {
		if ctx.Err() != nil {
			return
		}
		r := result{err: messages.Errorf(messages.Refused, "%s crashed before it could answer: see `bcode logs %[1]s`", m.owner)}
		defer func() { results <- r }()
		r.answer, r.err = method(inbox, question)
	})
	if err != nil {
		return none, err
	}
	select {
	case r := <-results:
		return r.answer, r.err
	case <-ctx.Done():
		return none, messages.Errorf(messages.Busy, "%s did not answer in time", m.owner)
	}
}
