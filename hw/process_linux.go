package hw

import (
	"bytes"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// Fields of /proc/PID/stat, counted from the one after the command's name.
const (
	statState, statParent, statSession = 0, 1, 3
	statUserTime, statSystemTime       = 11, 12
	statThreads                        = 17
	statStarted, statResident          = 19, 21
)

const clockTick = 10 * time.Millisecond

type stat struct {
	state  byte
	fields [statResident + 1]uint64
}

// readStat takes one read for all that is needed, where gopsutil takes several
// files for each figure. Restarts and `ps` wait on it.
func readStat(pid int) (s stat, ok bool) {
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/stat", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return s, false
	}
	defer unix.Close(fd)
	var buffer [1024]byte
	n, err := unix.Read(fd, buffer[:])
	if err != nil {
		return s, false
	}
	i := 0
	for field := range bytes.FieldsSeq(buffer[bytes.LastIndexByte(buffer[:n], ')')+1 : n]) {
		if i == statState {
			s.state = field[0]
		} else if field[0] != '-' {
			s.fields[i], _ = strconv.ParseUint(string(field), 10, 64)
		}
		if i++; i == len(s.fields) {
			return s, true
		}
	}
	return s, false
}

// ReadProcess reports false if the process is gone.
func ReadProcess(pid int) (Process, bool) {
	s, ok := readStat(pid)
	return Process{
		PID: pid, Parent: int(s.fields[statParent]), Session: int(s.fields[statSession]), Started: s.fields[statStarted],
		// A process whose first thread has ended shows as a zombie while the others run.
		Zombie: (s.state == 'Z' || s.state == 'X') && s.fields[statThreads] <= 1,
	}, ok
}

func readUsage(pid int) (cpu time.Duration, resident uint64) {
	s, _ := readStat(pid)
	return time.Duration(s.fields[statUserTime]+s.fields[statSystemTime]) * clockTick, s.fields[statResident] * uint64(os.Getpagesize())
}
