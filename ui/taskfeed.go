package ui

import (
	"context"
	"errors"
	"slices"
	"time"

	"bcode/messages"
	"bcode/messages/client"
)

// pastActivity is read of a task when it is opened.
const pastActivity = 2000

var errAtRest = errors.New("the task is at rest")

// taskFeed follows one task through all its runs, wherever they were started.
type taskFeed struct {
	id   string
	task messages.Task
	err  error
	wake chan struct{}
	stop func()
}

// followTask tells updated of each change, before feed.task has it.
func (a *app) followTask(id string, updated func(messages.TaskUpdate)) *taskFeed {
	ctx, cancel := context.WithCancel(a.ctx)
	feed := &taskFeed{id: id, wake: make(chan struct{}, 1)}
	feed.stop = func() {
		cancel()
		a.followers = slices.DeleteFunc(a.followers, func(f *taskFeed) bool { return f == feed })
	}
	a.followers = append(a.followers, feed)
	query := &messages.TaskQuery{ID: id, Limit: pastActivity}
	handle := func(update messages.TaskUpdate) error {
		if n := len(update.Activity); n > 0 {
			query.After = update.Activity[n-1].ID
		}
		a.post(func() {
			if ctx.Err() == nil {
				updated(update)
				feed.id, feed.task, feed.err = update.Task.ID, update.Task, nil
			}
		})
		if !update.Task.Running {
			return errAtRest
		}
		return nil
	}
	a.spawn(func() {
		for ctx.Err() == nil {
			var again <-chan time.Time
			if err := client.Follow(ctx, a.Daemon, messages.FollowTask, query, handle); !errors.Is(err, errAtRest) {
				a.post(func() { feed.err = err })
				again = time.After(retryAfter)
			}
			select {
			case <-feed.wake:
			case <-again:
			case <-ctx.Done():
			}
		}
	})
	return feed
}
