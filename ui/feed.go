package ui

import (
	"context"
	"sync"

	"bcode/messages"
	"bcode/messages/client"
	"bcode/ui/render"
)

// maxPendingLog is all that is kept of a flood between two frames.
const maxPendingLog = 64 << 10

// snapshot is what changed since the last one. tree is nil if only the log did.
type snapshot struct {
	tree  []messages.Status
	err   error
	log   string
	logOf string
}

// feed follows the daemon and hands the view copies.
type feed struct {
	daemon    *client.Client
	logWaited chan struct{}

	mu      sync.Mutex // guards the three below
	log     string
	logOf   string
	stopLog context.CancelFunc
}

func newFeed(daemon *client.Client) *feed {
	return &feed{daemon: daemon, logWaited: make(chan struct{}, 1), stopLog: func() {}}
}

func (f *feed) run(ctx context.Context, show func(snapshot)) {
	watch(ctx, f.daemon, tick, f.logWaited, func(treeStale bool) {
		var s snapshot
		if treeStale {
			s.tree, s.err = client.Do(ctx, f.daemon, messages.Ps, struct{}{})
		}
		f.mu.Lock()
		s.log, s.logOf, f.log = f.log, f.logOf, ""
		f.mu.Unlock()
		show(s)
	})
}

// followLog switches to another actor's log.
func (f *feed) followLog(ctx context.Context, actor string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stopLog()
	ctx, f.stopLog = context.WithCancel(ctx)
	f.log, f.logOf = "", actor

	query := &messages.LogQuery{Actors: []string{actor}, Lines: logLines, Resume: map[string]messages.LogPosition{}}
	var stream render.Stream
	go persist(ctx, func() error {
		return client.Follow(ctx, f.daemon, messages.FollowLogs, query, func(chunk messages.LogChunk) error {
			query.Resume[actor] = chunk.End
			text := stream.Clean(chunk.Data[max(0, len(chunk.Data)-maxPendingLog):])
			f.mu.Lock()
			defer f.mu.Unlock()
			if ctx.Err() == nil {
				f.log += text
				f.log = f.log[max(0, len(f.log)-maxPendingLog):]
				nudge(f.logWaited)
			}
			return nil
		})
	})
}
