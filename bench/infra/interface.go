package infra

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"bcode/bench/rig"
	"bcode/messages"
	"bcode/messages/client"
)

const (
	shownMessages, shownTasks, shownServices = 100_000, 1000, 200
	shortDiff, longDiff                      = 300, 50_000
	openings, presses, kills                 = 21, 101, 21
	// firstScrolled is a row that begins below the screen.
	firstScrolled = 48
	watchIdleFor  = 30 * time.Second
)

// stockInterface returns the tasks that have a short diff and a long one.
func stockInterface(r *rig.Rig) (diffs []string, err error) {
	config := "sandbox: {kind: none}\ntask: {agents: [writer]}\nagents:\n  writer: {command: [writer]}\nservices:\n"
	for i := range shownServices {
		config += fmt.Sprintf("  s%03d: {command: [sleep, '100000']}\n", i)
	}
	err = cmp.Or(r.Configure(config), r.Write("bin/writer", "#!/bin/sh\ncat >/dev/null; cat "+r.Root+"/lines >lines; echo Written.\n"), r.Run("up").Err(),
		writeInbox(r.Root, shownMessages), r.Run("import", r.Root).Err())
	for _, size := range []int{shortDiff, longDiff} {
		var lines strings.Builder
		for i := range size {
			fmt.Fprintf(&lines, "line%05d := somethingOfTheUsualLength(withAnArgument, andAnother)\n", i)
		}
		// With no stages to run, the task stops as unverifiable, and keeps its change.
		var task messages.Task
		err = cmp.Or(err, r.Write("lines", lines.String()))
		err = cmp.Or(err, json.Unmarshal([]byte(r.Run("task", "create", "write", "--run", "--unsafe-no-sandbox", "--max-attempts", "1", "--json").Stdout), &task))
		diffs = append(diffs, task.ID)
	}
	daemon, scope := r.Client(), messages.Scope{Shell: messages.Shell{Place: messages.Place{Dir: r.Repo}, Env: r.Command().Env}}
	for i := shownTasks - 1; i >= 0 && err == nil; i-- {
		request := fmt.Sprintf("task%04d %s", i, strings.Repeat("with some words of detail ", 10))
		_, err = client.Do(context.Background(), daemon, messages.CreateTask, messages.NewTask{Token: messages.NewID("create"), Request: request, Scope: scope})
	}
	return diffs, err
}

// spread is sorted milliseconds.
type spread []float64

func spreadOf(n int, try func(i int) (float64, error)) (times spread, err error) {
	for i := 0; i < n && err == nil; i++ {
		var took float64
		took, err = try(i)
		times = append(times, took)
	}
	slices.Sort(times)
	return times, err
}

func (s spread) median() float64 { return s[len(s)/2] }

func (s spread) p95() float64 { return s[len(s)*95/100] }

// interfaceBench keeps its first error, after which it measures nothing.
type interfaceBench struct {
	*rig.Rig
	err      error
	idleRows string
}

func (b *interfaceBench) row(name string, n int, try func(i int) (float64, error)) spread {
	if b.err != nil {
		return spread{0}
	}
	times, err := spreadOf(n, try)
	if b.err = err; err != nil {
		return spread{0}
	}
	fmt.Printf("| %s | %.1f ms | %.1f ms |\n", name, times.median(), times.p95())
	return times
}

// opening times the program from its start until a word shows.
func (b *interfaceBench) opening(name, word string, args ...string) spread {
	return b.row(name, openings, func(int) (float64, error) {
		time.Sleep(200 * time.Millisecond) // for the daemon to finish with the last one
		began := time.Now()
		t, err := openTerminal(b.Rig, args...)
		if err != nil {
			return 0, err
		}
		defer t.close()
		return t.until(began, word)
	})
}

// within opens the interface, and takes steps of keys and the word that they show.
func (b *interfaceBench) within(args []string, steps [][2]string, measure func(*terminal)) {
	t, err := openTerminal(b.Rig, args...)
	if b.err = cmp.Or(b.err, err); err != nil {
		return
	}
	defer t.close()
	for _, step := range steps {
		if b.err == nil {
			_, b.err = t.press(step[0], step[1])
		}
	}
	if b.err == nil {
		measure(t)
	}
}

// scrolling times keys that each bring a new numbered row into sight.
func (b *interfaceBench) scrolling(t *terminal, name, format string) spread {
	b.err = cmp.Or(b.err, t.scrollTo(fmt.Sprintf(format, firstScrolled-1)))
	return b.row(name, presses, func(i int) (float64, error) { return t.press("j", fmt.Sprintf(format, firstScrolled+i)) })
}

// crashing takes the services that scrolling has left in sight.
func (b *interfaceBench) crashing(t *terminal) spread {
	return b.row("`kill -9` of a service until Ops shows it restarted", kills, func(i int) (float64, error) {
		name := fmt.Sprintf("services/s%03d", firstScrolled+presses-1-i)
		before, err := b.Ps()
		if err != nil {
			return 0, err
		}
		began := time.Now()
		if err := syscall.Kill(before[name].PID, syscall.SIGKILL); err != nil {
			return 0, err
		}
		time.Sleep(500 * time.Millisecond) // frames are timed as they come, so this only keeps `ps` out of the way
		after, err := b.Ps()
		if err != nil || after[name].Restarts != 1 || after[name].PID == 0 {
			return 0, cmp.Or(err, fmt.Errorf("%s has not restarted", name))
		}
		return t.until(began, fmt.Sprint(after[name].PID))
	})
}

// idling is the percent of a core that the daemon and some other processes use together.
func (b *interfaceBench) idling(name string, pids ...int) float64 {
	tree, err := b.Ps()
	b.err = cmp.Or(b.err, err)
	daemon := []int{tree[messages.Daemon].PID}
	time.Sleep(time.Second)
	own, daemons := cpuTime(pids), cpuTime(daemon)
	time.Sleep(watchIdleFor)
	percent := func(used time.Duration) float64 { return 100 * float64(used) / float64(watchIdleFor) }
	ownShare, daemonShare := percent(cpuTime(pids)-own), percent(cpuTime(daemon)-daemons)
	b.idleRows += fmt.Sprintf("| %s | %.2f%% | %.2f%% |\n", name, ownShare, daemonShare)
	return ownShare + daemonShare
}

func measureInterface(r *rig.Rig) (goals []Goal, err error) {
	defer func() { err = cmp.Or(err, r.Run("down").Err()) }()
	diffs, err := stockInterface(r)
	if err != nil {
		return nil, err
	}
	time.Sleep(10 * time.Second) // for the store to finish compacting
	fmt.Print("\n| The interface | Median | 95th percentile |\n|---|--:|--:|\n")
	b, ops := &interfaceBench{Rig: r}, []string{"dashboard", "--view", "ops"}
	first := max(b.opening("Start until Chat shows", "Describe").median(), b.opening("Start until Ops shows the tree", "services/s000", ops...).median(),
		b.opening("Start until Team shows its panes", "Requests", "dashboard").median())

	var key, crash, idle float64
	b.within(nil, [][2]string{{"", "Describe"}}, func(t *terminal) {
		key = b.row("A letter in Chat", presses, func(i int) (float64, error) { return t.press("z", strings.Repeat("z", i+1)) }).p95()
		idle = b.idling("Chat", t.cmd.Process.Pid)
	})
	b.within(ops, [][2]string{{"", "services/s000"}}, func(t *terminal) {
		key = max(key, b.scrolling(t, "A row down in Ops", "services/s%03d").p95())
		crash, idle = b.crashing(t).p95(), max(idle, b.idling("Ops", t.cmd.Process.Pid))
	})
	b.within(ops, [][2]string{{"", "services/s000"}}, func(t *terminal) {
		b.row("`2` until 1,000 tasks show, once", 1, func(int) (float64, error) { return t.press("2", "task0000") })
		key = max(key, b.scrolling(t, "A row down in Tasks", "task%04d").p95())
	})
	scrolls := []spread{{0}, {0}}
	for i, size := range []int{shortDiff, longDiff} {
		b.within([]string{"tui", "--task", diffs[i]}, [][2]string{{"", "Budget"}, {"\t\t", "line00000"}}, func(t *terminal) {
			scrolls[i] = b.scrolling(t, fmt.Sprintf("A row down in a diff of %d lines", size), "line%05d")
		})
	}
	// The daemon meters its 200 services whether or not anyone looks.
	idle -= b.idling("Closed")
	fmt.Print("\n| Idle, of a core | Interface | Daemon |\n|---|--:|--:|\n" + b.idleRows)
	return []Goal{
		{"First frame of the slowest view, median, ms", first, 100},
		{"Key to frame in the slowest view, 95th percentile, ms", max(key, scrolls[1].p95()), 16},
		{"A crash until it shows, 95th percentile, ms", crash, 100},
		{"Idle interface, with what it adds to the daemon, percent of a core", idle, 1},
		{"Scrolling a diff of 50,000 lines ÷ one of 300", scrolls[1].median() / scrolls[0].median(), 1.25},
	}, b.err
}
