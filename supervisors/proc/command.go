package proc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"bcode/messages"
	"bcode/store/secrets"
)

// maxOutput caps what Output keeps.
const maxOutput = 256 << 20

// Command makes a Spec for argv, finding the program on env's PATH, or from dir
// if it is a relative path. The keys that bcode keeps are left out of env. If it cannot, the error is a *messages.Failure.
func Command(argv []string, dir string, env messages.Env) (Spec, error) {
	name := ExpandHome(argv[0], env)
	var candidates []string
	switch {
	case filepath.IsAbs(name):
		candidates = []string{name}
	case strings.Contains(name, "/"):
		candidates = []string{filepath.Join(dir, name)}
	default:
		for _, folder := range filepath.SplitList(env.Get("PATH")) {
			// A relative entry would let a repository supply the program.
			if filepath.IsAbs(folder) {
				candidates = append(candidates, filepath.Join(folder, name))
			}
		}
	}
	failure := messages.Fail(messages.MissingDependency, "cannot find the program %q", name)
	for _, candidate := range candidates {
		path, err := exec.LookPath(candidate)
		if err == nil {
			return Spec{Path: path, Argv: append([]string{path}, argv[1:]...), Dir: dir, Env: secrets.Withheld(env)}, nil
		}
		if _, statErr := os.Stat(candidate); statErr == nil {
			failure = messages.Fail(messages.MissingDependency, "cannot run %s: it is not executable", candidate)
		}
	}
	return Spec{}, failure.WithHint("install it or mend PATH, then run `bcode up`")
}

// ExpandHome replaces a leading ~ as a shell would.
func ExpandHome(path string, env messages.Env) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return env.Get("HOME") + path[1:]
	}
	return path
}

// StartFailure classifies an error from Start.
func StartFailure(err error) *messages.Failure {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOEXEC) {
		return messages.Fail(messages.MissingDependency, "cannot start: %v", err).
			WithHint("check the program and the interpreter on its #! line, then run `bcode up`")
	}
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.E2BIG) {
		return messages.Fail(messages.Config, "cannot start: %v", err).WithHint("check its command and env, then run `bcode up`")
	}
	// The machine is short of memory, processes or descriptors, which is not the child's fault.
	return messages.Hiccup("cannot start: %v", err)
}

// killed reports whether something else ended a child, such as the kernel short of memory.
func killed(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
}

// Output is OutputOnce for a command that is safe to repeat. One that is killed has given no answer, and runs again.
func (r *Runner) Output(ctx context.Context, spec Spec) (string, error) {
	const mostTries = 5
	for try := 1; ; try++ {
		if out, err := r.OutputOnce(ctx, spec); !killed(err) || try == mostTries {
			return out, err
		}
		if input, ok := spec.Stdin.(io.Seeker); ok {
			_, _ = input.Seek(0, io.SeekStart) // it is text in memory
		}
	}
}

// OutputOnce runs a short command and returns what it printed. An error ends with its last line.
func (r *Runner) OutputOnce(ctx context.Context, spec Spec) (string, error) {
	stdout, stderr := Capture{Limit: maxOutput}, LastLine{}
	spec.Stdout, spec.Stderr = &stdout, &stderr
	err := r.Run(ctx, spec)
	if err == nil && stdout.Overflowed {
		err = errors.New("it printed too much")
	}
	if err != nil {
		err = fmt.Errorf("%w: %s", err, cmp.Or(stderr.String(), messages.Brief(stdout.String(), 200), "no output"))
	}
	return stdout.String(), err
}

// Capture keeps the first Limit bytes written to it.
type Capture struct {
	Limit      int
	Overflowed bool
	kept       strings.Builder
}

func (c *Capture) Write(data []byte) (int, error) {
	room := c.Limit - c.kept.Len()
	c.Overflowed = c.Overflowed || len(data) > room
	c.kept.Write(data[:min(len(data), room)])
	return len(data), nil
}

func (c *Capture) String() string { return c.kept.String() }

// LastLine keeps the end of what is written to it.
type LastLine struct {
	// Keep is how many bytes, if more than a line's worth.
	Keep int
	end  []byte
}

// All returns all that is kept.
func (l *LastLine) All() string { return string(l.end) }

func (l *LastLine) Write(data []byte) (int, error) {
	keep := max(l.Keep, 400)
	l.end = append(l.end, data[max(0, len(data)-keep):]...)
	l.end = l.end[:copy(l.end, l.end[max(0, len(l.end)-keep):])]
	return len(data), nil
}

// String returns the last line that is not blank.
func (l *LastLine) String() string {
	text := bytes.TrimSpace(l.end)
	return string(text[bytes.LastIndexByte(text, '\n')+1:])
}

// Detach starts a child that is nobody's to contain: the keeper. A tied one is
// told to stop when this process dies.
func Detach(spec Spec, tied bool) error {
	// Descriptors that our own parent left open would be held for weeks.
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	cmd := &exec.Cmd{
		Path: spec.Path, Args: spec.Argv, Dir: spec.Dir, Env: spec.Env, ExtraFiles: spec.Files,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if tied {
		deathSignal(cmd.SysProcAttr)
	}
	forking.Lock()
	defer forking.Unlock()
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return nil
}
