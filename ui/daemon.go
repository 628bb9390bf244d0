package ui

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"bcode/messages"
	"bcode/messages/client"
	"bcode/ui/render"
	"bcode/ui/widget"
)

const (
	// pastEvents are read at the start, for the restart histories.
	pastEvents = 1000
	// reconnectEvery is for a daemon that is down. The client itself waits out a restart.
	reconnectEvery = 500 * time.Millisecond
	logLines       = 500
)

// daemonState is what every view knows of the daemon.
type daemonState struct {
	tree *source[[]messages.Status]
	pid  int
	// opened is before any source was fetched, so the past events read at the start put none out of date.
	opened time.Time
	// failures are the times of each actor's, within historySpan.
	failures map[string][]time.Time
	// followers are woken by the events of their tasks.
	followers []*taskFeed
}

func isActorEvent(event messages.Event) bool { return strings.HasPrefix(string(event.Kind), "actor-") }

func (a *app) watchDaemon() {
	a.failures, a.opened = map[string][]time.Time{}, time.Now()
	a.tree = newSource(a, 0, func(e messages.Event) bool { return isActorEvent(e) || e.Request != "" }, calling(a, messages.Ps, struct{}{}))
	a.tree.arrived = func(tree []messages.Status) {
		i := slices.IndexFunc(tree, func(row messages.Status) bool { return row.Name == messages.Daemon })
		if i < 0 || a.pid == tree[i].PID {
			return
		} else if a.pid != 0 {
			a.say(widget.Warn, "The daemon restarted. Connected again.")
			a.expireAll()
		}
		a.pid = tree[i].PID
	}
	query := &messages.EventQuery{Limit: pastEvents}
	a.persist(a.ctx, func() {
		_ = client.Follow(a.ctx, a.Daemon, messages.FollowEvents, query, func(event messages.Event) error {
			query.After = event.ID
			a.post(func() { a.hear(event) })
			return nil
		})
		a.post(a.tree.expire) // whose error says why
	})
}

// persist repeats a stream that ends because the daemon is down.
func (a *app) persist(ctx context.Context, follow func()) {
	a.spawn(func() {
		for ctx.Err() == nil {
			follow()
			select {
			case <-time.After(reconnectEvery):
			case <-ctx.Done():
			}
		}
	})
}

func (a *app) hear(event messages.Event) {
	if event.Failure != "" && isActorEvent(event) {
		recent := slices.DeleteFunc(a.failures[event.Actor], func(at time.Time) bool { return time.Since(at) > historySpan })
		a.failures[event.Actor] = append(recent, event.Time)
	}
	if event.Time.Before(a.opened) && time.Since(a.opened) < retryAfter {
		return
	}
	for _, s := range a.sources {
		s.hear(event)
	}
	for _, feed := range a.followers {
		if event.Actor == messages.ActorName(messages.Tasks, feed.id) {
			nudge(feed.wake)
		}
	}
}

func (a *app) expireAll() {
	for _, s := range a.sources {
		s.expire()
	}
	for _, feed := range a.followers {
		nudge(feed.wake)
	}
}

// inflow takes output on any goroutine, and hands it to a pager on the loop.
type inflow struct {
	app *app
	// most is all that is kept of a flood between two frames.
	most int
	to   *widget.Pager

	mu      sync.Mutex // guards the two below
	stream  render.Stream
	pending []byte
}

func (f *inflow) Write(data []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.pending) == 0 {
		f.app.post(f.flush)
	}
	f.pending = append(f.pending, data...)
	f.pending = f.pending[max(0, len(f.pending)-f.most):]
	return len(data), nil
}

func (f *inflow) flush() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.to.Write(f.stream.Clean(f.pending))
	f.pending = nil
}

// logTail follows one actor's log at a time.
type logTail struct {
	*widget.Pager
	actor string
	stop  context.CancelFunc
}

func (l *logTail) follow(a *app, actor string) {
	if l.Pager != nil && l.actor == actor {
		return
	} else if l.stop != nil {
		l.stop()
	}
	ctx, stop := context.WithCancel(a.ctx)
	*l = logTail{&widget.Pager{Tail: true}, actor, stop}
	if actor == "" {
		return
	}
	into := &inflow{app: a, most: 64 << 10, to: l.Pager}
	query := &messages.LogQuery{Actors: []string{actor}, Lines: logLines, Resume: map[string]messages.LogPosition{}}
	a.persist(ctx, func() {
		// The header says when the daemon is down.
		_ = client.Follow(ctx, a.Daemon, messages.FollowLogs, query, func(chunk messages.LogChunk) error {
			query.Resume[actor] = chunk.End
			_, err := into.Write(chunk.Data)
			return err
		})
	})
}
