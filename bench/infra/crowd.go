package infra

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"bcode/bench/rig"
	"bcode/messages"
)

const crowd = 1000

// measureCrowd supervises more children than anyone is likely to.
func measureCrowd(r *rig.Rig) (goals []Goal, err error) {
	defer func() { err = cmp.Or(err, r.Run("down").Err()) }()
	roll, err := newRoll(r)
	if err != nil {
		return nil, err
	}
	defer roll.pipe.Close()
	if err := cmp.Or(bcode().configure(r, roll.child, crowd), r.Run("up").Err()); err != nil {
		return nil, err
	}
	if _, err := roll.await(crowd); err != nil {
		return nil, err
	}
	time.Sleep(2 * settleTime)
	ps, psErr := median(calls, func(begin func()) error { begin(); return r.Run("ps").Err() })
	tree, treeErr := r.Ps()
	threads, threadsErr := os.ReadDir(fmt.Sprintf("/proc/%d/task", tree[messages.Daemon].PID))
	return []Goal{
		{"`ps` with 1,000 children, ms", ps, 30},
		{"The daemon's threads with 1,000 children", float64(len(threads)), 50},
	}, cmp.Or(psErr, treeErr, threadsErr)
}
