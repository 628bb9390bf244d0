// Package notifier is the actor that tells the user when something needs them.
package notifier

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"time"

	"bcode/messages"
	"bcode/store"
	"bcode/supervisors"
	"bcode/supervisors/events"
	"bcode/supervisors/proc"
	"bcode/supervisors/wake"
)

const commandTimeout = 30 * time.Second

// Notifier has no mailbox: it reads the timeline.
type Notifier struct {
	Store   *store.Store
	Events  *events.Bus
	Runner  *proc.Runner
	Command func() []string
}

func needsUser(e messages.Event) bool {
	return (e.Kind == messages.ActorPaused && !e.Again) || (strings.HasPrefix(string(e.Kind), "task-") && e.Kind != messages.TaskEvent(messages.TaskActive) && !e.Again) ||
		e.Kind == messages.RequestEvent(messages.RequestFailed) || e.Kind == messages.RequestEvent(messages.RequestEscalated)
}

// Run goes on from the last event that it dealt with, so a restart skips none.
func (n Notifier) Run(ctx context.Context, self *supervisors.Self) error {
	told, err := n.Store.Notified()
	if err != nil {
		return err
	}
	if told == 0 {
		told = n.Events.Last()
		n.Store.SetNotified(told)
	}
	self.Ready()
	return n.Events.Follow(ctx, messages.EventQuery{After: told}, n.Store.Events, func(event messages.Event) error {
		if !needsUser(event) {
			return nil
		}
		if err := n.tell(ctx, self, event); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			self.Log.Notef("notify.command failed for %q: %v", event.Text, err)
			self.Doing(0, "notify.command failed: see `bcode logs notifier`")
		} else {
			self.Doing(0, "")
		}
		n.Store.SetNotified(event.ID)
		return nil
	})
}

func (n Notifier) tell(ctx context.Context, self *supervisors.Self, event messages.Event) error {
	argv := n.Command()
	if len(argv) == 0 {
		return nil
	}
	spec, err := proc.Command(argv, "/", os.Environ())
	encoded, encodeErr := json.Marshal(event)
	if err := cmp.Or(err, encodeErr); err != nil {
		return err
	}
	spec.Stdin, spec.Stdout, spec.Stderr = bytes.NewReader(append(encoded, '\n')), self.Log, self.Log
	ctx, cancel := wake.WithTimeout(ctx, commandTimeout, errors.New("it took over "+commandTimeout.String()))
	defer cancel()
	return n.Runner.Run(ctx, spec)
}
