// Package hw reads the state of the machine and its processes.
package hw

import (
	"sync"
	"time"

	"github.com/shirou/gopsutil/v3/process"
)

// Process is one entry of the process table.
type Process struct {
	PID, Parent, Session int
	// Started tells a process from a later one with the same pid.
	Started uint64
	Zombie  bool
}

// PIDs lists every process.
func PIDs() []int {
	found, _ := process.Pids() // without /proc there is nothing to list
	pids := make([]int, len(found))
	for i, pid := range found {
		pids[i] = int(pid)
	}
	return pids
}

// Processes returns the process table.
func Processes() []Process {
	pids := PIDs()
	table := make([]Process, 0, len(pids))
	for _, pid := range pids {
		if entry, ok := ReadProcess(pid); ok {
			table = append(table, entry)
		}
	}
	return table
}

// Usage is what a group of processes takes. 100 percent is one core.
type Usage struct {
	CPUPercent  float64
	MemoryBytes uint64
}

// Meter holds the usage of groups of processes, each known by its leader's pid.
// Its zero value is ready.
type Meter struct {
	mu      sync.Mutex
	sampled time.Time
	cpu     map[int]time.Duration // by pid, at the last sample
	usage   map[int]Usage
}

// Sample measures each group since the last sample. Only one goroutine calls it.
func (m *Meter) Sample(groups map[int][]int) {
	now := time.Now()
	cpu, usage := make(map[int]time.Duration, len(m.cpu)), make(map[int]Usage, len(groups))
	for leader, members := range groups {
		var total Usage
		for _, pid := range members {
			used, resident := readUsage(pid)
			cpu[pid] = used
			total.MemoryBytes += resident
			if !m.sampled.IsZero() {
				total.CPUPercent += 100 * float64(max(used-m.cpu[pid], 0)) / float64(now.Sub(m.sampled))
			}
		}
		usage[leader] = total
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sampled, m.cpu, m.usage = now, cpu, usage
}

// Of returns the last sample of a group, or the memory of a leader that is newer.
func (m *Meter) Of(leader int) Usage {
	m.mu.Lock()
	usage, ok := m.usage[leader]
	m.mu.Unlock()
	if !ok {
		_, usage.MemoryBytes = readUsage(leader)
	}
	return usage
}
