package llama

import (
	"context"
	"io/fs"
	"math"
	"os"
	"slices"
	"strconv"

	"bcode/actors/kit/lazy"
	"bcode/hw"
	"bcode/messages"
	"bcode/supervisors/proc"
)

// Probe finds the hardware.
func (h Host) Probe(ctx context.Context) messages.Machine {
	return hw.Prober{System: os.DirFS("/"), DataDir: h.Home.Models(), Run: func(ctx context.Context, argv ...string) (string, error) {
		spec, err := proc.Command(argv, "/", h.Env)
		if err != nil {
			return "", fs.ErrNotExist
		}
		return h.Runner.Output(ctx, spec)
	}}.Probe(ctx)
}

// Machine is Probe, with only the GPUs that the installed server can use.
func (h Host) Machine(ctx context.Context) messages.Machine {
	machine := h.Probe(ctx)
	if len(machine.GPUs) == 0 {
		return machine
	} else if len(machine.GPUs) > 1 {
		h.Known = nil // its figures of free memory are needed
	}
	listed, err := h.ask(ctx, "--list-devices")
	if err != nil {
		return machine
	}
	if machine.GPUs = usable(machine.GPUs, listed); len(machine.GPUs) == 0 {
		machine.Problems = append(machine.Problems, "this llama-server cannot use the GPU; `bcode setup --only inference --force` builds one")
	}
	return machine
}

// A BLAS library is listed as a device too, with no memory.
var device = lazy.Regexp(`\(([1-9]\d{0,8}) MiB, (\d{1,9}) MiB free\)`)

// usable keeps the GPUs that the server lists, in its order, which is that of --tensor-split.
// CUDA puts the fastest first and obeys CUDA_VISIBLE_DEVICES, and nvidia-smi does neither.
// The two name a card differently, so it is known by its size.
func usable(probed []messages.GPU, listed string) (gpus []messages.GPU) {
	devices := device().FindAllStringSubmatch(listed, -1)
	if len(devices) == 0 {
		return []messages.GPU{}
	} else if len(probed) == 1 {
		return probed
	}
	const tolerance = 0.15
	left := slices.Clone(probed)
	for _, figures := range devices {
		total, _ := strconv.ParseUint(figures[1], 10, 64) // the pattern takes only what parses
		free, _ := strconv.ParseUint(figures[2], 10, 64)
		nearest, least := -1, tolerance
		for i, gpu := range left {
			if off := math.Abs(float64(total*hw.MiB)/float64(gpu.Total) - 1); off < least {
				nearest, least = i, off
			}
		}
		if nearest < 0 {
			continue
		}
		gpu := left[nearest]
		if !gpu.Unified {
			gpu.Free = min(free*hw.MiB, gpu.Total)
		}
		gpus, left = append(gpus, gpu), slices.Delete(left, nearest, nearest+1)
	}
	if gpus == nil {
		return probed
	}
	return gpus
}
