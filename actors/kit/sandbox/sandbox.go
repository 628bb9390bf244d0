// Package sandbox runs a repository's commands where they can reach nothing but
// their own tree and the user's toolchains.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"bcode/messages"
	"bcode/store"
	"bcode/store/config"
	"bcode/store/paths"
	"bcode/supervisors/proc"
	"bcode/supervisors/wake"
)

const (
	// MaxOutput is the most that one command may print.
	MaxOutput = 64 << 20
	// NotFound is the status of a command whose program is missing.
	NotFound = 127
	// Killed is the status of a command that something else ended with KILL.
	Killed = 128 + int(syscall.SIGKILL)

	probeTimeout = time.Minute
	lookEvery    = 100 * time.Millisecond
)

// Host is the machine, as the user who asked for a sandbox has it.
type Host struct {
	Runner   *proc.Runner
	Env      messages.Env
	Home     paths.Paths
	Settings config.Sandbox
	// Unsafe is the user's leave to run with no sandbox, if the settings say so too.
	Unsafe bool
}

// Command is one program to run in a Room.
type Command struct {
	Argv []string
	// Dir starts at the top of the tree.
	Dir   string
	Env   messages.Env
	Stdin string
	// Stream, if set, is read in place of Stdin, for a command that is talked to. Containers cannot take one.
	Stream *os.File
	// Stderr joins Stdout if it is nil.
	Stdout, Stderr io.Writer
	// Timeout of zero leaves the deadline to the context.
	Timeout time.Duration
	// Grace is the time from TERM to KILL.
	Grace   time.Duration
	Started func(pid int)
}

func (c Command) input() io.Reader {
	if c.Stream != nil {
		return c.Stream
	}
	return strings.NewReader(c.Stdin)
}

// Exit is how a command ended.
type Exit struct {
	Status int
	// Limit, if set, says which one the command was stopped for.
	Limit string
}

func (e Exit) OK() bool { return e == Exit{} }

func (e Exit) String() string { return cmp.Or(e.Limit, fmt.Sprint("exit status ", e.Status)) }

// Runner runs commands. An error is the sandbox's own failure or ctx's end, never the command's.
type Runner interface {
	Run(ctx context.Context, room Room, command Command) (Exit, error)
}

// Sandbox is safe for use by several goroutines. Nothing of it lives between commands.
type Sandbox struct {
	Host
	// Kind is never auto.
	Kind    string
	backend backend
	// overlays is true if the back end can put a writable layer over a folder.
	overlays bool
	tools    []Mount
	env      messages.Env
}

// Kind resolves auto.
func (h Host) Kind() string {
	switch {
	case h.Settings.Kind != config.AutoSandbox:
		return h.Settings.Kind
	case runtime.GOOS == "linux":
		return config.Bubblewrap
	case !h.has(config.Docker) && h.has(config.Podman):
		return config.Podman
	}
	return config.Docker
}

func (h Host) has(program string) bool {
	_, err := proc.Command([]string{program}, "/", h.Env)
	return err == nil
}

// threadLimit is for the kernel, which counts threads as processes.
func (h Host) threadLimit() int { return 4 * max(int(h.Settings.Processes), 1024) }

// TempDir makes a folder in the cache, which its caller removes.
func (h Host) TempDir(purpose string) (string, error) {
	parent := filepath.Join(h.Home.Cache(), "tmp")
	made := os.MkdirAll(parent, 0o700)
	dir, err := os.MkdirTemp(parent, purpose)
	if err = cmp.Or(made, err); err != nil {
		return "", messages.Hiccup("cannot write to bcode's cache: %v", err)
	}
	return dir, nil
}

// Open tries the sandbox out. Its error is a *messages.Failure that says what to do.
func Open(ctx context.Context, host Host) (_ *Sandbox, err error) {
	s := &Sandbox{Host: host, Kind: host.Kind()}
	ctx, cancel := wake.WithTimeout(ctx, probeTimeout, errors.New("it gave no answer within a minute"))
	defer cancel()
	switch s.Kind {
	case config.NoSandbox:
		s.backend = bare{host}
		if !host.Unsafe {
			err = messages.Fail(messages.Config, "sandbox.kind is none, so the repository's commands would run with all your rights").
				WithHint("add --unsafe-no-sandbox to allow that, or choose another kind in %s", host.Home.Config)
		}
	case config.Bubblewrap:
		s.backend, s.overlays, err = openBubblewrap(ctx, host)
	default:
		s.backend, err = openContainers(ctx, host)
	}
	if err != nil {
		return nil, err
	}
	s.tools, s.env = s.lend()
	return s, nil
}

// Check runs a command that does nothing.
func (s *Sandbox) Check(ctx context.Context) error {
	dir, err := s.TempDir("check")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var said proc.LastLine
	exit, err := s.Run(ctx, Room{Dir: dir}, Command{Argv: []string{"/bin/sh", "-c", ":"}, Stdout: &said, Timeout: probeTimeout})
	if err == nil && !exit.OK() {
		err = messages.Fail(messages.Config, "the sandbox cannot run a shell: %s: %s", exit, &said)
	}
	return err
}

// Run returns when the command and all that it started are gone.
func (s *Sandbox) Run(ctx context.Context, room Room, command Command) (Exit, error) {
	// An agent that is started only to be stopped has still been paid for.
	if err := room.checkSpace(); err != nil {
		return Exit{}, err
	}
	limited, exceed := context.WithCancelCause(ctx)
	defer exceed(nil)
	if command.Timeout > 0 {
		var cancel func()
		limited, cancel = wake.WithTimeout(limited, command.Timeout, breach("it ran for over "+command.Timeout.String()))
		defer cancel()
	}
	j, err := s.furnish(ctx, room, command)
	if err != nil {
		return Exit{}, err
	}
	j.exceed = exceed
	j.Stdout = &capped{Writer: cmp.Or(j.Stdout, io.Discard), exceed: exceed}
	if j.Stderr == nil {
		j.Stderr = j.Stdout
	} else {
		j.Stderr = &capped{Writer: j.Stderr, exceed: exceed}
	}
	go func() {
		for wake.Sleep(limited, lookEvery) {
			if err := room.checkSpace(); err != nil {
				exceed(err)
			}
		}
	}()

	status, err := s.backend.run(limited, j)
	if limited.Err() != nil {
		err = context.Cause(limited)
	}
	if limit, ok := errors.AsType[breach](err); ok {
		return Exit{Killed, string(limit)}, nil
	}
	return Exit{Status: status}, err
}

// checkSpace has a margin, so that a command stops before the disk is too full for bcode's store.
func (r Room) checkSpace() error {
	if messages.KindOf(store.CheckSpace(r.Dir, store.Reserve)) == messages.DiskFull {
		return messages.Fail(messages.Transient, "the disk of %s is full", r.Dir).WithHint("free some disk space")
	}
	return nil
}

type capped struct {
	io.Writer
	written int
	exceed  func(error)
}

func (c *capped) Write(data []byte) (int, error) {
	if c.written += len(data); c.written > MaxOutput {
		c.exceed(breach("it printed over 64 MiB"))
		return len(data), nil
	}
	return c.Writer.Write(data)
}
