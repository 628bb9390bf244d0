// Package ui is the terminal interface. It knows the daemon only through the client.
package ui

import (
	"context"
	"time"

	"github.com/rivo/tview"

	"bcode/messages"
	"bcode/messages/client"
)

const (
	// frameGap merges a burst of changes into one redraw.
	frameGap = 30 * time.Millisecond
	// tick keeps uptimes and countdowns moving, and retries a daemon that is down.
	tick = time.Second
)

// newApplication comes before any widget. The terminal's own colours suit light and dark alike.
func newApplication() *tview.Application {
	tview.Styles = tview.Theme{}
	return tview.NewApplication()
}

// runView runs refresh beside the application, and does not wait for it afterwards.
func runView(ctx context.Context, app *tview.Application, refresh func(context.Context)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go refresh(ctx)
	defer context.AfterFunc(ctx, app.Stop)()
	return app.Run()
}

// watch calls draw now, after the daemon's events, and every so often. After a
// signal on minor alone, stale is false.
func watch(ctx context.Context, daemon *client.Client, every time.Duration, minor <-chan struct{}, draw func(stale bool)) {
	changed := make(chan struct{}, 1)
	go persist(ctx, func() error {
		return client.Follow(ctx, daemon, messages.FollowEvents, &messages.EventQuery{Limit: 1}, func(messages.Event) error {
			nudge(changed)
			return nil
		})
	})
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for stale := true; ; {
		draw(stale)
		time.Sleep(frameGap)
		stale = true
		select {
		case <-changed:
		case <-ticker.C:
		case <-minor:
			stale = false
		case <-ctx.Done():
			return
		}
	}
}

func nudge(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// persist repeats a stream that ends because the daemon is down.
func persist(ctx context.Context, follow func() error) {
	for ctx.Err() == nil {
		_ = follow() // the view shows the error of its next call
		select {
		case <-time.After(tick):
		case <-ctx.Done():
		}
	}
}
