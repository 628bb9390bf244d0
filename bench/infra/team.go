package infra

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"syscall"
	"time"

	"bcode/bench/rig"
	"bcode/messages"
)

const (
	// idleFor includes one pass of upkeep.
	idleFor     = 70 * time.Second
	calls       = 201
	daemonKills = 21
	fourBridges = "agents:\n  a: {command: [cat]}\n  b: {command: [cat]}\n  c: {command: [cat]}\n  d: {command: [cat]}\n"
)

// measureTeam takes the figures that have no counterpart in a process manager.
func measureTeam(r *rig.Rig) (goals []Goal, err error) {
	defer func() { err = cmp.Or(err, r.Run("down").Err()) }()
	if err := cmp.Or(r.Configure(fourBridges), r.Run("up").Err()); err != nil {
		return nil, err
	}
	tree, err := r.Ps()
	if err != nil {
		return nil, err
	}
	own := []int{tree[messages.Keeper].PID, tree[messages.Daemon].PID}
	before := cpuTime(own)
	time.Sleep(idleFor)
	idleCPU := 100 * float64(cpuTime(own)-before) / float64(idleFor)
	memory, memoryErr := rig.PSS(own...)

	timeOf := func(args ...string) (float64, error) {
		return median(calls, func(begin func()) error { begin(); return r.Run(args...).Err() })
	}
	ps, psErr := timeOf("ps")
	request, requestErr := timeOf("request", "--to-agent", "a", "--summary", "hello", "--wait")
	recoveries, recoveryErr := measureRecovery(r)
	if err := cmp.Or(memoryErr, psErr, requestErr, recoveryErr); err != nil {
		return nil, err
	}
	fmt.Printf("\nWith four bridges, `ps` takes %.1f ms and `request --wait` %.1f ms. The median recovery from `kill -9` takes %.0f ms.\n",
		ps, request, recoveries[daemonKills/2])
	return []Goal{
		{"Keeper and daemon with four idle bridges, MiB of PSS", memory, 32},
		{"The same, percent of a core", idleCPU, 1},
		{"`request --wait` ÷ `ps`", request / ps, 2},
		{"Slowest recovery from `kill -9` of the daemon, seconds", recoveries[daemonKills-1] / 1000, 1},
	}, nil
}

// measureRecovery kills the daemon while four clients send requests, and times how
// long it takes until ten services run again and a new request has its reply.
func measureRecovery(r *rig.Rig) ([]float64, error) {
	const services = 10
	roll, err := newRoll(r)
	if err != nil {
		return nil, err
	}
	defer roll.pipe.Close()
	config := fourBridges + "services:\n" + strings.Join(each(services, "  c%d: {command: [%q]}\n", roll.child), "")
	if err := cmp.Or(r.Configure(config), r.Run("up").Err()); err != nil {
		return nil, err
	}
	if _, err := roll.await(services); err != nil {
		return nil, err
	}
	ask := func(agent string) error {
		return r.Run("request", "--to-agent", agent, "--summary", "hello", "--wait").Err()
	}

	var load sync.WaitGroup
	defer load.Wait()
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	for _, agent := range []string{"a", "b", "c", "d"} {
		load.Go(func() {
			for ctx.Err() == nil {
				if err := ask(agent); err != nil {
					stop(err)
				}
			}
		})
	}
	return timings(daemonKills, func(begin func()) error {
		time.Sleep(time.Second + rand.N(time.Second))
		tree, err := r.Ps()
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		begin()
		if err := syscall.Kill(tree[messages.Daemon].PID, syscall.SIGKILL); err != nil {
			return err
		}
		_, err = roll.await(services)
		return cmp.Or(err, ask("a"))
	})
}
