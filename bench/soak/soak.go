// Package soak runs the real tree in a scratch home under load and seeded faults,
// and checks its promises from outside, by what its clients were told.
package soak

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"bcode/supervisors/proc"
)

// ChildArg is the only argument of the observer.
const ChildArg = "_soak"

const diskBytes = 512 << 20

// Options are all that decides a run's faults.
type Options struct {
	Duration time.Duration
	Seed     uint64
	// SpareDaemon leaves out the kills of the daemon and the keeper, so that one daemon's heap can be judged.
	SpareDaemon bool
	// LlamaServer is the program, or empty for a scripted server.
	LlamaServer string
	// Root is set by Run.
	Root string
}

// Run starts the observer with a process table, a network and a small disk of its own,
// so that no fault can touch anything else. When ctx ends, the soak winds up early.
func Run(ctx context.Context, runner *proc.Runner, o Options, progress func(Report)) (report Report, err error) {
	self, err := os.Executable()
	if err != nil {
		return report, err
	}
	if o.Root, err = os.MkdirTemp("", "bcode-soak"); err != nil {
		return report, err
	}
	defer func() {
		if report.Logs == "" {
			err = cmp.Or(err, os.RemoveAll(o.Root))
		}
	}()
	spec, err := proc.Command([]string{
		"bwrap", "--dev-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", "--die-with-parent",
		// Linux lets a sandbox within mount its own /proc only if one is in sight that nothing covers.
		"--bind", "/proc", filepath.Join(o.Root, "proc"),
		"--size", strconv.Itoa(diskBytes), "--tmpfs", filepath.Join(o.Root, "bcode"), self, ChildArg,
	}, "/", os.Environ())
	if err != nil {
		return report, errors.New("cannot soak without Linux and bubblewrap (bwrap)")
	}
	stdin, orders, err := os.Pipe()
	if err != nil {
		return report, err
	}
	defer stdin.Close()
	defer orders.Close()
	defer context.AfterFunc(ctx, func() { _ = orders.Close() })()
	reports, stdout := io.Pipe()
	defer reports.Close()
	var complaint proc.LastLine
	spec.Stdin, spec.Stdout, spec.Stderr = stdin, stdout, &complaint
	_ = json.NewEncoder(orders).Encode(o) // an observer without its orders says so
	go func() { stdout.CloseWithError(runner.Run(context.WithoutCancel(ctx), spec)) }()
	for decoder := json.NewDecoder(reports); ; progress(report) {
		var next Report
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return report, nil
		} else if err != nil {
			return report, fmt.Errorf("cannot soak (%w): %s", err, &complaint)
		}
		report = next
	}
}

// ChildMain is the observer.
func ChildMain() error {
	// It signals every process that it can see.
	if first, _ := os.ReadFile("/proc/1/comm"); os.Getpid() != 2 || string(first) != "bwrap\n" {
		return errors.New("cannot run " + ChildArg + " by hand: use `bcode soak`")
	}
	var options Options
	if err := json.NewDecoder(os.Stdin).Decode(&options); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	o, err := newObserver(options)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(os.Stdout)
	o.run(ctx, func(report Report) { _ = encoder.Encode(report) }) // without a reader, this process is being ended
	return nil
}
