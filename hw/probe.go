package hw

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/disk"
	"github.com/shirou/gopsutil/v3/mem"

	"bcode/messages"
)

// Prober looks at the machine with what it is handed.
type Prober struct {
	// Run returns a program's output. Its error is fs.ErrNotExist if there is no such program.
	Run func(ctx context.Context, argv ...string) (string, error)
	// System is the root of the file system, for /proc and /sys.
	System fs.FS
	// DataDir is a folder on the disk that models go to. It need not exist yet.
	DataDir string
}

// Probe never fails: what it cannot learn is listed under Problems.
func (p Prober) Probe(ctx context.Context) messages.Machine {
	m := messages.Machine{GPUs: []messages.GPU{}, Problems: []string{}}
	skip := func(what string, err error) bool {
		if err != nil {
			m.Problems = append(m.Problems, fmt.Sprintf("%s was skipped: %s", what, messages.Brief(err.Error(), 200)))
		}
		return err != nil
	}
	if models, err := cpu.InfoWithContext(ctx); !skip("the CPU's name", err) && len(models) > 0 {
		m.CPU = models[0].ModelName
	}
	physical, _ := cpu.CountsWithContext(ctx, false) // some systems show only threads
	m.Cores = min(cmp.Or(physical, runtime.NumCPU()), runtime.NumCPU())
	if ram, err := mem.VirtualMemoryWithContext(ctx); !skip("memory", err) {
		m.RAMTotal, m.RAMFree = ram.Total, ram.Available
	}
	if space, err := disk.UsageWithContext(ctx, nearestExisting(p.DataDir)); !skip("the disk", err) {
		m.DiskTotal, m.DiskFree = space.Total, space.Free
	}
	p.applyCgroup(&m)

	for _, vendor := range []struct {
		name string
		find func(context.Context, messages.Machine) ([]messages.GPU, error)
	}{{"nvidia-smi", p.nvidia}, {"an AMD card", p.amd}, {"the Apple GPU", p.apple}} {
		found, err := vendor.find(ctx, m)
		skip(vendor.name, err)
		m.GPUs = append(m.GPUs, found...)
	}
	return m
}

func nearestExisting(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(dir); err == nil {
			break
		}
	}
	return dir
}

// number reads the figure that follows key in a file, or with no key its first.
func (p Prober) number(file, key string) (uint64, bool) {
	raw, _ := fs.ReadFile(p.System, file) // most of the files asked for do not exist
	for line := range strings.Lines(string(raw)) {
		fields := strings.Fields(line)
		if key != "" && len(fields) > 0 && fields[0] == key {
			fields = fields[1:]
		} else if key != "" {
			continue
		}
		if len(fields) > 0 {
			n, err := strconv.ParseUint(fields[0], 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}

// OOMKills counts the processes that the kernel has killed for memory in this process's
// cgroup, which leaves out a container that hits its own limit. The root has only the machine's count.
func OOMKills(system fs.FS) uint64 {
	p := Prober{System: system}
	for _, group := range p.cgroups() {
		for _, file := range []string{"memory.events", "memory.oom_control"} {
			if kills, ok := p.number(path.Join(group.root, group.at, file), "oom_kill"); ok {
				return kills
			}
		}
	}
	kills, _ := p.number("proc/vmstat", "oom_kill")
	return kills
}

// cgroup is this process's place in one hierarchy.
type cgroup struct{ root, at string }

func (p Prober) cgroups() (groups []cgroup) {
	memberships, _ := fs.ReadFile(p.System, "proc/self/cgroup")
	for line := range strings.Lines(string(memberships)) {
		if parts := strings.SplitN(strings.TrimSpace(line), ":", 3); len(parts) == 3 {
			groups = append(groups, cgroup{path.Join("sys/fs/cgroup", parts[1]), path.Clean("/" + parts[2])})
		}
	}
	return groups
}

// applyCgroup lowers memory and cores to the tightest limit from this process's
// cgroup up to the root. gopsutil reports the whole machine.
func (p Prober) applyCgroup(m *messages.Machine) {
	for _, group := range p.cgroups() {
		for at := group.at; ; at = path.Dir(at) {
			dir := path.Join(group.root, at)
			p.limitMemory(m, dir, "memory.max", "memory.current", "")
			p.limitMemory(m, dir, "memory.limit_in_bytes", "memory.usage_in_bytes", "total_")
			p.limitCores(m, dir)
			if at == "/" {
				break
			}
		}
	}
}

func (p Prober) limitMemory(m *messages.Machine, dir, limitFile, usageFile, statPrefix string) {
	limit, ok := p.number(path.Join(dir, limitFile), "")
	if !ok || limit >= 1<<62 {
		return
	}
	// Cached files count as used, but the kernel gives them up on demand.
	used, _ := p.number(path.Join(dir, usageFile), "")
	for _, kind := range []string{"inactive_file", "active_file"} {
		cached, _ := p.number(path.Join(dir, "memory.stat"), statPrefix+kind)
		used -= min(used, cached)
	}
	m.Limited = m.Limited || limit < m.RAMTotal
	m.RAMTotal, m.RAMFree = min(m.RAMTotal, limit), min(m.RAMFree, limit-min(limit, used))
}

func (p Prober) limitCores(m *messages.Machine, dir string) {
	quota, _ := p.number(path.Join(dir, "cpu.cfs_quota_us"), "")
	period, _ := p.number(path.Join(dir, "cpu.cfs_period_us"), "")
	if both, err := fs.ReadFile(p.System, path.Join(dir, "cpu.max")); err == nil {
		_, _ = fmt.Sscan(string(both), &quota, &period) // "max" leaves them zero
	}
	if quota > 0 && period > 0 && int(quota/period) < m.Cores {
		m.Cores, m.Limited = max(1, int(quota/period)), true
	}
}
