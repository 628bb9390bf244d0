package proc

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"bcode/hw"
	"bcode/supervisors/wake"
)

// A mark is an owner followed by a serial number. It fits 63 bits.
type mark uint64

const (
	serialBits = 24
	ownerBits  = 38
)

// unkillable is how long to go on with a process that KILL does not end, such as
// one that is stuck in the kernel.
const unkillable = 5 * time.Second

// Owner identifies the processes of one bcode home, across daemons.
type Owner uint64

// OwnerOf derives the owner from the home's lock file. Two homes differ even if
// one is a copy of the other, and whoever holds the lock is the only live owner.
func OwnerOf(lock *os.File) (Owner, error) {
	var info unix.Stat_t
	if err := unix.Fstat(int(lock.Fd()), &info); err != nil {
		return 0, fmt.Errorf("cannot identify bcode's home: %w", err)
	}
	sum := sha256.Sum256(fmt.Append(nil, info.Dev, info.Ino))
	return ownerFrom(binary.BigEndian.Uint64(sum[:])), nil
}

// NewOwner is for a command that runs children of its own, outside the tree.
func NewOwner() Owner { return ownerFrom(rand.Uint64()) }

func ownerFrom(random uint64) Owner { return Owner(random>>(64-ownerBits) | 1<<ownerBits) }

func (o Owner) mark(serial uint64) mark { return mark(uint64(o)<<serialBits | serial) }

// Sweep ends every process that an earlier run of this home left behind.
func (o Owner) Sweep() { killAll(o.owns) }

func (o Owner) owns(p hw.Process) bool { return Owner(markOf(p.PID)>>serialBits) == o }

// Sweep ends every descendant of this process, and whatever else has its owner's mark.
func (r *Runner) Sweep() {
	self := os.Getpid()
	killAll(func(p hw.Process) bool { return p.Parent == self || r.owner.owns(p) })
	r.reapExited()
}

// find returns the live processes that owns picks, with their descendants.
func find(owns func(hw.Process) bool) []hw.Process {
	var found []hw.Process
	self := os.Getpid()
	others := map[int][]hw.Process{} // by parent
	for _, p := range hw.Processes() {
		switch {
		case p.PID == self:
		case owns(p):
			found = append(found, p)
		default:
			others[p.Parent] = append(others[p.Parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, others[found[i].PID]...)
	}
	return slices.DeleteFunc(found, func(p hw.Process) bool { return p.Zombie })
}

// killAll repeats, since a process can fork between the search and the signal.
// It ends after two empty searches, since one can fork and exit during a search.
func killAll(owns func(hw.Process) bool) {
	ctx, cancel := context.WithTimeout(context.Background(), unkillable)
	defer cancel()
	for empty := 0; empty < 2 && ctx.Err() == nil; {
		signalled := signalAll(find(owns), syscall.SIGKILL)
		if empty++; len(signalled) > 0 {
			empty = 0
			awaitGone(ctx, signalled)
		}
	}
}

// signalAll returns the processes that it was allowed to signal.
func signalAll(processes []hw.Process, sig syscall.Signal) (signalled []hw.Process) {
	for _, p := range processes {
		// The handle pins the process, so the check cannot be overtaken by a reuse of its pid.
		handle, err := os.FindProcess(p.PID)
		if err != nil {
			continue
		}
		if alive(p) && handle.Signal(sig) == nil {
			signalled = append(signalled, p)
		}
		_ = handle.Release()
	}
	return signalled
}

func alive(p hw.Process) bool {
	now, ok := hw.ReadProcess(p.PID)
	return ok && now.Started == p.Started && !now.Zombie
}

func awaitGone(ctx context.Context, processes []hw.Process) {
	pause := 100 * time.Microsecond
	for _, p := range processes {
		for alive(p) && wake.Sleep(ctx, pause) {
			pause = min(2*pause, 20*time.Millisecond)
		}
	}
}

func (r *Runner) reapOrphans() {
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	for range exits {
		r.reapExited()
	}
}

// reapExited leaves alone our own children, and those that libraries start, which
// share our session: each has a waiter that needs its exit status.
func (r *Runner) reapExited() {
	r.reaping.Lock()
	defer r.reaping.Unlock()
	candidates, known := adopted()
	if !known {
		candidates = hw.PIDs()
	}
	self := os.Getpid()
	session, _ := unix.Getsid(0)
	for _, pid := range candidates {
		if p, ok := hw.ReadProcess(pid); !ok || !p.Zombie || p.Parent != self || p.Session == session {
			continue
		}
		r.mu.Lock()
		if _, ours := r.children[pid]; !ours {
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
		}
		r.mu.Unlock()
	}
}
