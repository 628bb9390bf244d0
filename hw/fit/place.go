package fit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"bcode/hw"
	"bcode/messages"
	"bcode/store/catalog"
)

const (
	defaultContext = 32768
	// A context is halved to fit, down to leastUsefulContext. Only running out of
	// memory takes it further, to leastContext.
	leastUsefulContext = 8192
	leastContext       = 2048

	// serverBytes is llama-server's own code and tokenizer. gpuHostBytes is what a
	// GPU's driver adds in RAM, and cardBytes what it takes of each card.
	serverBytes  = 128 * hw.MiB
	gpuHostBytes = 512 * hw.MiB
	cardBytes    = 512 * hw.MiB
	// cardSpare is left free on each card, for the desktop and for error.
	cardSpare = 384 * hw.MiB
	// Beyond mostThreads, memory is the limit and more threads only contend.
	mostThreads = 16
)

// Wish is what the user, or else the model's profile, asks for. Zero values are left to bcode.
type Wish struct {
	Context   int
	CacheType string
	// Exact forbids a smaller context in order to fit.
	Exact   bool
	Ceiling messages.Ceiling
}

// WishFor puts the user's settings over a model's own.
func WishFor(model catalog.Model, context int, cacheType string) Wish {
	return Wish{Context: cmp.Or(context, model.Context), CacheType: cmp.Or(cacheType, model.CacheType), Exact: context != 0}
}

// Place finds the best placement that fits in the memory that is free.
func Place(machine messages.Machine, shape Shape, wish Wish) messages.Fit {
	wish.CacheType = cmp.Or(wish.CacheType, "f16")
	wanted := cmp.Or(wish.Context, defaultContext)
	if shape.MaxContext > 0 && !wish.Exact {
		wanted = min(wanted, shape.MaxContext)
	}
	context := min(wanted, cmp.Or(wish.Ceiling.Context, wanted))
	if machine.RAMTotal == 0 {
		return messages.Fit{Level: messages.FitUnknown, Context: context, Args: []string{"--ctx-size", strconv.Itoa(context)}, Why: "this machine's memory could not be measured"}
	}
	fit := placeAt(machine, shape, wish, context)
	for fit.Level == messages.FitTooLarge && !wish.Exact && context/2 >= leastUsefulContext {
		context /= 2
		fit = placeAt(machine, shape, wish, context)
	}
	if context < wanted {
		fit.Why += fmt.Sprintf("; the context is cut from %d to %d", wanted, context)
	}
	if wish.Ceiling != (messages.Ceiling{}) {
		fit.Why += "; a larger placement ran out of memory"
	}
	if shape.Estimated {
		fit.Why += "; estimated from the profile, until the file is here"
	}
	return fit
}

// budget is the memory that a model may take.
type budget struct {
	ram, vram uint64
	// cards holds each usable card's part of vram.
	cards []uint64
	// unified means that vram comes out of ram.
	unified bool
}

func budgetOf(machine messages.Machine, ceiling messages.Ceiling) budget {
	// What is free, less some room for the user's other work to grow.
	b := budget{ram: machine.RAMFree - min(machine.RAMFree, machine.RAMTotal/8, 2*hw.GiB)}
	b.unified = !slices.ContainsFunc(machine.GPUs, func(gpu messages.GPU) bool { return !gpu.Unified })
	for _, gpu := range machine.GPUs {
		if gpu.Unified == b.unified {
			room := gpu.Free - min(gpu.Free, cardSpare)
			b.cards, b.vram = append(b.cards, room), b.vram+room
		}
	}
	b.vram = min(b.vram, cmp.Or(ceiling.VRAMBytes, b.vram))
	return b
}

// layout puts the last onGPU layers on the GPU, and the experts of the first expertsInRAM in RAM.
type layout struct{ onGPU, expertsInRAM int }

func (l layout) needs(shape Shape, cache, compute uint64, cards int) (ram, vram uint64) {
	ram = serverBytes + shape.Input
	count := len(shape.Layers)
	for i, layer := range shape.Layers {
		own := layer.Dense + cache/uint64(count)
		switch {
		case i < count-l.onGPU:
			ram += own + layer.Experts
		case i < l.expertsInRAM:
			vram, ram = vram+own, ram+layer.Experts
		default:
			vram += own + layer.Experts
		}
	}
	if l.onGPU == 0 {
		return ram + shape.Output + compute, 0
	}
	if shape.Tied {
		vram += shape.Input
	}
	return ram + gpuHostBytes, vram + shape.Output + uint64(cards)*(compute+cardBytes)
}

// layouts are in order of speed. Experts leave the GPU before layers do, since
// each token uses only a few of them.
func layouts(shape Shape) (all []layout) {
	count, experts := len(shape.Layers), 0
	if slices.ContainsFunc(shape.Layers, func(layer Layer) bool { return layer.Experts > 0 }) {
		experts = count
	}
	for inRAM := range experts + 1 {
		all = append(all, layout{count, inRAM})
	}
	for onGPU := count - 1; onGPU > 0; onGPU-- {
		all = append(all, layout{onGPU, experts})
	}
	return append(all, layout{})
}

func placeAt(machine messages.Machine, shape Shape, wish Wish, context int) messages.Fit {
	b := budgetOf(machine, wish.Ceiling)
	cache, compute := shape.Working(context, wish.CacheType)
	fit := messages.Fit{Level: messages.FitTooLarge, Context: context}
	var l layout
	for _, l = range layouts(shape) {
		fit.RAMBytes, fit.VRAMBytes = l.needs(shape, cache, compute, len(b.cards))
		fromRAM := fit.RAMBytes
		if b.unified {
			fromRAM += fit.VRAMBytes
		}
		if (l.onGPU == 0 || (len(b.cards) > 0 && fit.VRAMBytes <= b.vram)) && fromRAM <= b.ram {
			fit.Level, fit.Why = describe(l, len(shape.Layers), len(b.cards) > 0)
			break
		}
	}
	size := humanize.IBytes
	switch {
	case fit.Level == messages.FitTooLarge:
		fit.Why = fmt.Sprintf("it needs %s, and %s of RAM can be spared", size(fit.RAMBytes), size(b.ram))
		if len(b.cards) > 0 && !b.unified {
			fit.Why += " beside " + size(b.vram) + " of VRAM"
		}
	case l.onGPU > 0:
		fit.Why += fmt.Sprintf(": %s of %s usable VRAM, and %s of RAM", size(fit.VRAMBytes), size(b.vram), size(fit.RAMBytes))
	default:
		fit.Why += fmt.Sprintf(": %s of %s usable RAM", size(fit.RAMBytes), size(b.ram))
	}
	fit.Args = arguments(l, shape, b, min(max(machine.Cores, 1), mostThreads), context, wish.CacheType)
	return fit
}

func describe(l layout, count int, hasGPU bool) (messages.FitLevel, string) {
	switch {
	case l.onGPU == count && l.expertsInRAM == 0:
		return messages.FitGPU, "all of it fits on the GPU"
	case l.onGPU == count:
		return messages.FitOffload, fmt.Sprintf("every layer is on the GPU, with the experts of %d of %d in RAM", l.expertsInRAM, count)
	case l.onGPU > 0:
		return messages.FitSplit, fmt.Sprintf("%d of %d layers fit on the GPU", l.onGPU, count)
	case hasGPU:
		return messages.FitCPU, "the GPU has no room for a layer, so it runs on the CPU"
	}
	return messages.FitCPU, "there is no GPU to use, so it runs on the CPU"
}

func arguments(l layout, shape Shape, b budget, threads, context int, cacheType string) []string {
	// llama.cpp counts the output as one more layer, and moves it first.
	offloaded := l.onGPU + min(l.onGPU, 1)
	// One slot gets the whole context, and a cache of old prompts would add up to 8 GiB.
	args := []string{"--ctx-size", strconv.Itoa(context), "--n-gpu-layers", strconv.Itoa(offloaded), "--threads", strconv.Itoa(threads), "--parallel", "1", "--cache-ram", "0"}
	if l.expertsInRAM > 0 {
		args = append(args, "--n-cpu-moe", strconv.Itoa(min(l.expertsInRAM, len(shape.Layers))))
	}
	if l.onGPU > 0 && len(b.cards) > 1 {
		var shares []string
		for _, room := range b.cards {
			shares = append(shares, strconv.FormatUint(room/hw.MiB, 10))
		}
		args = append(args, "--tensor-split", strings.Join(shares, ","))
	}
	if cacheType != "f16" {
		// A quantised V cache crashes the server without flash attention.
		args = append(args, "--cache-type-k", cacheType, "--cache-type-v", cacheType, "--flash-attn", "on")
	}
	return args
}

// StepDown gives the next ceiling after a placement ran out of memory. ok is false at the bottom.
func StepDown(failed messages.Fit, ceiling messages.Ceiling, onGPU bool) (_ messages.Ceiling, ok bool) {
	if onGPU && failed.VRAMBytes > 0 {
		ceiling.VRAMBytes = failed.VRAMBytes / 5 * 4
		return ceiling, true
	}
	ceiling.Context = failed.Context / 2
	return ceiling, ceiling.Context >= leastContext
}

var levels = []messages.FitLevel{messages.FitGPU, messages.FitOffload, messages.FitSplit, messages.FitCPU, messages.FitUnknown}

// Recommend returns the index of the model to suggest, or -1 if none fits. The
// first model is the default. fits[i] is the fit of models[i].
func Recommend(models []catalog.Model, fits []messages.Fit) int {
	var candidates []int
	for i, model := range models {
		if model.Status != catalog.InReview && model.Status != catalog.Added && fits[i].Level != messages.FitTooLarge {
			candidates = append(candidates, i)
		}
	}
	fast := func(i int) bool { return fits[i].Level == messages.FitGPU || fits[i].Level == messages.FitOffload }
	if len(candidates) == 0 {
		return -1
	} else if candidates[0] == 0 && fast(0) {
		return 0
	}
	return slices.MinFunc(candidates, func(a, b int) int {
		if byLevel := slices.Index(levels, fits[a].Level) - slices.Index(levels, fits[b].Level); byLevel != 0 {
			return byLevel
		}
		if !fast(a) {
			return cmp.Compare(fits[a].RAMBytes+fits[a].VRAMBytes, fits[b].RAMBytes+fits[b].VRAMBytes)
		}
		return cmp.Or(strings.Compare(string(models[b].Status), string(models[a].Status)), cmp.Compare(models[b].Params, models[a].Params))
	})
}
