package keeper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"syscall"
	"time"

	"bcode/messages"
	"bcode/store/paths"
	"bcode/supervisors/proc"
	"bcode/supervisors/wake"
)

// Another command may hold the lock for a moment before its socket listens, or
// after it has closed.
const (
	lockPoll = 2 * time.Millisecond
	lockWait = 15 * time.Second
)

// Dial connects to the daemon. It gives a NotRunning error if there is none.
func Dial(ctx context.Context, home paths.Paths) (net.Conn, error) {
	return DialSocket(ctx, home.Socket())
}

// DialSocket is Dial for any of the daemon's sockets.
func DialSocket(ctx context.Context, socket string) (conn net.Conn, err error) {
	err = withShortPath(socket, func(path string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
		return err
	})
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED):
		return nil, messages.Errorf(messages.NotRunning, "the daemon is not running: start it with `bcode up`")
	case errors.Is(err, syscall.EAGAIN):
		return nil, messages.Errorf(messages.Busy, "cannot reach the daemon: too many clients are waiting")
	case err != nil:
		return nil, fmt.Errorf("cannot reach the daemon: %w", err)
	}
	return conn, nil
}

// DialOrStart connects to the daemon, starting a keeper if there is none. memo
// is called only then.
func DialOrStart(ctx context.Context, home paths.Paths, tied bool, memo func() (json.RawMessage, error)) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	for {
		conn, err := Dial(ctx, home)
		if messages.KindOf(err) != messages.NotRunning {
			return conn, err
		}
		if err := home.Prepare(); err != nil {
			return nil, err
		}
		lock, err := tryLock(home)
		if err != nil {
			return nil, err
		}
		if lock != nil {
			return start(ctx, &Link{home: home, lock: lock, Handoff: Handoff{Tied: tied}}, memo)
		}
		if !wake.Sleep(ctx, lockPoll) {
			return nil, fmt.Errorf("cannot reach the daemon, though something holds %s: run `bcode down`, then `bcode up`", home.TreeLock())
		}
	}
}

func start(ctx context.Context, link *Link, memo func() (json.RawMessage, error)) (conn net.Conn, err error) {
	defer link.lock.Close()
	if link.Memo, err = memo(); err != nil {
		return nil, err
	}
	if link.Socket, err = Listen(link.home.Socket()); err != nil {
		return nil, fmt.Errorf("cannot make the daemon's socket: %w", err)
	}
	defer link.Socket.Close()
	if err := link.StartKeeper(); err != nil {
		return nil, err
	}
	return Dial(ctx, link.home)
}

// Listen makes a socket that only its owner can reach.
func Listen(socket string) (file *os.File, err error) {
	_ = os.Remove(socket) // a stale one; if it stays, listening says so
	err = withShortPath(socket, func(path string) error {
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
		if err != nil {
			return err
		}
		listener.SetUnlinkOnClose(false)
		defer listener.Close()
		if err := os.Chmod(socket, 0o600); err != nil {
			return err
		}
		file, err = listener.File()
		return err
	})
	return file, err
}

// tryLock returns nil if the lock is held.
func tryLock(home paths.Paths) (*os.File, error) {
	lock, err := os.OpenFile(home.TreeLock(), os.O_RDWR|os.O_CREATE, 0o600)
	if err == nil {
		if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			return lock, nil
		}
		_ = lock.Close()
	}
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, nil
	}
	return nil, fmt.Errorf("cannot lock bcode's home: %w", err)
}

// WasUp reports whether a tree was started and not since taken down.
func WasUp(home paths.Paths) bool {
	_, err := os.Stat(home.UpMark())
	return err == nil
}

// Down is Stop, after which nothing comes back until the next `up`.
func Down(patience context.Context, home paths.Paths) (wasRunning bool, err error) {
	unmark := func() error {
		if err := os.Remove(home.UpMark()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot record that bcode is down: %w", err)
		}
		return nil
	}
	// Before, so that no waiting client restarts the tree; after, for a daemon that was just starting.
	if err := unmark(); err != nil {
		return false, err
	}
	return stop(patience, home, unmark)
}

// Stop ends the tree in order, and returns when all of it is gone. Once patience
// ends, what is left is killed. It needs no answer from the daemon.
func Stop(patience context.Context, home paths.Paths) (wasRunning bool, err error) {
	return stop(patience, home, func() error { return nil })
}

// Offline is Stop, and then runs do while no tree can start.
func Offline(patience context.Context, home paths.Paths, do func() error) (wasRunning bool, err error) {
	// A home that has never been up has no lock yet.
	if lock, err := tryLock(home); err != nil {
		return false, err
	} else if lock != nil {
		_ = lock.Close()
	}
	return stop(patience, home, do)
}

func stop(patience context.Context, home paths.Paths, whileLocked func() error) (wasRunning bool, err error) {
	lockFile, err := os.Open(home.TreeLock())
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("cannot lock bcode's home: %w", err)
	}
	defer lockFile.Close()
	owner, err := proc.OwnerOf(lockFile)
	if err != nil {
		return false, err
	}
	giveUp := time.Now().Add(daemonGrace + lockWait)
	for told := 0; time.Now().Before(giveUp); time.Sleep(lockPoll) {
		lock, err := tryLock(home)
		if err != nil {
			return wasRunning, err
		}
		if lock != nil {
			defer lock.Close()
			owner.Sweep()
			return wasRunning, whileLocked()
		}
		wasRunning = true
		if pid := keeperPID(home); pid > 0 && pid != told {
			told = pid
			_ = syscall.Kill(pid, syscall.SIGTERM)
			_ = syscall.Kill(pid, syscall.SIGCONT)
		}
		if patience.Err() != nil {
			owner.Sweep()
		}
	}
	return true, fmt.Errorf("cannot stop bcode: something still holds %s", home.TreeLock())
}

// AwaitEnd returns when the running tree has ended, or ctx has.
func AwaitEnd(ctx context.Context, home paths.Paths) error {
	lock, err := os.Open(home.TreeLock())
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() {
		defer lock.Close()
		ended <- syscall.Flock(int(lock.Fd()), syscall.LOCK_SH)
	}()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
