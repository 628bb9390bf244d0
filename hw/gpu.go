package hw

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"strconv"
	"strings"
	"time"

	"bcode/messages"
)

const (
	MiB = 1 << 20
	GiB = 1 << 30
)

const (
	probeTimeout = 5 * time.Second
	// mostVRAM is more than any card has, so a larger figure is nonsense.
	mostVRAM = 4096 * GiB
	// An AMD part with less of its own is an APU, whose real pool is borrowed RAM.
	leastDiscreteVRAM = 3 * GiB
)

func (p Prober) run(ctx context.Context, argv ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, fmt.Errorf("no answer within %s", probeTimeout))
	defer cancel()
	out, err := p.Run(ctx, argv...)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return out, err
}

func (p Prober) nvidia(ctx context.Context, m messages.Machine) (gpus []messages.GPU, err error) {
	out, err := p.run(ctx, "nvidia-smi", "--query-gpu=name,memory.total,memory.free", "--format=csv,noheader,nounits")
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(strings.TrimSpace(out)) {
		gpu, ok := parseNvidia(line, m)
		if !ok {
			err = fmt.Errorf("cannot read the line %q", strings.TrimSpace(line))
			continue
		}
		gpus = append(gpus, gpu)
	}
	return gpus, err
}

func parseNvidia(line string, m messages.Machine) (messages.GPU, bool) {
	fields := strings.Split(line, ",")
	if len(fields) < 3 {
		return messages.GPU{}, false
	}
	figures := fields[len(fields)-2:]
	gpu := messages.GPU{Vendor: "nvidia", Name: messages.Brief(strings.Join(fields[:len(fields)-2], ","), 80)}
	if strings.TrimSpace(figures[0]) == "[N/A]" {
		gpu.Total, gpu.Free, gpu.Unified = m.RAMTotal, m.RAMFree, true
		return gpu, true
	}
	total, totalErr := strconv.ParseUint(strings.TrimSpace(figures[0]), 10, 32)
	free, freeErr := strconv.ParseUint(strings.TrimSpace(figures[1]), 10, 32)
	gpu.Total, gpu.Free = total*MiB, free*MiB
	return gpu, cmp.Or(totalErr, freeErr) == nil && plausible(gpu)
}

func plausible(gpu messages.GPU) bool {
	return gpu.Total > 0 && gpu.Total <= mostVRAM && gpu.Free <= gpu.Total
}

func (p Prober) amd(_ context.Context, m messages.Machine) (gpus []messages.GPU, err error) {
	cards, _ := fs.Glob(p.System, "sys/class/drm/card*/device/mem_info_vram_total")
	for _, card := range cards {
		dir := path.Dir(card)
		pool := func(kind string) (total, free uint64) {
			total, _ = p.number(path.Join(dir, "mem_info_"+kind+"_total"), "")
			used, _ := p.number(path.Join(dir, "mem_info_"+kind+"_used"), "")
			return total, total - min(total, used)
		}
		name, _ := fs.ReadFile(p.System, path.Join(dir, "product_name"))
		gpu := messages.GPU{Vendor: "amd", Name: cmp.Or(messages.Brief(string(name), 80), "AMD "+path.Base(path.Dir(dir)))}
		gpu.Total, gpu.Free = pool("vram")
		if !plausible(gpu) {
			err = fmt.Errorf("cannot read /%s", card)
			continue
		}
		if borrowed, free := pool("gtt"); gpu.Total < leastDiscreteVRAM && borrowed > gpu.Total {
			gpu.Total, gpu.Free, gpu.Unified = min(borrowed, m.RAMTotal), min(free, m.RAMFree), true
		}
		gpus = append(gpus, gpu)
	}
	return gpus, err
}

func (p Prober) apple(ctx context.Context, m messages.Machine) ([]messages.GPU, error) {
	if runtime.GOOS != "darwin" || runtime.GOARCH != "arm64" {
		return nil, nil
	}
	limit, _ := p.run(ctx, "/usr/sbin/sysctl", "-n", "iogpu.wired_limit_mb") // older systems lack the setting
	return []messages.GPU{AppleGPU(m, limit)}, nil
}

// AppleGPU gives the GPU the share of RAM that the user has set, or else two thirds.
func AppleGPU(m messages.Machine, wiredLimitMiB string) messages.GPU {
	limit, _ := strconv.ParseUint(strings.TrimSpace(wiredLimitMiB), 10, 32)
	share := min(cmp.Or(limit*MiB, m.RAMTotal/3*2), m.RAMTotal)
	return messages.GPU{Vendor: "apple", Name: cmp.Or(m.CPU, "Apple GPU"), Total: share, Free: min(share, m.RAMFree), Unified: true}
}
