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
	"bcode/store/paths"
	"bcode/supervisors"
	"bcode/supervisors/wake"
)

// EventsKept is how many events the timeline holds after each pass.
const EventsKept = 10_000

const tidyEvery = time.Minute

// Upkeep has no mailbox: it works by the clock.
type Upkeep struct {
	Store *store.Store
	Home  paths.Paths
}

func (u Upkeep) Run(ctx context.Context, self *supervisors.Self) error {
	self.Ready()
	for wake.Sleep(ctx, tidyEvery) {
		err := cmp.Or(u.Store.PruneEvents(EventsKept), u.Store.CollectGarbage())
		if err != nil && messages.KindOf(err) != messages.DiskFull {
			return err
		}
		if err := gate.Prune(u.Home); err != nil {
			self.Log.Notef("cannot prune the cache: %v", err)
		}
		// An idle daemon would keep the memory of its largest request for minutes.
		debug.FreeOSMemory()
		hw.ShedProgramPages()
	}
	return nil
}
