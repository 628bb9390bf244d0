package board

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Waits knows which agents' runs are waiting for which agents. A bridge answers
// one request at a time, so a circle of waits would never end. Its zero value is ready.
type Waits struct {
	mu sync.Mutex
	on map[string][]string
}

// Check refuses a wait that would close a circle.
func (w *Waits) Check(waiter, target string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.checkLocked(waiter, target)
}

// Begin is Check, and then records the wait until end is called.
func (w *Waits) Begin(waiter, target string) (end func(), err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.checkLocked(waiter, target); err != nil {
		return nil, err
	}
	if w.on == nil {
		w.on = map[string][]string{}
	}
	w.on[waiter] = append(w.on[waiter], target)
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		i := slices.Index(w.on[waiter], target)
		w.on[waiter] = slices.Delete(w.on[waiter], i, i+1)
	}, nil
}

func (w *Waits) checkLocked(waiter, target string) error {
	seen := map[string]bool{}
	for trails := [][]string{{waiter, target}}; len(trails) > 0; trails = trails[1:] {
		last := trails[0][len(trails[0])-1]
		if last == waiter {
			return fmt.Errorf("cannot wait for %s: that would close a cycle of waits (%s); send it without waiting, or answer first", target, strings.Join(trails[0], " → "))
		}
		for _, next := range w.on[last] {
			if !seen[next] {
				seen[next], trails = true, append(trails, append(slices.Clip(trails[0]), next))
			}
		}
	}
	return nil
}
