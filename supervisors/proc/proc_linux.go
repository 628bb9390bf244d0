package proc

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// The mark is the soft limit on file locks, which Linux inherits but does not
// enforce. Unlike a variable, it survives `env -i` and a rewritten process title.
const markLimit = unix.RLIMIT_LOCKS

func markOf(pid int) mark {
	var limit unix.Rlimit
	if unix.Prlimit(pid, markLimit, nil, &limit) != nil {
		return 0
	}
	return mark(limit.Cur)
}

func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// serveSpawns keeps one thread for good, because a child gets its death signal
// when the thread that started it ends. It avoids the first thread, so that the
// children of that one are only orphans.
func serveSpawns(spawns chan func()) {
	runtime.LockOSThread()
	if unix.Gettid() == os.Getpid() {
		go serveSpawns(spawns)
		select {}
	}
	for spawn := range spawns {
		spawn()
	}
}

// adopted lists the orphans of this process. known is false if the kernel does not say.
func adopted() (pids []int, known bool) {
	list, err := os.ReadFile("/proc/self/task/" + strconv.Itoa(os.Getpid()) + "/children")
	for field := range strings.FieldsSeq(string(list)) {
		pid, _ := strconv.Atoi(field)
		pids = append(pids, pid)
	}
	return pids, err == nil
}

func (p *Process) spawn() error {
	var own unix.Rlimit
	if unix.Getrlimit(markLimit, &own) == nil && unix.Setrlimit(markLimit, &unix.Rlimit{Cur: uint64(p.mark), Max: own.Max}) == nil {
		defer func() { _ = unix.Setrlimit(markLimit, &own) }()
	}
	pidfd := -1
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, PidFD: &pidfd}
	if !p.spec.Daemon {
		p.cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	}
	if err := p.cmd.Start(); err != nil {
		return err
	}
	go func() {
		defer close(p.exited)
		awaitExit(p.PID(), pidfd)
	}()
	return nil
}

// awaitExit does not reap, so the pid stays ours while its session is swept.
// Through the pidfd it waits without holding a thread.
func awaitExit(pid, pidfd int) {
	exited := func(options int) bool {
		var info unix.Siginfo
		err := unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOWAIT|options, nil)
		return err != unix.EINTR && (err != nil || info.Signo != 0)
	}
	if unix.SetNonblock(pidfd, true) == nil {
		file := os.NewFile(uintptr(pidfd), "pidfd")
		defer file.Close()
		if conn, err := file.SyscallConn(); err == nil {
			_ = conn.Read(func(uintptr) bool { return exited(unix.WNOHANG) })
		}
	}
	for !exited(0) {
	}
}

// Self returns a path that runs this same build, even if its file has been replaced.
func Self() (string, error) { return "/proc/self/exe", nil }

// Rename sets the name that process lists show, which would be "exe" after Self.
func Rename(name string) { _ = os.WriteFile("/proc/self/comm", []byte(name), 0) }

func deathSignal(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGTERM }
