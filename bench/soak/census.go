package soak

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"bcode/bench/rig"
	"bcode/hw"
	"bcode/messages"
)

// lingerFor is how long a process may be there that belongs to no actor, as git does.
const lingerFor = 20 * time.Second

func commandLine(pid int) string {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // it may have ended
	return strings.TrimSpace(strings.ReplaceAll(string(line), "\x00", " "))
}

func noneAlive(processes []hw.Process) error {
	for _, p := range processes {
		if now, ok := hw.ReadProcess(p.PID); ok && now.Started == p.Started && !now.Zombie {
			return fmt.Errorf("the process %d (%.80s) has outlived its actor", p.PID, commandLine(p.PID))
		}
	}
	return nil
}

// others are all but the observer and the first process, which holds the namespace.
func others() []hw.Process {
	return slices.DeleteFunc(hw.Processes(), func(p hw.Process) bool { return p.PID <= os.Getpid() })
}

// census finds the orphans and zombies that stay.
func (o *observer) census() func() error {
	type identity struct {
		pid     int
		started uint64
	}
	suspected := map[identity]time.Time{}
	return func() error {
		tree, err := o.tree()
		table, belongs := others(), map[int]bool{}
		for name, row := range tree {
			if belongs[row.PID] = true; name == messages.Keeper || name == messages.Daemon {
				continue
			}
			for _, p := range rig.Family(table, row.PID) {
				belongs[p.PID] = true
			}
		}
		still := map[identity]time.Time{}
		for _, p := range table {
			if id := (identity{p.PID, p.Started}); p.Zombie || !belongs[p.PID] {
				since, known := suspected[id]
				if still[id] = since; !known {
					still[id] = time.Now()
				} else if time.Since(since) > lingerFor {
					return fmt.Errorf("the process %d (%.80s; zombie: %t) has belonged to no actor for %s", p.PID, commandLine(p.PID), p.Zombie, lingerFor)
				}
			}
		}
		suspected = still
		return err
	}
}

// nothingLeft gives the keeper, which lets go of its lock as it exits, a moment to be gone.
func (o *observer) nothingLeft() error {
	return o.await("`down` to leave no process", func() error { return noneAlive(others()) })
}
