package infra

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"bcode/bench/rig"
	"bcode/hw"
)

const (
	coldStarts  = 5
	crashes     = 41
	statusCalls = 21
	// settleTime lets each child live over a second, and the supervisor go idle.
	settleTime = 1500 * time.Millisecond
)

// figures are medians, in milliseconds and MiB.
type figures struct{ coldStart, replacement, status, memory float64 }

// roll is a named pipe to which each child writes its pid as it starts.
type roll struct {
	pipe  *os.File
	lines *bufio.Scanner
	// child is the script that the children run.
	child string
}

func newRoll(r *rig.Rig) (*roll, error) {
	fifo, child := filepath.Join(r.Root, "roll"), filepath.Join(r.Root, "child")
	if err := cmp.Or(syscall.Mkfifo(fifo, 0o600), r.Write(child, "#!/bin/sh\necho $$ > "+fifo+"\nexec sleep 3600\n")); err != nil {
		return nil, err
	}
	pipe, err := os.OpenFile(fifo, os.O_RDWR, 0)
	return &roll{pipe, bufio.NewScanner(pipe), child}, err
}

// await returns the pids of the next n children to start.
func (r *roll) await(n int) (pids []int, err error) {
	err = r.pipe.SetReadDeadline(time.Now().Add(2 * time.Minute))
	for err == nil && len(pids) < n && r.lines.Scan() {
		var pid int
		pid, err = strconv.Atoi(r.lines.Text())
		pids = append(pids, pid)
	}
	return pids, cmp.Or(err, r.lines.Err())
}

func measurePeers(bcode, tools string) (goals []Goal, err error) {
	all, err := supervisors(tools)
	if err != nil {
		return nil, err
	}
	for _, children := range []int{10, 200} {
		fmt.Printf("\n| %d children | Cold start | Crash to replacement | Status command | Memory (PSS) |\n|---|--:|--:|--:|--:|\n", children)
		results := map[string]figures{}
		for _, s := range all {
			f, err := inRig(bcode, func(r *rig.Rig) (figures, error) { return measure(r, s, children) })
			if err != nil {
				return nil, fmt.Errorf("%s: %w", s.name, err)
			}
			results[s.name] = f
			fmt.Printf("| %s | %.0f ms | %.2f ms | %.1f ms | %.1f MiB |\n", s.name, f.coldStart, f.replacement, f.status, f.memory)
		}
		ours, pm2 := results["bcode"], results["pm2"]
		with := fmt.Sprintf(", %d children", children)
		goals = append(goals,
			Goal{"Crash to replacement ÷ pm2's" + with, ours.replacement / pm2.replacement, 0.5},
			Goal{"Crash to replacement ÷ runit's" + with, ours.replacement / results["runit"].replacement, 1},
			Goal{"Memory ÷ pm2's" + with, ours.memory / pm2.memory, 0.5},
			Goal{"`ps` ÷ pm2's" + with, ours.status / pm2.status, 0.1},
			Goal{"`ps` ÷ supervisorctl's" + with, ours.status / results["supervisord"].status, 0.1},
			Goal{"Cold start ÷ pm2's" + with, ours.coldStart / pm2.coldStart, 0.25})
	}
	return goals, nil
}

func measure(r *rig.Rig, s supervisor, n int) (f figures, err error) {
	roll, err := newRoll(r)
	if err != nil {
		return f, err
	}
	defer roll.pipe.Close()
	if err := s.configure(r, roll.child, n); err != nil {
		return f, err
	}
	var children []int
	stop := func() error { return nil }
	defer func() { err = cmp.Or(err, stop()) }()

	f.coldStart, err = median(coldStarts, func(begin func()) (err error) {
		if err := stop(); err != nil {
			return err
		}
		time.Sleep(settleTime)
		begin()
		if stop, err = s.start(r); err == nil {
			children, err = roll.await(n)
		}
		return err
	})
	if err != nil {
		return f, err
	}

	time.Sleep(settleTime)
	f.replacement, err = median(crashes, func(begin func()) error {
		time.Sleep(settleTime / 10)
		begin()
		if err := syscall.Kill(children[0], syscall.SIGKILL); err != nil {
			return err
		}
		replacement, err := roll.await(1)
		children = append(children[1:], replacement...)
		return err
	})
	if err != nil {
		return f, err
	}

	time.Sleep(settleTime)
	f.status, err = median(statusCalls, func(begin func()) error {
		cmd := s.status(r)
		begin()
		return rig.Run(cmd).Err()
	})
	root, rootErr := s.root(r)
	if err := cmp.Or(err, rootErr); err != nil {
		return f, err
	}
	f.memory, err = rig.PSS(slices.DeleteFunc(family(root), func(pid int) bool { return slices.Contains(children, pid) })...)
	return f, err
}

func family(root int) (pids []int) {
	for _, p := range rig.Family(hw.Processes(), root) {
		pids = append(pids, p.PID)
	}
	return pids
}

// cpuTime sums the time that the processes' threads have run.
func cpuTime(pids []int) (total time.Duration) {
	for _, pid := range pids {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
		for _, thread := range threads {
			var ran time.Duration
			stat, _ := os.ReadFile(thread) // Go's threads do not end
			_, _ = fmt.Sscan(string(stat), &ran)
			total += ran
		}
	}
	return total
}
