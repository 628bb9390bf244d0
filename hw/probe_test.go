package hw

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
)

func system(files map[string]any) Prober {
	root := fstest.MapFS{}
	for name, content := range files {
		root[name] = &fstest.MapFile{Data: fmt.Appendln(nil, content)}
	}
	return Prober{System: root}
}

func TestCgroupLimits(t *testing.T) {
	const root = "sys/fs/cgroup/"
	host := messages.Machine{Cores: 16, RAMTotal: 64 * GiB, RAMFree: 60 * GiB}
	limited := messages.Machine{Cores: 2, RAMTotal: 4 * GiB, RAMFree: 3 * GiB, Limited: true}
	for name, c := range map[string]struct {
		files map[string]any
		want  messages.Machine
	}{
		"v2, limited above": {map[string]any{
			"proc/self/cgroup": "0::/a/b", root + "a/b/memory.max": "max", root + "a/memory.max": 4 * GiB, root + "a/memory.current": 2 * GiB,
			root + "a/memory.stat": fmt.Sprint("anon 1\ninactive_file ", GiB), root + "a/cpu.max": "250000 100000",
		}, limited},
		"v1": {map[string]any{
			"proc/self/cgroup": "4:memory:/docker/x\n3:cpu,cpuacct:/docker/x", root + "memory/memory.limit_in_bytes": 4 * GiB, root + "memory/memory.usage_in_bytes": GiB,
			root + "cpu,cpuacct/cpu.cfs_quota_us": 200000, root + "cpu,cpuacct/cpu.cfs_period_us": 100000,
		}, limited},
		"none": {map[string]any{"proc/self/cgroup": "0::/\n4:memory:/", root + "cpu.max": "max 100000", root + "memory/memory.limit_in_bytes": 9223372036854771712}, host},
	} {
		m := host
		system(c.files).applyCgroup(&m)
		assert.Equal(t, c.want, m, name)
	}
}

func TestAMD(t *testing.T) {
	file := func(card int, name string) string {
		return fmt.Sprintf("sys/class/drm/card%d/device/mem_info_%s", card, name)
	}
	gpus, err := system(map[string]any{
		file(0, "vram_total"): 512 * MiB, file(0, "gtt_total"): 16 * GiB, file(0, "gtt_used"): GiB,
		file(1, "vram_total"): 24 * GiB, file(1, "vram_used"): 4 * GiB, file(1, "gtt_total"): 32 * GiB,
		file(2, "vram_total"): "nonsense",
	}).amd(t.Context(), messages.Machine{RAMTotal: 32 * GiB, RAMFree: 30 * GiB})
	require.ErrorContains(t, err, "card2")
	assert.Equal(t, []messages.GPU{
		{Name: "AMD card0", Vendor: "amd", Total: 16 * GiB, Free: 15 * GiB, Unified: true},
		{Name: "AMD card1", Vendor: "amd", Total: 24 * GiB, Free: 20 * GiB},
	}, gpus)
}

func TestKillsForMemoryAreThoseOfThisCgroup(t *testing.T) {
	for want, own := range map[uint64][3]string{
		1: {"0::/user", "sys/fs/cgroup/user/memory.events", "oom 4\noom_kill 1\n"},
		2: {"5:cpu:/\n4:memory:/user", "sys/fs/cgroup/memory/user/memory.oom_control", "oom_kill_disable 0\noom_kill 2\n"},
		9: {"0::/", "sys/fs/cgroup/cgroup.procs", "1\n"},
	} {
		system := fstest.MapFS{"proc/vmstat": {Data: []byte("oom_kill 9\n")}, "proc/self/cgroup": {Data: []byte(own[0])}, own[1]: {Data: []byte(own[2])}}
		assert.Equal(t, want, OOMKills(system))
	}
}
