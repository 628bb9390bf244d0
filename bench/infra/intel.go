package infra

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bcode/bench/rig"
	"bcode/messages"
)

// inStoppedRig also stops the daemon that measure started.
func inStoppedRig(bcode string, measure func(*rig.Rig) ([]Goal, error)) ([]Goal, error) {
	return inRig(bcode, func(r *rig.Rig) ([]Goal, error) {
		defer r.Run("down")
		return measure(r)
	})
}

func goEnv(name string) string {
	return strings.TrimSpace(rig.Run(exec.Command("go", "env", name)).Stdout)
}

// copyAsRepo makes a repository of a copy of a folder.
func copyAsRepo(r *rig.Rig, from, name string) (err error) {
	r.Repo = filepath.Join(r.Root, name)
	// Left to itself, git would pack the objects while the clock runs.
	if err = cmp.Or(os.CopyFS(r.Repo, os.DirFS(from)), r.Git(r.Repo, "init", "-q").Err(), r.Git(r.Repo, "config", "gc.auto", "0").Err()); err == nil {
		_, err = r.Commit(r.Repo, nil)
	}
	return err
}

func timeCommand(r *rig.Rig, tries int, args ...string) (float64, error) {
	return median(tries, func(begin func()) error {
		begin()
		return r.Run(args...).Err()
	})
}

// measureIndex works on Go's own source tree.
func measureIndex(r *rig.Rig) ([]Goal, error) {
	const rounds, tries = 3, 21
	if err := cmp.Or(r.Lend("ctags", "sort"), copyAsRepo(r, filepath.Join(goEnv("GOROOT"), "src"), "src"), r.Configure("intel: {graph_idle: 3s}")); err != nil {
		return nil, err
	}
	var ratios []float64
	var peak, before, after float64
	for range rounds {
		ctags, ctagsErr := median(1, func(begin func()) error {
			begin()
			return rig.Run(r.Program("ctags", "-R", "-f", filepath.Join(r.Root, "tags"))).Err()
		})
		err := cmp.Or(ctagsErr, r.Run("down").Err(), os.RemoveAll(filepath.Join(r.Home, "cache")), r.Run("workspace", "list").Err())
		tree, psErr := r.Ps()
		if err = cmp.Or(err, psErr); err != nil {
			return nil, err
		}
		daemon := tree[messages.Daemon].PID
		before = ownMemory(daemon, "RssAnon:")
		first, err := timeCommand(r, 1, "index")
		if err != nil {
			return nil, err
		}
		// The child is still there, with its high-water mark.
		peak = max(peak, ownMemory(daemon, "VmHWM:"))
		time.Sleep(4 * time.Second)
		after, ratios = max(after, ownMemory(daemon, "RssAnon:")), append(ratios, first/ctags)
		fmt.Printf("First index %.0f ms, ctags %.0f ms\n", first, ctags)
	}
	slices.Sort(ratios)
	fmt.Printf("Private memory of the daemon and its children: %.0f MiB before, %.0f MiB when idle again\n", before, after)
	goals := []Goal{
		{"First index of Go's source ÷ `ctags -R`", ratios[rounds/2], 3},
		{"Peak memory of the daemon and the parser, MiB", peak, 500},
		{"Memory kept afterwards, MiB", after - before, 16},
	}
	cold, err := timeCommand(r, 1, "intel", "search", "ListenAndServe")
	fmt.Printf("First search after the graph left memory: %.0f ms\n", cold)
	// An editor saves by renaming, which changes the folder too.
	edits := 0
	changed, changedErr := median(tries, func(begin func()) error {
		edits++
		file := filepath.Join(r.Repo, "net/http/server.go")
		text, err := os.ReadFile(file)
		err = cmp.Or(err, os.WriteFile(file+"~", fmt.Appendf(text, "func added%d() {}\n", edits), 0o644), os.Rename(file+"~", file))
		begin()
		reports, indexErr := rig.JSON[[]messages.IndexReport](r.Run("index", "--json"))
		if err = cmp.Or(err, indexErr); err == nil && reports[0].Parsed != 1 {
			err = fmt.Errorf("%d files were parsed for one change", reports[0].Parsed)
		}
		return err
	})
	goals, err = append(goals, Goal{"`index` after one changed file, ms", changed, 200}), cmp.Or(err, changedErr)
	for _, query := range []string{"search ListenAndServe", "search read", "trace http.ListenAndServe", "trace json.Unmarshal", "trace Buffer.WriteString"} {
		took, queryErr := timeCommand(r, tries, append([]string{"intel"}, strings.Fields(query)...)...)
		goals, err = append(goals, Goal{"`intel " + query + "`, ms", took, 60}), cmp.Or(err, queryErr)
	}
	packs, packErr := timePacks(r, tries)
	return append(goals, packs...), cmp.Or(err, packErr)
}

// timePacks asks in a new worktree, as a task does, and then with no index at all.
func timePacks(r *rig.Rig, tries int) ([]Goal, error) {
	request := []string{"intel", "pack", "The HTTP server keeps idle connections open after Shutdown is called"}
	worktree := filepath.Join(r.Root, "worktree")
	err := r.Git(r.Repo, "worktree", "add", "-q", worktree).Err()
	r.Repo = worktree
	fresh, freshErr := timeCommand(r, 1, request...)
	again, againErr := timeCommand(r, tries, request...)
	unindexed, unindexedErr := median(3, func(begin func()) error {
		err := cmp.Or(r.Run("down").Err(), os.RemoveAll(filepath.Join(r.Home, "cache")), r.Run("workspace", "list").Err())
		begin()
		return cmp.Or(err, r.Run(request...).Err())
	})
	return []Goal{{"Context pack in a new worktree, ms", fresh, 150}, {"The same again, ms", again, 150}, {"The same with no index, ms", unindexed, 150}},
		cmp.Or(err, freshErr, againErr, unindexedErr)
}

// ownMemory sums a line of /proc/PID/status over a process and its descendants, in MiB.
func ownMemory(root int, line string) (total float64) {
	for _, pid := range family(root) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // it may have ended
		_, figure, _ := strings.Cut(string(status), line)
		var kib float64
		_, _ = fmt.Sscan(figure, &kib)
		total += kib / 1024
	}
	return total
}
