package hw

import (
	"time"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/unix"
)

// ReadProcess reports false if the process is gone.
func ReadProcess(pid int) (Process, bool) {
	const zombieState = 5
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Process{}, false
	}
	session, _ := unix.Getsid(pid) // a zombie has none
	return Process{
		PID: pid, Parent: int(info.Eproc.Ppid), Session: session,
		Started: uint64(info.Proc.P_starttime.Nano()), Zombie: info.Proc.P_stat == zombieState,
	}, true
}

func readUsage(pid int) (cpu time.Duration, resident uint64) {
	p := process.Process{Pid: int32(pid)}
	if times, err := p.Times(); err == nil {
		cpu = time.Duration((times.User + times.System) * float64(time.Second))
	}
	if memory, err := p.MemoryInfo(); err == nil {
		resident = memory.RSS
	}
	return cpu, resident
}
