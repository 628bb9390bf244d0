// Package proc starts, contains and stops every child process.
//
// Each child leads a session of its own and carries a mark that its descendants
// inherit. When the child ends, so does everything with its mark or in its session.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"bcode/hw"
	"bcode/messages"
)

// pipeDelay bounds the wait for output that a process outside our reach holds open.
const pipeDelay = time.Second

// forking is held while this process bears a child's mark, which any other child would inherit too.
var forking sync.Mutex

// Spec describes a child.
type Spec struct {
	// Path is the program. Argv[0] is only its name.
	Path string
	Argv []string
	Dir  string
	Env  messages.Env
	// A nil stream is the null device. Writers get one goroutine each, or share one if equal.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Files become descriptors 3 and up.
	Files []*os.File
	// Grace is the time from TERM to KILL.
	Grace time.Duration
	// Wrapper marks a sandbox that takes everything in it along when it dies, so
	// TERM goes to what it holds instead.
	Wrapper bool
	// Daemon marks the keeper's child, which is not killed when the keeper dies.
	Daemon bool
}

// Runner starts children. A process has at most one.
type Runner struct {
	owner  Owner
	spawns chan func()

	mu       sync.Mutex // guards the two below, and is held across each spawn
	children map[int]mark
	serial   uint64

	// reaping keeps the list of orphans still while it is read.
	reaping sync.Mutex
}

// NewRunner makes this process the parent of its children's orphans, and reaps them.
func NewRunner(owner Owner) (*Runner, error) {
	if err := adoptOrphans(); err != nil {
		return nil, fmt.Errorf("cannot adopt orphaned processes: %w", err)
	}
	r := &Runner{owner: owner, spawns: make(chan func()), children: map[int]mark{}}
	go serveSpawns(r.spawns)
	go r.reapOrphans()
	return r, nil
}

// ExpectMany makes room for the descriptors of a thousand children in one step.
// Linux otherwise doubles the table as it fills, and each doubling stalls a start for over 10 ms.
func ExpectMany() {
	if fd, err := unix.FcntlInt(uintptr(unix.Stdin), unix.F_DUPFD_CLOEXEC, 4095); err == nil {
		_ = unix.Close(fd)
	}
}

// Process is a running child. Wait must be called.
type Process struct {
	runner *Runner
	cmd    *exec.Cmd
	spec   Spec
	mark   mark
	exited chan struct{}
	reap   func() error
}

// Start returns once the program is running.
func (r *Runner) Start(spec Spec) (*Process, error) {
	cmd := &exec.Cmd{
		Path: spec.Path, Args: spec.Argv, Dir: spec.Dir, Env: spec.Env.Without(),
		Stdin: spec.Stdin, Stdout: frugal(spec.Stdout), Stderr: frugal(spec.Stderr),
		ExtraFiles: spec.Files, WaitDelay: pipeDelay,
	}
	p := &Process{runner: r, cmd: cmd, spec: spec, exited: make(chan struct{}), reap: sync.OnceValue(cmd.Wait)}
	started := make(chan error, 1)
	r.spawns <- func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		forking.Lock()
		defer forking.Unlock()
		p.mark = r.nextMarkLocked(spec)
		err := p.spawn()
		if err == nil {
			r.children[p.PID()] = p.mark
		}
		started <- err
	}
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// nextMarkLocked keeps serial 0 for the daemon, which has a runner of its own.
func (r *Runner) nextMarkLocked(spec Spec) mark {
	if spec.Daemon {
		return r.owner.mark(0)
	}
	r.serial = r.serial%(1<<serialBits-1) + 1
	return r.owner.mark(r.serial)
}

// Run is Start and then Wait.
func (r *Runner) Run(ctx context.Context, spec Spec) error {
	p, err := r.Start(spec)
	if err != nil {
		return err
	}
	return p.Wait(ctx)
}

func (p *Process) PID() int { return p.cmd.Process.Pid }

// Wait returns when the child and all its descendants are gone. If ctx ends
// first, it stops them and returns the cause; else it returns what exec.Cmd would.
func (p *Process) Wait(ctx context.Context) error {
	var stopped error
	select {
	case <-p.exited:
	case <-ctx.Done():
		stopped = context.Cause(ctx)
		p.terminate()
	}
	if p.mayHaveSurvivors() {
		killAll(p.owns)
	}
	err := p.reap()

	p.runner.mu.Lock()
	if p.runner.children[p.PID()] == p.mark {
		delete(p.runner.children, p.PID())
	}
	p.runner.mu.Unlock()

	if stopped != nil {
		return stopped
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return err
}

// terminate gives the child, and then what it left, one grace period between them.
func (p *Process) terminate() {
	grace, cancel := context.WithTimeout(context.Background(), p.spec.Grace)
	defer cancel()
	if p.spec.Wrapper {
		signalAll(find(func(other hw.Process) bool { return other.Parent == p.PID() }), syscall.SIGTERM)
	} else {
		_ = syscall.Kill(-p.PID(), syscall.SIGTERM)
		_ = syscall.Kill(-p.PID(), syscall.SIGCONT)
	}
	select {
	case <-p.exited:
	case <-grace.Done():
		killAll(p.owns)
		<-p.exited
		return
	}
	if !p.mayHaveSurvivors() {
		return
	}
	survivors := find(p.owns)
	for _, survivor := range survivors {
		// The child's group has had its TERM, and a second often means "hurry".
		if group, _ := syscall.Getpgid(survivor.PID); group != p.PID() {
			signalAll([]hw.Process{survivor}, syscall.SIGTERM)
		}
	}
	awaitGone(grace, survivors)
}

func (p *Process) owns(other hw.Process) bool {
	return other.Session == p.PID() || markOf(other.PID) == p.mark
}

// mayHaveSurvivors spares most exits a walk of the process table: what outlives
// a child is adopted by this process, or descends from something that is.
func (p *Process) mayHaveSurvivors() bool {
	orphans, known := p.orphans()
	if p.spec.Wrapper && len(orphans) > 0 {
		// That is the first process of its namespace, which ends only after all the others.
		ctx, cancel := context.WithTimeout(context.Background(), unkillable)
		defer cancel()
		awaitGone(ctx, signalAll(orphans, syscall.SIGKILL))
		ended := orphans
		orphans, known = p.orphans()
		orphans = slices.DeleteFunc(orphans, func(orphan hw.Process) bool {
			return orphan.Zombie && slices.ContainsFunc(ended, func(e hw.Process) bool { return e.PID == orphan.PID })
		})
	}
	return !known || len(orphans) > 0
}

func (p *Process) orphans() (owned []hw.Process, known bool) {
	p.runner.reaping.Lock()
	defer p.runner.reaping.Unlock()
	pids, known := adopted()
	for _, pid := range pids {
		if orphan, _ := hw.ReadProcess(pid); p.owns(orphan) {
			owned = append(owned, orphan)
		}
	}
	return owned, known
}

// Groups lists the pids that belong to each running child, by the child's pid.
func (r *Runner) Groups() map[int][]int {
	r.mu.Lock()
	leaders := make(map[mark]int, len(r.children))
	for pid, m := range r.children {
		leaders[m] = pid
	}
	r.mu.Unlock()

	groups := make(map[int][]int, len(leaders))
	if len(leaders) > 0 {
		for _, pid := range hw.PIDs() {
			if leader, ok := leaders[markOf(pid)]; ok {
				groups[leader] = append(groups[leader], pid)
			}
		}
	}
	return groups
}
