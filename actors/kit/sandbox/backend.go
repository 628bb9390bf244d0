package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"bcode/messages"
	"bcode/supervisors/proc"
)

// backend is one way to contain a job.
type backend interface {
	run(ctx context.Context, j job) (status int, err error)
}

// job is a command with all that it is to see.
type job struct {
	Command
	// mounts are in the order that they are made.
	mounts  []Mount
	network bool
	// exceed stops the job.
	exceed func(cause error)
}

// breach is a limit that a job has passed.
type breach string

func (b breach) Error() string { return string(b) }

// await starts a back end's program for j, and gives its exit status as a shell would.
func (h Host) await(ctx context.Context, spec proc.Spec, j job) (status int, err error) {
	spec.Stdout, spec.Stderr = j.Stdout, j.Stderr
	process, err := h.Runner.Start(spec)
	if err != nil {
		return 0, proc.StartFailure(err)
	}
	if j.Started != nil {
		j.Started(process.PID())
	}
	err = process.Wait(ctx)
	exit, exited := errors.AsType[*exec.ExitError](err)
	if !exited {
		return 0, err
	}
	if wait := exit.Sys().(syscall.WaitStatus); wait.Signaled() {
		return 128 + int(wait.Signal()), nil
	}
	return exit.ExitCode(), nil
}

// broke is for a sandbox that ended before its command did. said is the end of its output.
func broke(status int, said fmt.Stringer) error {
	if status > 128 {
		return messages.Fail(messages.Crash, "the sandbox was killed by signal %d", status-128)
	}
	return messages.Fail(messages.Config, "the sandbox could not start: %s", said).WithHint("see `bcode sandbox status`")
}

// overheard also keeps the end of what j prints on stderr, where a back end says why it failed.
func overheard(j job) (job, *proc.LastLine) {
	said, joined := &proc.LastLine{}, j.Stderr == j.Stdout
	j.Stderr = &tee{j.Stderr, said}
	if joined {
		j.Stdout = j.Stderr
	}
	return j, said
}

// tee is comparable, which os/exec needs to give two streams one pipe.
type tee struct{ main, copy io.Writer }

func (t *tee) Write(data []byte) (int, error) {
	_, _ = t.copy.Write(data)
	return t.main.Write(data)
}

// bare is no sandbox. Its commands still get none of the user's variables.
type bare struct{ Host }

func (b bare) run(ctx context.Context, j job) (int, error) {
	// Installed dependencies are linked into the tree for as long as the command runs.
	for _, m := range j.mounts {
		if m.borrowed && os.Symlink(m.From, m.To) == nil {
			defer os.Remove(m.To)
		}
	}
	argv := append([]string{"/bin/sh", "-c", enter + `exec "$@"`, "sh"}, j.Argv...)
	return b.await(ctx, proc.Spec{Path: argv[0], Argv: argv, Dir: j.Dir, Env: j.Env, Stdin: j.input(), Grace: j.Grace}, j)
}
