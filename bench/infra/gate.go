package infra

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"bcode/actors/kit/sandbox"
	"bcode/bench/rig"
	"bcode/messages"
	"bcode/store/config"
	"bcode/store/paths"
	"bcode/supervisors/proc"
)

// fill commits source files in r's repository until it has about so many.
func fill(r *rig.Rig, count int) error {
	files := rig.Files{}
	for i := range count {
		files[fmt.Sprintf("pkg%d/file%d.go", i%100, i)] = fmt.Sprintf("package pkg%d\n\n// Value%d is one of many.\nfunc Value%[2]d() int { return %[2]d }\n", i%100, i)
	}
	_, err := r.Commit(r.Repo, files)
	return err
}

// timeCheckout gives the median of `git worktree add`, in milliseconds.
func timeCheckout(r *rig.Rig, tries int) (float64, error) {
	return median(tries, func(begin func()) error {
		dir, err := os.MkdirTemp(r.Root, "worktree")
		begin()
		return cmp.Or(err, r.Git(r.Repo, "worktree", "add", "--detach", dir).Err())
	})
}

// measureGate takes what the sandbox and the gate add to the commands that they run.
func measureGate(r *rig.Rig, runner *proc.Runner) (goals []Goal, err error) {
	const test = "grep -q scratch README.md\n"
	_, err = r.Commit(r.Repo, rig.Files{".bcode/verification.yaml": "stages: [{name: test, run: [sh, test.sh]}]", "test.sh": test})
	if err := cmp.Or(err, r.Lend("bwrap")); err != nil {
		return nil, err
	}
	bare, sandboxed, err := timeSandbox(r, runner)
	if err != nil {
		return nil, err
	}
	fmt.Printf("\nA command takes %.1f ms bare and %.1f ms in the sandbox.\n\n| Files | Checkout, ms | The gate adds at first, ms | Later, ms |\n|--:|--:|--:|--:|\n", bare, sandboxed)
	goals = append(goals, Goal{"The sandbox adds to a command, ms", sandboxed - bare, 15})

	for _, count := range []int{10, 10_000} {
		r.Git(r.Repo, "reset", "--hard")
		if err := cmp.Or(fill(r, count), r.Edit(r.Repo, rig.Files{"README.md": "scratch, mended\n", "test.sh": test + "grep -q mended README.md\n"})); err != nil {
			return nil, err
		}
		// A checkout's time drifts by a factor of two with the state of the disk, so each round has its own.
		const rounds = 7
		var checkouts, firsts, laters, beyond []float64
		for range rounds {
			checkout, checkoutErr := timeCheckout(r, 1)
			// Deleting it would slow the next checkout down.
			cache := paths.Under(r.Home).Cache()
			err := cmp.Or(checkoutErr, os.MkdirAll(cache, 0o700), os.Rename(cache, filepath.Join(r.Root, messages.NewID("cache"))))
			first, firstErr := timeVerify(r, bare)
			later, laterErr := timeVerify(r, bare)
			if err := cmp.Or(err, firstErr, laterErr); err != nil {
				return nil, err
			}
			checkouts, firsts, laters, beyond = append(checkouts, checkout), append(firsts, first), append(laters, later), append(beyond, max(first, later)-2*checkout)
		}
		middle := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[rounds/2] }
		fmt.Printf("| %d | %.0f | %.0f | %.0f |\n", count, middle(checkouts), middle(firsts), middle(laters))
		goals = append(goals, Goal{fmt.Sprintf("The gate adds beyond two checkouts of %d files, ms", count), middle(beyond), 200})
	}
	return goals, nil
}

// timeVerify gives the milliseconds that the gate adds to its commands, each of which takes bare.
func timeVerify(r *rig.Rig, bare float64) (float64, error) {
	var report messages.Report
	took, err := median(1, func(begin func()) (err error) {
		begin()
		report, err = rig.JSON[messages.Report](r.Run("verify", "--json", "--full", "--base", "HEAD"))
		return err
	})
	if err == nil && report.Verification != messages.TaskVerified {
		err = fmt.Errorf("the change is not verified: %s", report.Summary)
	}
	return took - float64(report.Commands)*bare, err
}

// timeSandbox runs the test script with all that a stage gets: this machine's toolchains, git and a layered cache.
func timeSandbox(r *rig.Rig, runner *proc.Runner) (bare, sandboxed float64, err error) {
	ctx, env := context.Background(), messages.Env(os.Environ())
	settings, err := config.Parse("", "")
	if err != nil {
		return 0, 0, err
	}
	box, boxErr := sandbox.Open(ctx, sandbox.Host{Runner: runner, Env: env, Home: paths.Under(r.Home), Settings: settings.Sandbox})
	tree, lasting := filepath.Join(r.Root, "tree"), filepath.Join(r.Root, "cache")
	view, viewErr := sandbox.GitView(filepath.Join(r.Root, "view"), tree, r.Repo, "", false)
	spec, err := proc.Command([]string{"sh", "test.sh"}, tree, env)
	if err := cmp.Or(boxErr, viewErr, err, r.Git(r.Repo, "worktree", "add", "--detach", tree).Err(), os.MkdirAll(lasting+"/files/go", 0o700)); err != nil {
		return 0, 0, err
	}
	room := sandbox.Room{Dir: tree, Checkout: r.Repo, Mounts: view, Cache: sandbox.Cache{Dir: filepath.Join(r.Root, "layer"), Over: lasting}}
	bare, bareErr := median(calls, func(begin func()) error { begin(); return runner.Run(ctx, spec) })
	sandboxed, err = median(calls, func(begin func()) error {
		begin()
		exit, err := box.Run(ctx, room, sandbox.Command{Argv: spec.Argv})
		if err == nil && !exit.OK() {
			err = fmt.Errorf("the sandboxed command failed: %s", exit)
		}
		return err
	})
	return bare, sandboxed, cmp.Or(bareErr, err)
}
