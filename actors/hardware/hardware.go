// Package hardware is the actor that measures what the tree's processes use.
package hardware

import (
	"context"
	"os"
	"time"

	"bcode/hw"
	"bcode/supervisors"
	"bcode/supervisors/proc"
	"bcode/supervisors/wake"
)

const sampleEvery = 2 * time.Second

// Hardware has no mailbox: readers take the Meter's last sample.
type Hardware struct {
	Runner *proc.Runner
	Meter  *hw.Meter
}

func (h Hardware) Run(ctx context.Context, self *supervisors.Self) error {
	self.Ready()
	for {
		groups := h.Runner.Groups()
		for _, pid := range []int{os.Getpid(), os.Getppid()} {
			groups[pid] = []int{pid}
		}
		h.Meter.Sample(groups)
		if !wake.Sleep(ctx, sampleEvery) {
			return nil
		}
	}
}
