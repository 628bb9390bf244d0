package keeper

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"syscall"

	"bcode/store/paths"
	"bcode/supervisors/proc"
)

// The descriptors that a keeper and a daemon inherit. Only a daemon has the last.
const (
	lockFD = 3 + iota
	socketFD
	handoffFD
	memoFD
)

// Link is what passes from a command to a keeper, and from a keeper to its daemon.
type Link struct {
	Handoff
	Owner proc.Owner
	// Socket is the listening socket.
	Socket *os.File

	home     paths.Paths
	lock     *os.File
	lifeline *os.File
	// program, if set, is started in place of this one.
	program string
}

// Inherit reads the link that this process was started with.
func Inherit(home paths.Paths) (*Link, error) {
	proc.Rename("bcode")
	_, _ = origin() // while the file is still in place
	link := &Link{home: home, lock: inherit(lockFD), Socket: inherit(socketFD), lifeline: inherit(handoffFD)}
	if !link.HomeExists() {
		return nil, fmt.Errorf("cannot run %s by hand: use `bcode up`", os.Args[1])
	}
	if err := json.NewDecoder(link.lifeline).Decode(&link.Handoff); err != nil {
		return nil, fmt.Errorf("cannot read the handoff: %w", err)
	}
	var err error
	link.Owner, err = proc.OwnerOf(link.lock)
	return link, err
}

func inherit(fd int) *os.File {
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), "inherited")
}

// HomeExists is false once the home has been deleted, when nothing can reach the tree.
func (l *Link) HomeExists() bool {
	held, err := l.lock.Stat()
	named, _ := os.Stat(l.home.TreeLock())
	return err == nil && named != nil && os.SameFile(held, named)
}

// pass starts this program in a role and sends it the handoff. The pipe that
// it returns reaches end of file for the child when this process dies.
func (l *Link) pass(role string, start func(proc.Spec) error) (*os.File, error) {
	self, err := proc.Self()
	if err != nil {
		return nil, err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	name, _ := os.Executable() // only for process lists
	err = start(proc.Spec{Path: cmp.Or(l.program, self), Argv: []string{cmp.Or(l.program, name), role}, Dir: "/", Env: os.Environ(), Files: []*os.File{l.lock, l.Socket, reader}})
	_ = reader.Close()
	if err != nil {
		_ = writer.Close()
		return nil, fmt.Errorf("cannot start bcode: %w", err)
	}
	_ = json.NewEncoder(writer).Encode(l.Handoff) // a child that died at once is seen by its waiter
	return writer, nil
}

// StartKeeper hands the link to a new keeper. A daemon that has lost its keeper
// calls it last, since the new one ends whatever is left of the old run.
func (l *Link) StartKeeper() error {
	pipe, err := l.pass(KeeperArg, func(spec proc.Spec) error { return proc.Detach(spec, l.Tied) })
	if err != nil {
		return err
	}
	return pipe.Close()
}

// Attach is for the daemon. It returns the pipe on which each JSON value replaces
// the keeper's memo, and calls lost if the keeper dies.
func (l *Link) Attach(lost func()) io.Writer {
	go func() {
		_, _ = io.Copy(io.Discard, l.lifeline)
		lost()
	}()
	return inherit(memoFD)
}
