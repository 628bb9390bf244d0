package keeper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"bcode/messages"
	"bcode/store/paths"
	"bcode/supervisors/proc"
	"bcode/supervisors/wake"
)

const (
	// moveSignal tells a keeper to read its successor's path. Removing that file is its yes.
	moveSignal = syscall.SIGUSR1
	// heardWithin is how long a keeper has for that. One from before this existed ignores the signal.
	heardWithin = 2 * time.Second
)

// origin is the path that this process was started from, and the file that was there.
var origin = sync.OnceValues(func() (string, os.FileInfo) {
	path, _ := os.Executable()
	self, _ := proc.Self()
	file, _ := os.Stat(self)
	return path, file
})

// Replaced reports whether this program's file has been replaced or removed since it started.
func Replaced() bool {
	path, own := origin()
	installed, err := os.Stat(path)
	if own == nil || err != nil {
		return own != nil
	}
	// An overlay may give one file two identities.
	return !os.SameFile(own, installed) && (own.Size() != installed.Size() || !own.ModTime().Equal(installed.ModTime()))
}

// Version is what a daemon tells its clients. Two builds may have one number, so it also says if this one is out of date.
func Version() string {
	if Replaced() {
		return messages.Version + " (since replaced)"
	}
	return messages.Version
}

// Move has the running tree stop in order and go on under this program. The socket stays open, so
// clients wait and cannot start the old build again, and the new keeper gets what the old one held.
func Move(ctx context.Context, home paths.Paths) error {
	program, err := os.Executable()
	if err == nil {
		err = renameio.WriteFile(home.Successor(), []byte(program), 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot move to this bcode: %w", err)
	}
	var old int
	found := func() bool { old = keeperPID(home); return old > 0 }
	heard := func() bool { _, err := os.Stat(home.Successor()); return err != nil }
	if !within(ctx, heardWithin, found) || syscall.Kill(old, moveSignal) != nil || !within(ctx, heardWithin, heard) {
		// What was up then comes back as it does after a reboot.
		_ = os.Remove(home.Successor()) // only a signal makes anyone read it
		_, err := Stop(ctx, home)
		return err
	}
	if !within(ctx, daemonGrace+lockWait, func() bool { return keeperPID(home) != old }) {
		return errors.New("cannot move to this bcode: the old one has not stopped; run `bcode down --force`, then `bcode up`")
	}
	return nil
}

func within(ctx context.Context, limit time.Duration, holds func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for !holds() && wake.Sleep(ctx, lockPoll) {
	}
	return holds()
}

// successor is the path of the program that is to take over.
type successor string

func (s successor) Error() string { return "moving to " + string(s) }

// untilMoved returns a context that ends with a successor as its cause.
func untilMoved(ctx context.Context, home paths.Paths) context.Context {
	ctx, end := context.WithCancelCause(ctx)
	told := make(chan os.Signal, 1)
	signal.Notify(told, moveSignal)
	go func() {
		for range told {
			if program, err := os.ReadFile(home.Successor()); err == nil && os.Remove(home.Successor()) == nil {
				end(successor(program))
			}
		}
	}()
	return ctx
}

// handOver starts the next keeper, and gives up presence, for which that one waits.
func (l *Link) handOver(ctx context.Context, to successor, presence *os.File) error {
	l.program = string(to)
	if err := l.StartKeeper(); err != nil || !l.Tied {
		return err
	}
	// A tied keeper ends with its parent, so this one stays as the link to the command in the foreground.
	return errors.Join(l.lock.Close(), l.Socket.Close(), presence.Close(), AwaitEnd(ctx, l.home))
}
