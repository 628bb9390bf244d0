// Package upkeep is the actor that keeps the store and the cache small.
package upkeep

import (
	"cmp"
	"context"
	"runtime/debug"
	"time"

	"bcode/actors/kit/gate"
	"bcode/hw"
	"bcode/messages"
	"bcode/store"
	"bcode/store/config"
	"bcode/store/paths"
	"bcode/supervisors"
	"bcode/supervisors/mailbox"
	"bcode/supervisors/wake"
)

// EventsKept is how many events the timeline holds after each pass.
const EventsKept = 10_000

// mappedBytes is how much of the store's files may stay in the daemon's memory after a pass.
const mappedBytes = 8 * hw.MiB

// Upkeep has no mailbox: it works by the clock.
type Upkeep struct {
	Store *store.Store
	Home  paths.Paths
	// Board prunes the messages, since it alone may change a request.
	Board     *mailbox.Mailbox[messages.BoardInbox]
	Retention func() config.Retention
}

func (u Upkeep) Run(ctx context.Context, self *supervisors.Self) error {
	self.Ready()
	for wake.Sleep(ctx, u.Retention().Every.Std()) {
		err := cmp.Or(u.Store.PruneEvents(EventsKept), u.Store.CollectGarbage())
		if err != nil && messages.KindOf(err) != messages.DiskFull {
			return err
		}
		if err := u.pruneHistory(ctx); err != nil && ctx.Err() == nil {
			self.Log.Notef("cannot prune the history in this pass: %v", err)
		}
		if err := gate.Prune(u.Home); err != nil {
			self.Log.Notef("cannot prune the cache: %v", err)
		}
		// An idle daemon would keep the memory of its largest request for minutes.
		debug.FreeOSMemory()
		hw.ShedProgramPages()
		hw.BoundMappedFiles(u.Home.Database(), mappedBytes)
	}
	return nil
}

func (u Upkeep) pruneHistory(ctx context.Context) error {
	all := func(before int64, step func(messages.Pruning) (string, error)) (err error) {
		for p := (messages.Pruning{Before: before}); before > 0 && ctx.Err() == nil; {
			if p.After, err = step(p); err != nil || p.After == "" {
				break
			}
		}
		return err
	}
	rule := u.Retention()
	cutoff := max(time.Now().Add(-rule.KeepFor.Std()).UnixMicro(), 0)
	horizon, err := u.Store.Horizon(cutoff, int(rule.KeepMessages))
	return cmp.Or(err, all(cutoff, u.Store.PruneTasks), all(horizon, u.Store.PruneClaims), all(horizon, func(p messages.Pruning) (string, error) {
		return mailbox.Ask(ctx, u.Board, messages.BoardInbox.PruneMessages, p)
	}))
}
