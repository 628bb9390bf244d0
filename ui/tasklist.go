package ui

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"bcode/messages"
	"bcode/messages/client"
)

// taskList reads every task, and after that mostly just those that events have named.
type taskList struct {
	daemon *client.Client
	// Only one fetch runs at a time, so these two need no lock.
	known map[string]*messages.Task
	whole time.Time

	mu    sync.Mutex // guards named
	named map[string]bool
}

func (l *taskList) minds(event messages.Event) bool {
	if !isTaskEvent(event) {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_, id := messages.SplitName(event.Actor)
	l.named[id] = true
	return true
}

// fetch returns the newest first.
func (l *taskList) fetch(ctx context.Context, _ string) ([]*messages.Task, error) {
	const mostSingly = 50
	l.mu.Lock()
	named := l.named
	l.named = map[string]bool{}
	l.mu.Unlock()
	// Some changes, such as pruning, are no event.
	if len(named) == 0 || len(named) > mostSingly || time.Since(l.whole) > time.Minute || l.reread(ctx, named) != nil {
		tasks, err := client.Do(ctx, l.daemon, messages.ListTasks, messages.Query{})
		if l.known, l.whole = map[string]*messages.Task{}, (time.Time{}); err != nil {
			return nil, err
		}
		l.whole = time.Now()
		for i := range tasks {
			l.known[tasks[i].ID] = &tasks[i]
		}
	}
	return slices.SortedFunc(maps.Values(l.known), func(x, y *messages.Task) int { return cmp.Compare(y.Number, x.Number) }), nil
}

func (l *taskList) reread(ctx context.Context, ids map[string]bool) error {
	for id := range ids {
		task, err := client.Do(ctx, l.daemon, messages.ShowTask, id)
		if err != nil {
			return err
		}
		l.known[id] = &task
	}
	return nil
}
