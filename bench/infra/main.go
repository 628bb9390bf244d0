// Command infra measures bcode beside pm2, supervisord and runit, in one run.
// It needs Linux. `make bench` runs it, and docs/performance.md explains the figures.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bcode/bench/rig"
)

func main() {
	bcode := flag.String("bcode", "bin/bcode", "the binary to measure")
	tools := flag.String("tools", ".tools", "the folder in which make installed pm2, llama-server and the models")
	only := flag.String("only", "", "one part; docs/performance.md names them")
	labelled := flag.String("changes", "*/*", "which of the labelled changes the part verdicts takes")
	flag.Parse()
	if err := run(*bcode, *tools, *only, *labelled); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(bcode, tools, only, labelled string) error {
	bcode, bcodeErr := filepath.Abs(bcode)
	tools, toolsErr := filepath.Abs(tools)
	if err := cmp.Or(bcodeErr, toolsErr); err != nil {
		return err
	}
	var goals []goal
	for _, part := range []struct {
		name    string
		measure func() ([]goal, error)
	}{
		{"peers", func() ([]goal, error) { return measurePeers(bcode, tools) }},
		{"team", func() ([]goal, error) { return inRig(bcode, measureTeam) }},
		{"history", func() ([]goal, error) { return measureHistory(bcode, nil) }},
		{"tui", func() ([]goal, error) { return inRig(bcode, measureInterface) }},
		{"model", func() ([]goal, error) {
			return inRig(bcode, func(r *rig.Rig) ([]goal, error) { return measureModel(r, tools) })
		}},
		{"gate", func() ([]goal, error) { return inRig(bcode, measureGate) }},
		{"tasks", func() ([]goal, error) { return inRig(bcode, measureTasks) }},
		{"fixes", func() ([]goal, error) { return inRig(bcode, measureFixes) }},
		{"intel/index", func() ([]goal, error) { return inStoppedRig(bcode, measureIndex) }},
		{"intel/callers", func() ([]goal, error) {
			return inStoppedRig(bcode, func(r *rig.Rig) ([]goal, error) { return measureCallers(r, tools) })
		}},
		{"intel/packs", func() ([]goal, error) { return inStoppedRig(bcode, measurePacks) }},
		{"verdicts", func() ([]goal, error) {
			return inRig(bcode, func(r *rig.Rig) ([]goal, error) { return measureVerdicts(r, labelled) })
		}},
	} {
		if only == "" || strings.HasPrefix(part.name+"/", only+"/") {
			reached, err := part.measure()
			if err != nil {
				return fmt.Errorf("%s: %w", part.name, err)
			}
			goals = append(goals, reached...)
		}
	}
	if len(goals) == 0 {
		return fmt.Errorf("there is no part %q", only)
	}
	return report(goals)
}

func inRig[T any](bcode string, measure func(*rig.Rig) (T, error)) (result T, err error) {
	root, err := os.MkdirTemp("", "bcode-bench")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(root)
	r, err := rig.New(bcode, root)
	if err != nil {
		return result, err
	}
	return measure(r)
}

// goal is a figure and the most that it may be.
type goal struct {
	name            string
	measured, limit float64
}

func report(goals []goal) error {
	var missed []string
	fmt.Print("\n| Goal | Measured | At most | |\n|---|--:|--:|---|\n")
	for _, g := range goals {
		verdict := "met"
		if g.measured > g.limit {
			verdict, missed = "MISSED", append(missed, g.name)
		}
		fmt.Printf("| %s | %.3g | %g | %s |\n", g.name, g.measured, g.limit, verdict)
	}
	if len(missed) > 0 {
		return fmt.Errorf("missed: %s", strings.Join(missed, "; "))
	}
	return nil
}

// timings returns the sorted times of n tries, in milliseconds. Each try calls
// begin when its timed part starts.
func timings(n int, try func(begin func()) error) ([]float64, error) {
	times := make([]float64, n)
	for i := range times {
		var began time.Time
		if err := try(func() { began = time.Now() }); err != nil {
			return nil, err
		}
		times[i] = float64(time.Since(began)) / float64(time.Millisecond)
	}
	slices.Sort(times)
	return times, nil
}

func median(n int, try func(begin func()) error) (float64, error) {
	times, err := timings(n, try)
	if err != nil {
		return 0, err
	}
	return times[n/2], nil
}
