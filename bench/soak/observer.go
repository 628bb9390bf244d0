package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"bcode/bench/rig"
	"bcode/messages"
	"bcode/messages/client"
	"bcode/store/paths"
	"bcode/supervisors/wake"
)

// patience is how long anything may take that should come at once.
const patience = time.Minute

type observer struct {
	Options
	*rig.Rig
	daemon *client.Client
	began  time.Time
	// whole ends at the first breach, which is its cause.
	whole  context.Context
	breach context.CancelCauseFunc

	// These belong to the goroutine that injects faults.
	random   *rand.Rand
	restarts map[string]int
	stalled  sync.WaitGroup

	mu         sync.Mutex // guards the rest
	counts     Counts
	recoveries map[string][]float64
	samples    []sample
	unaudited  []promise
	// holders are the agents that have been told that they hold each file.
	holders map[string]string
}

func newObserver(options Options) (*observer, error) {
	r, err := stage(options)
	if err != nil {
		return nil, err
	}
	o := &observer{
		Options: options, Rig: r, daemon: r.Client(), began: time.Now(), random: rand.New(rand.NewPCG(options.Seed, 0)),
		restarts: map[string]int{}, recoveries: map[string][]float64{}, holders: map[string]string{},
	}
	o.whole, o.breach = context.WithCancelCause(context.Background())
	return o, nil
}

func (o *observer) locked(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change()
}

// check takes any error as a breach.
func (o *observer) check(err error) {
	if err != nil {
		o.breach(fmt.Errorf("after %s: %w", time.Since(o.began).Round(time.Millisecond), err))
	}
}

// run lets every step that has begun finish, so that all that was promised can be checked at the end.
func (o *observer) run(interrupt context.Context, show func(Report)) {
	ctx, stop := context.WithTimeout(o.whole, o.Duration)
	defer stop()
	defer context.AfterFunc(interrupt, stop)()
	var all sync.WaitGroup
	every := func(period time.Duration, step func() error) {
		all.Go(func() {
			// A step that was held up is made up for, as the clients of a daemon that restarts would.
			for due := time.Now(); ctx.Err() == nil; wake.Sleep(ctx, time.Until(due)) {
				o.check(step())
				if due = due.Add(period); time.Since(due) > 5*time.Second {
					due = time.Now()
				}
			}
		})
	}
	stillOpen, err := o.openWork()
	o.check(err)
	o.load(every)
	every(faultEvery, o.faults())
	every(time.Second, o.census())
	every(time.Second, func() error { return o.audit(o.keepFor() / 3) })
	every(max(o.Duration/samplesTaken, time.Second), o.sample)
	every(time.Second, func() error { show(o.report(false)); return nil })
	all.Wait()

	report := o.report(true)
	if o.whole.Err() == nil {
		o.stalled.Wait()
		o.check(errors.Join(o.audit(0), stillOpen(), o.settle(), report.judge()))
		report.Counts = o.counts
	}
	if o.whole.Err() == nil {
		o.check(errors.Join(o.Run("down").Err(), o.nothingLeft()))
	}
	if o.whole.Err() != nil {
		report.Breach, report.Logs = context.Cause(o.whole).Error(), filepath.Join(o.Rig.Root, "logs")
		_ = os.CopyFS(report.Logs, os.DirFS(paths.Under(o.Home).Logs)) // one may rotate meanwhile
		_ = o.Write("logs/tree.txt", o.Run("ps").Stdout+o.Run("task", "list").Stdout+o.Run("events", "--limit", "500").Stdout)
	}
	show(report)
}

// await returns an error that names what did not come, with the last reason.
func (o *observer) await(what string, pending func() error) error {
	began := time.Now()
	for {
		err := pending()
		switch waited := time.Since(began); {
		case err == nil:
			return nil
		case waited > patience || !wake.Sleep(o.whole, min(time.Millisecond+waited/20, 50*time.Millisecond)):
			return fmt.Errorf("waited %s for %s: %w", patience, what, err)
		}
	}
}

// insist repeats a call for as long as the answer is one that says to.
func insist[In, Out any](o *observer, call messages.Call[In, Out], in In) (out Out, err error) {
	ctx, cancel := context.WithTimeout(o.whole, patience)
	defer cancel()
	if lateErr := o.await(string(call), func() error {
		out, err = client.Do(ctx, o.daemon, call, in)
		refusal, answered := errors.AsType[*messages.Error](err)
		if answered && (refusal.Kind == messages.NotFound || (refusal.Kind == messages.Refused && !strings.Contains(refusal.Message, "crashed before"))) {
			return nil
		}
		return err
	}); lateErr != nil {
		return out, lateErr
	}
	return out, err
}

func (o *observer) tree() (map[string]messages.Status, error) {
	rows, err := insist(o, messages.Ps, struct{}{})
	tree := map[string]messages.Status{}
	for _, row := range rows {
		tree[row.Name] = row
	}
	return tree, err
}

// awaitRow returns an actor's row once it is as wanted.
func (o *observer) awaitRow(actor, what string, wanted func(messages.Status) bool) (row messages.Status, err error) {
	err = o.await(actor+" "+what, func() error {
		tree, err := o.tree()
		if row = tree[actor]; err == nil && !wanted(row) {
			return fmt.Errorf("it is %s after %d restarts: %s%s", row.State, row.Restarts, row.Activity, row.Error)
		}
		return err
	})
	return row, err
}
