package tasks

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/shirou/gopsutil/v3/mem"

	"bcode/supervisors/wake"
)

// queue lets so many tasks work at once, oldest first.
type queue struct {
	moved wake.Signal

	mu      sync.Mutex
	working int
	waiting []int64 // sorted
}

// hardwareLimit allows a task two cores and 4 GiB, for its builds. Two can always
// run, since a task spends most of its time waiting for a model.
var hardwareLimit = sync.OnceValue(func() int {
	limit := runtime.GOMAXPROCS(0) / 2
	if memory, err := mem.VirtualMemory(); err == nil {
		limit = min(limit, int(memory.Total>>32))
	}
	return max(limit, 2)
})

// await calls queued if the task must wait.
func (q *queue) await(ctx context.Context, number int64, limit func() int, queued func()) (leave func(), err error) {
	change := func(do func()) {
		q.mu.Lock()
		do()
		q.mu.Unlock()
		q.moved.Notify()
	}
	withdraw := func() { q.waiting = slices.DeleteFunc(q.waiting, func(other int64) bool { return other == number }) }
	change(func() {
		place, _ := slices.BinarySearch(q.waiting, number)
		q.waiting = slices.Insert(q.waiting, place, number)
	})
	defer change(withdraw)
	queued = sync.OnceFunc(queued)
	err = q.moved.Await(ctx, func() bool {
		q.mu.Lock()
		ahead, _ := slices.BinarySearch(q.waiting, number)
		admitted := q.working+ahead < limit()
		if admitted {
			q.working++
			withdraw()
		}
		q.mu.Unlock()
		if !admitted {
			queued()
		}
		return admitted
	})
	return func() { change(func() { q.working-- }) }, err
}
