// Package upkeep is the actor that keeps the store small.
package upkeep

import (
	"cmp"
	"context"
	"runtime/debug"
	"time"

	"bcode/hw"
	"bcode/messages"
	"bcode/store"
	"bcode/supervisors"
	"bcode/supervisors/wake"
)

// EventsKept is how many events the timeline holds after each pass.
const EventsKept = 10_000

const tidyEvery = time.Minute

// Upkeep has no mailbox: it works by the clock.
type Upkeep struct{ Store *store.Store }

func (u Upkeep) Run(ctx context.Context, self *supervisors.Self) error {
	self.Ready()
	for wake.Sleep(ctx, tidyEvery) {
		err := cmp.Or(u.Store.PruneEvents(EventsKept), u.Store.CollectGarbage())
		if err != nil && messages.KindOf(err) != messages.DiskFull {
			return err
		}
		// An idle daemon would keep the memory of its largest request for minutes.
		debug.FreeOSMemory()
		hw.ShedProgramPages()
	}
	return nil
}
