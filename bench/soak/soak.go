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
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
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
func Run(ctx context.Context, o Options, progress func(Report)) (report Report, err error) {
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
	cmd := exec.Command("bwrap", "--dev-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", "--die-with-parent",
		// Linux lets a sandbox within mount its own /proc only if one is in sight that nothing covers.
		"--bind", "/proc", filepath.Join(o.Root, "proc"),
		"--size", strconv.Itoa(diskBytes), "--tmpfs", filepath.Join(o.Root, "bcode"), self, ChildArg)
	var complaint strings.Builder
	cmd.Stderr, cmd.SysProcAttr = &complaint, &syscall.SysProcAttr{Setsid: true}
	orders, inErr := cmd.StdinPipe()
	reports, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		return report, fmt.Errorf("cannot soak without Linux and bubblewrap: %w", err)
	}
	_ = json.NewEncoder(orders).Encode(o) // an observer that has died is seen below
	defer context.AfterFunc(ctx, func() { _ = orders.Close() })()
	for decoder := json.NewDecoder(reports); ; progress(report) {
		var next Report
		if decoder.Decode(&next) != nil {
			break
		}
		report = next
	}
	if err := cmd.Wait(); err != nil {
		return report, fmt.Errorf("cannot soak (%w): %s", err, strings.TrimSpace(complaint.String()))
	}
	return report, nil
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
