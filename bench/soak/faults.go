package soak

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"bcode/bench/rig"
	"bcode/hw"
	"bcode/messages"
	"bcode/messages/client"
	"bcode/store"
)

const faultEvery = 500 * time.Millisecond

// errNoTarget is for a fault that finds nothing to hit. It does not count.
var errNoTarget = errors.New("no target")

// fault is one kind. inject calls begin where the tree's recovery starts.
type fault struct {
	name   string
	cards  int
	inject func(o *observer, begin func()) error
	// endsDaemon faults are left out with SpareDaemon.
	endsDaemon bool
}

func kinds() []fault {
	return []fault{
		{"kill a service", 36, (*observer).killService, false},
		{"kill an agent", 16, (*observer).killAgent, false},
		{"panic an actor", 14, (*observer).panicActor, false},
		{"kill a part of a task", 8, (*observer).killInTask, false},
		{"rate limit", 5, (*observer).limitRate, false},
		{"lost login", 4, (*observer).loseLogin, false},
		{"client stops reading", 3, (*observer).stallClient, false},
		{"log flood", 2, (*observer).flood, false},
		{"crash loop", 1, (*observer).crashLoop, false},
		{"kill llama-server", 1, (*observer).killModel, false},
		{"agent hangs", 1, (*observer).hang, false},
		{"freeze and thaw", 1, (*observer).freeze, false},
		{"low disk", 1, (*observer).fillDisk, false},
		{"kill the daemon", 4, killOf(messages.Daemon), true},
		{"kill the keeper", 1, killOf(messages.Keeper), true},
		{"kill both", 1, killOf(messages.Keeper, messages.Daemon), true},
	}
}

// faults deals from a shuffled deck, so that a minute meets every kind. They come
// one at a time, so that each restart has a known cause.
func (o *observer) faults() func() error {
	var deck []fault
	return func() error {
		if len(deck) == 0 {
			for _, kind := range kinds() {
				if !kind.endsDaemon || !o.SpareDaemon {
					deck = append(deck, slices.Repeat([]fault{kind}, kind.cards)...)
				}
			}
			o.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		kind := deck[0]
		deck = deck[1:]
		var began time.Time
		err := kind.inject(o, func() { began = time.Now() })
		if errors.Is(err, errNoTarget) {
			return nil
		} else if err == nil {
			err = o.settle()
		}
		if err != nil {
			return fmt.Errorf("%s: %w", kind.name, err)
		}
		o.locked(func() {
			o.recoveries[kind.name] = append(o.recoveries[kind.name], float64(time.Since(began).Microseconds())/1000)
		})
		return nil
	}
}

func pick(o *observer, among []string) string { return among[o.random.IntN(len(among))] }

func bridge(agent string) string    { return messages.ActorName(messages.Bridges, agent) }
func service(name string) string    { return messages.ActorName(messages.Services, name) }
func runs(row messages.Status) bool { return row.State == messages.Running && row.PID != 0 }

// counted is false of the actors that come and go.
func counted(actor string) bool {
	group, _ := messages.SplitName(actor)
	return group != messages.Tasks && group != messages.Intel
}

// settle waits until the tree is whole, with as many restarts as there have been faults.
func (o *observer) settle() error {
	var surplus error
	err := o.await("the tree to be whole", func() error {
		tree, err := o.tree()
		for _, actor := range slices.Concat(slices.Collect(maps.Keys(o.restarts)), slices.Collect(maps.Keys(tree))) {
			row, want := tree[actor], o.restarts[actor]
			// The model loads when it is wanted, and its own requests show that it does.
			up := row.State == messages.Running || actor == messages.Inference
			if !counted(actor) || (up && row.Restarts == want) {
				continue
			}
			err = cmp.Or(err, fmt.Errorf("%s is %s, with %d restarts after %d faults: %s", actor, row.State, row.Restarts, want, row.Error))
			if row.Restarts > want {
				surplus = fmt.Errorf("%s has %d restarts after %d faults: %s", actor, row.Restarts, want, row.Error)
				return nil
			}
		}
		return err
	})
	return cmp.Or(surplus, err)
}

// kill ends an actor's process, and checks that all that it had started is gone before it runs again.
func (o *observer) kill(row messages.Status, begin func()) error {
	family := rig.Family(hw.Processes(), row.PID)
	o.restarts[row.Name]++
	begin()
	if err := syscall.Kill(row.PID, syscall.SIGKILL); err != nil {
		return fmt.Errorf("%s has the pid %d: %w", row.Name, row.PID, err)
	}
	_, err := o.awaitRow(row.Name, "to run again", func(now messages.Status) bool { return now.State == messages.Running && now.Restarts > row.Restarts })
	return cmp.Or(err, noneAlive(family))
}

func (o *observer) killRunning(actor string, begin func()) error {
	row, err := o.awaitRow(actor, "to run", runs)
	if err != nil {
		return err
	}
	return o.kill(row, begin)
}

func (o *observer) killService(begin func()) error {
	return o.killRunning(service(pick(o, services)), begin)
}

// crashLoop goes past the restart limit, where the machine is quick enough.
func (o *observer) crashLoop(begin func()) (err error) {
	actor := service(pick(o, services))
	for i := 0; i < 6 && err == nil; i++ {
		err = o.killRunning(actor, begin)
	}
	return err
}

func (o *observer) killModel(begin func()) error {
	if o.LlamaServer == "" {
		return errNoTarget
	}
	return o.killRunning(messages.Inference, begin)
}

// awaitObeying returns once the run of a request has taken its order.
func (o *observer) awaitObeying(agent, id string) (messages.Status, error) {
	return o.awaitRow(bridge(agent), "to answer "+id, func(row messages.Status) bool {
		_, taken := os.Stat(filepath.Join(o.Rig.Root, "orders", id))
		return runs(row) && strings.Contains(row.Activity, id) && taken != nil
	})
}

func (o *observer) killAgent(begin func()) error {
	agent := pick(o, plainAgents)
	return o.ask(agent, "setsid sleep 86400 & exec sleep 86400", 2, func(id string) error {
		row, err := o.awaitObeying(agent, id)
		if err != nil {
			return err
		}
		return o.kill(row, begin)
	})
}

func (o *observer) hang(begin func()) error {
	o.restarts[bridge(hanger)]++
	begin()
	return o.ask(hanger, "trap '' TERM; sleep 86400", 2, nil)
}

func (o *observer) limitRate(begin func()) error {
	begin()
	return o.ask(standInCLI, `echo '{"type": "system", "subtype": "api_retry", "error": "rate_limit", "error_status": 429}'; exec sleep 86400`, 1, nil)
}

func (o *observer) loseLogin(begin func()) error {
	return o.ask(standInCLI, `echo '{"type": "result", "is_error": true, "api_error_status": 401, "result": "Invalid API key"}'; exit 1`, 1, func(string) error {
		_, err := o.awaitRow(bridge(standInCLI), "to pause", func(row messages.Status) bool { return row.State == messages.Paused && row.Failure == messages.Auth })
		begin()
		return cmp.Or(err, o.Run("bridge", "recover", standInCLI).Err())
	})
}

func (o *observer) panicActor(begin func()) error {
	actor := pick(o, []string{
		messages.API, messages.Board, messages.Gateway, messages.Hardware, messages.Notifier, messages.Upkeep, messages.Worktrees,
		bridge(pick(o, plainAgents)), bridge(standInCLI), bridge(messages.Local), service(pick(o, services)),
	})
	begin()
	_, err := insist(o, messages.InjectPanic, messages.Panic{Actor: actor, Restarts: o.restarts[actor]})
	o.restarts[actor]++
	return err
}

// killInTask ends a git, a sandbox or an agent that the daemon runs for a task. The task's own end shows the recovery.
func (o *observer) killInTask(begin func()) error {
	tree, err := o.tree()
	for until := time.Now().Add(faultEvery); err == nil && time.Now().Before(until); time.Sleep(10 * time.Millisecond) {
		for _, p := range hw.Processes() {
			line := commandLine(p.PID)
			forTask := strings.HasPrefix(filepath.Base(strings.SplitN(line, " ", 2)[0]), "git") || strings.Contains(line, "--unshare-all")
			if p.Parent == tree[messages.Daemon].PID && forTask && syscall.Kill(p.PID, syscall.SIGKILL) == nil {
				begin()
				return nil
			}
		}
	}
	return cmp.Or(err, errNoTarget)
}

func killOf(actors ...string) func(*observer, func()) error {
	return func(o *observer, begin func()) error {
		before, err := o.tree()
		if err != nil {
			return err
		}
		family := rig.Family(hw.Processes(), before[messages.Daemon].PID)
		begin()
		// Stopped first, so that neither reacts to the other's death.
		for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
			for _, actor := range actors {
				err = cmp.Or(err, syscall.Kill(before[actor].PID, signal))
			}
		}
		if len(actors) == 1 {
			o.restarts[messages.Daemon]++
		} else {
			// As after a reboot, the next command brings the tree back.
			err = cmp.Or(err, o.Run("requests", "--limit", "1").Err())
		}
		_, rowErr := o.awaitRow(messages.Daemon, "to be replaced", func(row messages.Status) bool { return runs(row) && row.PID != before[messages.Daemon].PID })
		return cmp.Or(err, rowErr, noneAlive(family))
	}
}

// freeze lasts longer than the timeout of a run that is in progress, as a laptop's sleep does.
func (o *observer) freeze(begin func()) error {
	const everyone = -1
	return o.ask(hanger, "sleep 0.3", 1, func(string) error {
		time.Sleep(100 * time.Millisecond)
		err := syscall.Kill(everyone, syscall.SIGSTOP)
		time.Sleep(hangTimeout + 200*time.Millisecond)
		begin()
		return cmp.Or(err, syscall.Kill(everyone, syscall.SIGCONT))
	})
}

func (o *observer) flood(begin func()) error {
	row, err := o.awaitRow(service(services[0]), "to run", runs)
	if err != nil {
		return err
	}
	begin()
	return cmp.Or(syscall.Kill(row.PID, syscall.SIGUSR1), o.await("the flood to be taken", func() error { return os.Remove(filepath.Join(o.Rig.Root, "orders/flooded")) }))
}

// stallClient leaves two streams unread for a while.
func (o *observer) stallClient(begin func()) error {
	ctx, cancel := context.WithTimeout(o.whole, 8*time.Second)
	stall := func() error { <-ctx.Done(); cancel(); return ctx.Err() }
	o.stalled.Go(func() {
		_ = client.Follow(ctx, o.daemon, messages.FollowEvents, &messages.EventQuery{Limit: 2000}, func(messages.Event) error { return stall() })
	})
	o.stalled.Go(func() {
		_ = client.Follow(ctx, o.daemon, messages.FollowLogs, &messages.LogQuery{Actors: []string{service(services[0])}}, func(messages.LogChunk) error { return stall() })
	})
	begin()
	return o.askPlainly(pick(o, plainAgents))
}

// fillDisk leaves less room than the store's reserve.
func (o *observer) fillDisk(begin func()) error {
	const chunk, wellShort = 1 << 20, -16 << 20
	zeros, zerosErr := os.Open("/dev/zero")
	ballast, err := os.Create(filepath.Join(o.Home, "ballast"))
	if err := cmp.Or(zerosErr, err); err != nil {
		return err
	}
	defer zeros.Close()
	// The tree frees room meanwhile, as when a log rotates, so each look starts with a filling.
	fill := func() {
		for err == nil && store.CheckSpace(o.Home, wellShort) == nil {
			_, err = io.CopyN(ballast, zeros, chunk)
		}
	}
	fill()
	time.Sleep(faultEvery)
	for refused := false; !refused && err == nil; {
		fill()
		_, refusal := client.Do(o.whole, o.daemon, messages.Send, o.draft(messages.Operator, messages.RoleHandoff))
		if refused = messages.KindOf(refusal) == messages.DiskFull; !refused && (refusal != nil || store.CheckSpace(o.Home, 0) != nil) {
			err = cmp.Or(err, fmt.Errorf("a write to a full disk gave %w", cmp.Or(refusal, errors.New("no error"))))
		}
	}
	_, rowErr := o.awaitRow(messages.Daemon, "to tell of the disk", func(row messages.Status) bool { fill(); return strings.Contains(row.Error, "is full") })
	err = cmp.Or(err, rowErr, ballast.Close(), os.Remove(ballast.Name()))
	begin()
	return cmp.Or(err, o.askPlainly(pick(o, plainAgents)))
}
