// Package keeper is the daemon's parent process. It restarts a dead daemon and
// ends what that one left running. It holds the socket open meanwhile, so a client
// waits for the next daemon instead of being refused.
package keeper

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"bcode/messages"
	"bcode/store/paths"
	"bcode/supervisors/logs"
	"bcode/supervisors/policy"
	"bcode/supervisors/proc"
	"bcode/supervisors/wake"
)

// The only argument of each of the two processes.
const (
	KeeperArg = "_keeper"
	DaemonArg = "_daemon"
)

// daemonGrace bounds the ordered stop of the whole tree.
const daemonGrace = 2 * time.Minute

// maxDeaths bounds the handoff of a daemon that never gets as far as counting them.
const maxDeaths = 100

// Handoff is what a keeper holds, in memory only, for each daemon that it starts.
type Handoff struct {
	// Memo is the daemon's own, and may hold secrets.
	Memo json.RawMessage
	// Tied means that the tree ends with the command that started it.
	Tied bool
	// Since is when the keeper started.
	Since time.Time
	// Deaths are the causes of daemon deaths that no daemon has yet counted.
	Deaths []string
}

// Main is the keeper process.
func Main(home paths.Paths) (err error) {
	log := logs.NewDir(home.Logs).For(messages.Daemon)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	link, err := Inherit(home)
	if err != nil {
		return err
	}
	// Its own output goes nowhere.
	defer func() {
		if why := cmp.Or(err, context.Cause(ctx)); why != nil && link.HomeExists() && WasUp(home) {
			log.Notef("the keeper ends: %v", why)
		}
	}()
	serving := untilMoved(ctx, home)
	presence, err := announce(home)
	if err != nil {
		return err
	}
	defer presence.Close()
	link.Since = time.Now()
	link.Owner.Sweep()
	runner, err := proc.NewRunner(link.Owner)
	if err != nil {
		return err
	}

	var history messages.History
	for wake.Sleep(serving, time.Until(history.Until)) && link.HomeExists() {
		err := link.runDaemon(serving, runner, log)
		runner.Sweep()
		if serving.Err() != nil {
			break
		}
		failure := messages.Fail(messages.Crash, "%v", err)
		log.Notef("the daemon died: %s", failure.Cause)
		if len(link.Deaths) < maxDeaths {
			link.Deaths = append(link.Deaths, failure.Cause)
		}
		history = policy.ForCore().Fail(history, *failure, time.Now(), rand.Float64())
	}
	if next, moved := errors.AsType[successor](context.Cause(serving)); moved && ctx.Err() == nil {
		log.Notef("%v", next)
		return link.handOver(ctx, next, presence)
	}
	return nil
}

// runDaemon returns why the daemon ended, having kept the last memo that it sent.
func (l *Link) runDaemon(ctx context.Context, runner *proc.Runner, log *logs.Log) error {
	memos, memoWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer memos.Close()
	var daemon *proc.Process
	lifeline, err := l.pass(DaemonArg, func(spec proc.Spec) (err error) {
		spec.Files = append(spec.Files, memoWriter)
		spec.Stdout, spec.Stderr, spec.Grace, spec.Daemon = log, log, daemonGrace, true
		daemon, err = runner.Start(spec)
		return err
	})
	_ = memoWriter.Close()
	if err != nil {
		return err
	}
	defer lifeline.Close()

	drained := make(chan struct{})
	go func() {
		defer close(drained)
		for decoder := json.NewDecoder(memos); ; {
			var memo json.RawMessage
			if decoder.Decode(&memo) != nil {
				return
			}
			l.Memo, l.Deaths = memo, nil
		}
	}()
	err = daemon.Wait(ctx)
	<-drained
	if err == nil {
		return errors.New("it stopped without `bcode down`")
	}
	return err
}

// announce takes a lock whose holder the kernel will name. Unlike a pid in a
// file, that cannot be stale.
func announce(home paths.Paths) (*os.File, error) {
	file, err := os.OpenFile(home.KeeperLock(), os.O_RDWR|os.O_CREATE, 0o600)
	if err == nil {
		err = unix.FcntlFlock(file.Fd(), unix.F_SETLKW, &unix.Flock_t{Type: unix.F_WRLCK})
	}
	if err != nil {
		return nil, fmt.Errorf("cannot take the keeper's lock: %w", err)
	}
	return file, nil
}

// keeperPID returns 0 if there is no keeper.
func keeperPID(home paths.Paths) int {
	file, err := os.Open(home.KeeperLock())
	if err != nil {
		return 0
	}
	defer file.Close()
	holder := unix.Flock_t{Type: unix.F_WRLCK}
	if unix.FcntlFlock(file.Fd(), unix.F_GETLK, &holder) != nil || holder.Type == unix.F_UNLCK {
		return 0
	}
	return int(holder.Pid)
}
