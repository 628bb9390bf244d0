package llama

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/hw"
	"bcode/messages"
)

const devices = `Available devices:
  CUDA0: NVIDIA GeForce RTX 4090 (24080 MiB, 23000 MiB free)
  CUDA1: NVIDIA GeForce RTX 3060 (11908 MiB, 9000 MiB free)
  BLAS: MKL (0 MiB, 0 MiB free)
`

func card(name string, total, free uint64) messages.GPU {
	return messages.GPU{Name: name, Total: total * hw.MiB, Free: free * hw.MiB}
}

var cards = []messages.GPU{card("3060", 12288, 12000), card("hidden", 16384, 16000), card("4090", 24564, 24000)}

func TestCardsAreTakenAsTheServerListsThem(t *testing.T) {
	assert.Equal(t, []messages.GPU{card("4090", 24564, 23000), card("3060", 12288, 9000)}, usable(cards, devices))
	assert.Empty(t, usable(cards, "  BLAS: MKL (0 MiB, 0 MiB free)\n"))
}

func FuzzDevices(f *testing.F) {
	f.Add(devices)
	f.Fuzz(func(t *testing.T, listed string) {
		seen := map[string]bool{}
		for _, gpu := range usable(cards, listed) {
			require.False(t, seen[gpu.Name], "a card counts once")
			require.LessOrEqual(t, gpu.Free, gpu.Total)
			seen[gpu.Name] = true
		}
	})
}
