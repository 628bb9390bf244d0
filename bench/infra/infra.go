// Package infra measures the built binary, beside its peers where it has any. It needs
// Linux. `bcode bench` runs it, and docs/performance.md explains the figures.
package infra

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"bcode/bench/rig"
	"bcode/supervisors/proc"
)

// Options say what is measured.
type Options struct {
	// Tools is the folder in which make installed pm2, llama-server and the models.
	Tools string
	// Only is a part, or a group of parts.
	Only string
	// Changes picks the labelled changes of infra/verdicts.
	Changes string
}

// Goal is a figure and the most that it may be.
type Goal struct {
	Name     string  `json:"name"`
	Measured float64 `json:"measured"`
	Limit    float64 `json:"limit"`
}

func (g Goal) Met() bool { return g.Measured <= g.Limit }

// measureParts prints the figures behind the goals as it goes.
func measureParts(runner *proc.Runner, bcode string, o Options) ([]Goal, error) {
	tools, labelled := o.Tools, o.Changes
	var names []string
	var goals []Goal
	for _, part := range []struct {
		name    string
		measure func() ([]Goal, error)
	}{
		{"infra/peers", func() ([]Goal, error) { return measurePeers(bcode, tools) }},
		{"infra/crowd", func() ([]Goal, error) { return inRig(bcode, measureCrowd) }},
		{"infra/team", func() ([]Goal, error) { return inRig(bcode, measureTeam) }},
		{"infra/history", func() ([]Goal, error) { return measureHistory(bcode, nil) }},
		{"infra/tui", func() ([]Goal, error) { return inRig(bcode, measureInterface) }},
		{"infra/model", func() ([]Goal, error) {
			return inRig(bcode, func(r *rig.Rig) ([]Goal, error) { return measureModel(r, tools) })
		}},
		{"infra/gate", func() ([]Goal, error) {
			return inRig(bcode, func(r *rig.Rig) ([]Goal, error) { return measureGate(r, runner) })
		}},
		{"infra/tasks", func() ([]Goal, error) { return inRig(bcode, measureTasks) }},
		{"infra/fixes", func() ([]Goal, error) { return inRig(bcode, measureFixes) }},
		{"intel/index", func() ([]Goal, error) { return inStoppedRig(bcode, measureIndex) }},
		{"intel/callers", func() ([]Goal, error) {
			return inStoppedRig(bcode, func(r *rig.Rig) ([]Goal, error) { return measureCallers(r, tools) })
		}},
		{"intel/packs", func() ([]Goal, error) { return inStoppedRig(bcode, measurePacks) }},
		{"infra/verdicts", func() ([]Goal, error) {
			return inRig(bcode, func(r *rig.Rig) ([]Goal, error) { return measureVerdicts(r, labelled) })
		}},
	} {
		if names = append(names, part.name); strings.HasPrefix(part.name+"/", o.Only+"/") {
			reached, err := part.measure()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", part.name, err)
			}
			goals = append(goals, reached...)
		}
	}
	if len(goals) == 0 {
		return nil, fmt.Errorf("there is no part %s: the parts are %s", o.Only, strings.Join(names, ", "))
	}
	return goals, nil
}

func inRig[T any](bcode string, measure func(*rig.Rig) (T, error)) (result T, err error) {
	root, err := os.MkdirTemp("", "rig")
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
