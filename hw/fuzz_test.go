package hw

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"bcode/messages"
)

// FuzzProbes checks that whatever the files and programs say, no more is free than there is.
func FuzzProbes(f *testing.F) {
	f.Add("NVIDIA GeForce RTX 4090, 24564, 24000\nGB10, [N/A], [N/A]\n", "0::/a/b\n", "4294967296", "2147483648", "250000 100000", "inactive_file 1073741824\n")
	f.Add("A, B, 8192, 9000\n", "4:memory:/a\n3:cpu,cpuacct:/a", "max", "536870912", "max 100000", "total_active_file 7")
	f.Add("", "0::/a", "1", "0", "18446744073709551615 1", "")
	f.Fuzz(func(t *testing.T, smi, cgroups, total, used, cpu, stat string) {
		files := map[string]any{"proc/self/cgroup": cgroups}
		for name, content := range map[string]string{
			"fs/cgroup/a/memory.max": total, "fs/cgroup/a/memory.current": used, "fs/cgroup/a/memory.stat": stat, "fs/cgroup/a/cpu.max": cpu,
			"fs/cgroup/memory/a/memory.limit_in_bytes": used, "fs/cgroup/memory/a/memory.stat": stat,
			"class/drm/card0/device/mem_info_vram_total": used, "class/drm/card0/device/mem_info_vram_used": total,
			"class/drm/card0/device/mem_info_gtt_total": total, "class/drm/card0/device/product_name": smi,
		} {
			files["sys/"+name] = content
		}
		p := system(files)
		p.Run = func(context.Context, ...string) (string, error) { return smi, nil }
		host := messages.Machine{Cores: 16, RAMTotal: 64 * GiB, RAMFree: 60 * GiB}
		m := host
		p.applyCgroup(&m)
		require.True(t, m.RAMFree <= m.RAMTotal && m.RAMTotal <= host.RAMTotal && 1 <= m.Cores && m.Cores <= host.Cores, "%+v", m)
		require.Equal(t, m.Cores < host.Cores || m.RAMTotal < host.RAMTotal, m.Limited)

		nvidia, _ := p.nvidia(t.Context(), m)
		amd, _ := p.amd(t.Context(), m)
		for _, gpu := range append(append(nvidia, amd...), AppleGPU(m, total)) {
			require.True(t, gpu.Free <= gpu.Total && gpu.Total <= mostVRAM && (!gpu.Unified || gpu.Total <= m.RAMTotal), "%+v", gpu)
			require.Equal(t, messages.Clean(gpu.Name), gpu.Name)
		}
	})
}
