package infra

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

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
func timeCheckout(r *rig.Rig) (float64, error) {
	return median(5, func(begin func()) error {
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
	fmt.Printf("\nA command takes %.1f ms bare and %.1f ms in the sandbox.\n\n| Files | Checkout, ms | Commands | The gate adds at first, ms | Later, ms |\n|--:|--:|--:|--:|--:|\n", bare, sandboxed)
	goals = append(goals, Goal{"The sandbox adds to a command, ms", sandboxed - bare, 15})

	for _, count := range []int{10, 10_000} {
		r.Git(r.Repo, "reset", "--hard")
		err := fill(r, count)
		checkout, checkoutErr := timeCheckout(r)
		err = cmp.Or(err, checkoutErr, r.Edit(r.Repo, rig.Files{"README.md": "scratch, mended\n", "test.sh": test + "grep -q mended README.md\n"}))
		var report messages.Report
		var added [2]float64
		for i := range added {
			took, verifyErr := median(5, func(begin func()) (err error) {
				if cache := paths.Under(r.Home).Cache(); i == 0 {
					// It is set aside, since ext4 makes files slowly just after many are deleted, which the checkouts above were spared.
					err = cmp.Or(os.MkdirAll(cache, 0o700), os.Rename(cache, filepath.Join(r.Root, messages.NewID("cache"))))
				}
				begin()
				if err == nil {
					report, err = rig.JSON[messages.Report](r.Run("verify", "--json", "--full", "--base", "HEAD"))
				}
				return err
			})
			added[i], err = took-float64(report.Commands)*bare, cmp.Or(err, verifyErr)
		}
		if err != nil || report.Verification != messages.TaskVerified {
			return nil, cmp.Or(err, fmt.Errorf("the change is not verified: %s", report.Summary))
		}
		fmt.Printf("| %d | %.0f | %d | %.0f | %.0f |\n", count, checkout, report.Commands, added[0], added[1])
		goals = append(goals, Goal{fmt.Sprintf("The gate adds beyond two checkouts of %d files, ms", count), max(added[0], added[1]) - 2*checkout, 200})
	}
	return goals, nil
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
