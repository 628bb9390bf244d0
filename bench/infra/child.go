package infra

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"bcode/actors/kit/sandbox"
	"bcode/messages"
	"bcode/supervisors/proc"
)

// ChildArg is the only argument of the process that measures. However it is stopped,
// it takes along the daemons and the peers that it has started.
const ChildArg = "_bench"

const goalsFile = "goals.json"

// Run writes the figures behind the goals as they come.
func Run(ctx context.Context, runner *proc.Runner, o Options, figures io.Writer) (goals []Goal, err error) {
	self, selfErr := os.Executable()
	scratch, err := os.MkdirTemp("", "bcode-bench")
	if err := cmp.Or(selfErr, err); err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, sandbox.RemoveAll(scratch)) }()
	orders, _ := json.Marshal(o) // it holds only strings
	complaint := proc.Capture{Limit: 64 << 10}
	if err := runner.Run(ctx, proc.Spec{
		Path: self, Argv: []string{self, ChildArg}, Dir: scratch, Env: messages.Env(os.Environ()).With("TMPDIR", scratch),
		Stdin: bytes.NewReader(orders), Stdout: figures, Stderr: &complaint, Grace: time.Minute,
	}); err != nil {
		return nil, cmp.Or(context.Cause(ctx), errors.New(cmp.Or(strings.TrimSpace(strings.TrimPrefix(complaint.String(), "bcode: ")), err.Error())))
	}
	reached, err := os.ReadFile(filepath.Join(scratch, goalsFile))
	err = cmp.Or(err, json.Unmarshal(reached, &goals))
	return goals, err
}

// ChildMain measures its own binary.
func ChildMain() error {
	var o Options
	self, selfErr := os.Executable()
	runner, err := proc.NewRunner(proc.NewOwner())
	if err := cmp.Or(selfErr, err, json.NewDecoder(os.Stdin).Decode(&o)); err != nil {
		return err
	}
	defer runner.Sweep()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	done := make(chan error, 1)
	go func() {
		goals, err := measureParts(runner, self, o)
		reached, encodeErr := json.Marshal(goals)
		done <- cmp.Or(err, encodeErr, os.WriteFile(goalsFile, reached, 0o600))
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
