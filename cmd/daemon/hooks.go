package daemon

import (
	"context"
	"runtime"
	"sync/atomic"

	"bcode/actors/api"
	"bcode/messages"
	"bcode/supervisors/wake"
)

// soakRoutes are the fault hooks. A daemon has them only in the scratch home of a soak.
func (d *daemon) soakRoutes() []api.Route {
	if !exists(d.home.SoakMark()) {
		return nil
	}
	var due atomic.Pointer[messages.Panic]
	var changed wake.Signal
	d.tree.Saboteur = func(ctx context.Context, actor string) error {
		if changed.Await(ctx, func() bool {
			p := due.Load()
			return p != nil && p.Actor == actor && p.Restarts == d.tree.Status(actor).Restarts && due.CompareAndSwap(p, nil)
		}) == nil {
			panic("injected by the soak")
		}
		return nil
	}
	return []api.Route{
		api.Handle(messages.InjectPanic, direct(func(p messages.Panic) (struct{}, error) {
			due.Store(&p)
			changed.Notify()
			return struct{}{}, nil
		})),
		api.Handle(messages.ShowVitals, snapshot(func() messages.Vitals {
			// The second pass empties the pools.
			runtime.GC()
			runtime.GC()
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			return messages.Vitals{HeapBytes: memory.HeapAlloc, Goroutines: runtime.NumGoroutine()}
		})),
	}
}
