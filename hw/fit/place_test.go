package fit

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/hw"
	"bcode/messages"
	"bcode/store/catalog"
)

// machine has a tenth of its RAM in use.
func machine(ramGiB uint64, gpus ...messages.GPU) messages.Machine {
	return messages.Machine{Cores: 8, RAMTotal: ramGiB * hw.GiB, RAMFree: ramGiB * hw.GiB / 10 * 9, GPUs: gpus}
}

func card(totalGiB, freeGiB uint64) messages.GPU {
	return messages.GPU{Total: totalGiB * hw.GiB, Free: freeGiB * hw.GiB}
}

func apple(ramGiB uint64) messages.Machine { return machine(ramGiB, hw.AppleGPU(machine(ramGiB), "")) }

func TestPlacements(t *testing.T) {
	const moe, dense, small, tiny = "qwen3.6-35b-a3b", "qwen3.8-27b", "qwen3.5-9b", "qwen3.5-4b"
	const gpu, offload, split, cpu, tooLarge = messages.FitGPU, messages.FitOffload, messages.FitSplit, messages.FitCPU, messages.FitTooLarge
	for name, c := range map[string]struct {
		machine                messages.Machine
		moe, dense, small      messages.FitLevel
		recommended, arguments string
	}{
		"no GPU, 8 GiB":      {machine(8), tooLarge, tooLarge, tooLarge, tiny, "--n-gpu-layers 0 --threads 8"},
		"no GPU, 64 GiB":     {machine(64), cpu, cpu, cpu, tiny, "--n-gpu-layers 0"},
		"8 GiB card":         {machine(32, card(8, 8)), offload, split, split, moe, "--n-cpu-moe"},
		"24 GiB card":        {machine(64, card(24, 24)), gpu, gpu, gpu, moe, "--n-gpu-layers 41"},
		"80 GiB card":        {machine(128, card(80, 80)), gpu, gpu, gpu, moe, "--ctx-size 131072 --n-gpu-layers 41"},
		"a card half in use": {machine(64, card(24, 12)), offload, split, gpu, moe, "--n-cpu-moe"},
		"two cards":          {machine(64, card(16, 16), card(12, 12)), gpu, gpu, gpu, moe, "--tensor-split 16000,11904"},
		"an APU":             {machine(32, messages.GPU{Total: 16 * hw.GiB, Free: 16 * hw.GiB, Unified: true}), offload, split, gpu, moe, "--n-cpu-moe"},
		"Apple, 16 GiB":      {apple(16), tooLarge, tooLarge, gpu, small, "--n-gpu-layers 41"},
		"Apple, 64 GiB":      {apple(64), gpu, gpu, gpu, moe, "--n-gpu-layers 41"},
		"a 4 GiB container":  {machine(4), tooLarge, tooLarge, tooLarge, "", ""},
	} {
		models := catalog.Choices{}.Models()
		var fits []messages.Fit
		levels := map[string]messages.FitLevel{}
		for _, model := range models {
			fit := Place(c.machine, Guess(model), WishFor(model, 0, ""))
			fits, levels[model.Name] = append(fits, fit), fit.Level
			assert.NotEmpty(t, fit.Why)
		}
		assert.Equal(t, []messages.FitLevel{c.moe, c.dense, c.small}, []messages.FitLevel{levels[moe], levels[dense], levels[small]}, name)
		if best := Recommend(models, fits); c.recommended == "" {
			assert.Equal(t, -1, best, name)
		} else {
			assert.Equal(t, c.recommended, models[best].Name, name)
			assert.Contains(t, strings.Join(fits[best].Args, " "), c.arguments, name)
		}
	}
}

func TestPlacementsStayWithinFreeMemoryAndStepDownEnds(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	models := catalog.Choices{}.Models()
	for range 2000 {
		m, model := machine(2+random.Uint64N(128)), models[random.IntN(len(models))]
		var vram uint64
		for range random.IntN(3) {
			m.GPUs = append(m.GPUs, card(96, random.Uint64N(40)))
			vram += m.GPUs[len(m.GPUs)-1].Free
		}
		wish := WishFor(model, 0, "")
		for steps, ok := 0, true; ok; steps++ {
			require.Less(t, steps, 40)
			fit := Place(m, Guess(model), wish)
			if fit.Level == messages.FitTooLarge {
				break
			}
			require.LessOrEqual(t, fit.RAMBytes, m.RAMFree)
			require.LessOrEqual(t, fit.VRAMBytes, vram)
			require.Greater(t, fit.RAMBytes+fit.VRAMBytes, model.Bytes)
			require.Equal(t, slices.Contains(fit.Args, "--cache-type-v"), slices.Contains(fit.Args, "--flash-attn"))
			wish.Ceiling, ok = StepDown(fit, wish.Ceiling, true)
		}
	}
}
