package proc

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// macOS cannot read another process's limits, so the mark is a variable.
const markVariable = "BCODE_MARK="

func markOf(pid int) mark {
	arguments, _ := unix.SysctlRaw("kern.procargs2", pid) // a process that we cannot read is not ours
	_, rest, _ := bytes.Cut(arguments, []byte("\x00"+markVariable))
	digits, _, _ := bytes.Cut(rest, []byte{0})
	m, _ := strconv.ParseUint(string(digits), 10, 64)
	return mark(m)
}

// macOS has no subreapers: orphans go to launchd.
func adoptOrphans() error { return nil }

func adopted() (pids []int, known bool) { return nil, false }

func serveSpawns(spawns chan func()) {
	for spawn := range spawns {
		spawn()
	}
}

func (p *Process) spawn() error {
	p.cmd.Env = append(p.cmd.Env, markVariable+strconv.FormatUint(uint64(p.mark), 10))
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := p.cmd.Start(); err != nil {
		return err
	}
	go func() {
		defer close(p.exited)
		_ = p.reap() // Wait collects the result
	}()
	return nil
}

// Self returns a path that runs this program.
func Self() (string, error) { return os.Executable() }

// Rename is not needed here, where Self is the program's own path.
func Rename(string) {}

// macOS cannot signal a child when its parent dies.
func deathSignal(*syscall.SysProcAttr) {}
