package supervisors

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
	"bcode/store/config"
	"bcode/supervisors/events"
	"bcode/supervisors/logs"
	"bcode/supervisors/mailbox"
	"bcode/supervisors/policy"
)

type forgetful struct{}

func (forgetful) History(string) (messages.History, error) { return messages.History{}, nil }
func (forgetful) SaveHistory(string, messages.History)     {}
func (forgetful) Flush() error                             { return nil }

// inBubble runs test on a simulated clock, which also fails it if a goroutine is left.
func inBubble(t *testing.T, test func(*testing.T, *Tree)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, NewTree(t.Context(), forgetful{}, events.New(func(messages.Event) {}), logs.NewDir(t.TempDir())))
	})
}

// slowDisk takes a second to sync.
type slowDisk struct {
	forgetful
	saved, synced atomic.Int64
}

func (d *slowDisk) SaveHistory(_ string, history messages.History) {
	d.saved.Store(int64(history.Restarts))
}

func (d *slowDisk) Flush() error {
	saved := d.saved.Load()
	time.Sleep(time.Second)
	d.synced.Store(saved)
	return nil
}

func TestARestartIsShownOnlyOnceItIsOnDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, began := &slowDisk{}, time.Now()
		tree := NewTree(t.Context(), disk, events.New(func(messages.Event) {}), logs.NewDir(t.TempDir()))
		box := startCounter(tree, "core/counter")
		_, err := mailbox.Ask(t.Context(), box, (*counter).Add, 0)
		require.Error(t, err)
		_, err = mailbox.Ask(t.Context(), box, (*counter).Add, 1)
		require.NoError(t, err)
		assert.Zero(t, time.Since(began), "the restart itself does not wait")

		assert.Equal(t, 1, tree.Snapshot()[0].Restarts)
		assert.EqualValues(t, 1, disk.synced.Load())
	})
}

// lateDisk cannot be read until it is opened.
type lateDisk struct {
	forgetful
	open bool
}

func (d *lateDisk) History(string) (messages.History, error) {
	if !d.open {
		return messages.History{}, errors.New("it is not open")
	}
	return messages.History{Restarts: 7}, nil
}

func TestAnActorThatStartedBeforeTheStoreKeepsItsRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := &lateDisk{}
		tree := NewTree(t.Context(), disk, events.New(func(messages.Event) {}), logs.NewDir(t.TempDir()))
		startCounter(tree, "core/counter")
		disk.open = true
		tree.Recall("core/counter")
		assert.Equal(t, 7, tree.Status("core/counter").Restarts)
	})
}

// counter's state is lost in a restart.
type counter struct {
	self  *Self
	total int
}

func (c *counter) Add(n int) (int, error) {
	c.total += 100 / n
	return c.total, nil
}

func startCounter(tree *Tree, name string) *mailbox.Mailbox[*counter] {
	box := mailbox.New[*counter](name)
	tree.Start(Actor{Name: name, Rules: policy.ForCore, Run: func(ctx context.Context, self *Self) error {
		self.Ready()
		return box.Serve(ctx, &counter{self: self})
	}})
	return box
}

func TestPanicRestartsThatActorAlone(t *testing.T) {
	inBubble(t, func(t *testing.T, tree *Tree) {
		shaky, steady := startCounter(tree, "core/shaky"), startCounter(tree, "core/steady")
		add := func(box *mailbox.Mailbox[*counter]) int {
			total, err := mailbox.Ask(t.Context(), box, (*counter).Add, 100)
			require.NoError(t, err)
			return total
		}
		assert.Equal(t, []int{1, 1}, []int{add(shaky), add(steady)})

		_, err := mailbox.Ask(t.Context(), shaky, (*counter).Add, 0)
		require.ErrorContains(t, err, "core/shaky crashed")
		assert.Equal(t, []int{1, 2}, []int{add(shaky), add(steady)})

		require.NoError(t, shaky.Tell(func(c *counter) { c.self.Go(func(context.Context) error { panic("in a worker") }) }))
		synctest.Wait()
		assert.Equal(t, messages.Backoff, tree.Status("core/shaky").State)
		assert.Equal(t, []int{1, 3}, []int{add(shaky), add(steady)}, "a letter waits out the restart")

		assert.Equal(t, 2, tree.Status("core/shaky").Restarts)
		assert.Equal(t, "panic: in a worker", tree.Status("core/shaky").Error)
		assert.Zero(t, tree.Status("core/steady").Restarts)
	})
}

func TestStuckActor(t *testing.T) {
	inBubble(t, func(t *testing.T, tree *Tree) {
		box, unstick := startCounter(tree, "core/stuck"), make(chan struct{})
		require.NoError(t, box.Tell(func(*counter) { <-unstick }))
		began := time.Now()
		_, err := mailbox.Ask(t.Context(), box, (*counter).Add, 1)
		assert.Equal(t, messages.Busy, messages.KindOf(err))
		assert.Equal(t, mailbox.Deadline, time.Since(began))
		assert.Len(t, tree.Snapshot(), 1, "reads answer meanwhile")

		for err = nil; err == nil; {
			err = box.Tell(func(*counter) {})
		}
		assert.ErrorContains(t, err, "busy")

		close(unstick)
		synctest.Wait()
		total, err := mailbox.Ask(t.Context(), box, (*counter).Add, 100)
		require.NoError(t, err)
		assert.Equal(t, 1, total, "the expired question was dropped unrun")
	})
}

func TestStopReportsAnActorThatIgnoresIt(t *testing.T) {
	tree := NewTree(t.Context(), forgetful{}, events.New(func(messages.Event) {}), logs.NewDir(t.TempDir()))
	running, unstick := make(chan struct{}), make(chan struct{})
	defer close(unstick)
	impatient := policy.ForCore()
	impatient.StopTimeout = config.Duration(100*time.Millisecond - stuckAfter)
	tree.Start(Actor{Name: "core/deaf", Rules: func() policy.Rules { return impatient }, Run: func(context.Context, *Self) error {
		close(running)
		<-unstick
		return nil
	}})
	<-running
	assert.ErrorContains(t, tree.Stop("core/deaf"), "cannot stop core/deaf")
}
