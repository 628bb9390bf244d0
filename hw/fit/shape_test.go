package fit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/gguf"
	"bcode/bench/rig"
	"bcode/messages"
	"bcode/store/config"
)

func TestEachCacheTypeIsKnown(t *testing.T) {
	for _, name := range config.CacheTypes {
		assert.Equal(t, name, strings.ToLower(ggmlType(name).String()))
	}
}

func TestAModelInParts(t *testing.T) {
	split, err := filepath.Abs("../../.tools/llama/bin/llama-gguf-split")
	require.NoError(t, err)
	if _, err := os.Stat(split); err != nil {
		rig.Lacks(t, "llama.cpp from `make agents`")
	}
	base := filepath.Join(t.TempDir(), "m")
	require.NoError(t, gguf.Parrot(base, []string{"hi"}, 64))
	require.NoError(t, rig.Run(exec.Command(split, "--split-max-tensors", "16", base, base)).Err())
	first, last := base+"-00001-of-00002.gguf", base+"-00002-of-00002.gguf"
	_, err = Read(first)
	require.NoError(t, err)
	_, err = Read(last)
	assert.ErrorContains(t, err, "a later part of "+first)

	info, err := os.Stat(last)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(last, info.Size()-100))
	_, err = Read(first)
	assert.ErrorContains(t, err, "cut short")
}

// FuzzRead overwrites a place in the header of a real model, outside its long lists of tokens.
func FuzzRead(f *testing.F) {
	path := filepath.Join(f.TempDir(), "m.gguf")
	require.NoError(f, gguf.Parrot(path, []string{"hi"}, 32))
	raw, err := os.ReadFile(path)
	require.NoError(f, err)
	whole := string(raw)
	lists, tensors := strings.Index(whole, "tokenizer.ggml.tokens"), strings.Index(whole, "token_embd.weight")
	f.Add(uint16(0), "GGUF")
	for _, key := range []string{"context_length", "embedding_length", "feed_forward_length", "block_count", "head_count", "head_count_kv"} {
		const typeBytes = 4
		for _, value := range []string{"\x00\x00\x00\x00", "\xff\xff\xff\xff"} {
			f.Add(uint16(strings.Index(whole, key)+len(key)+typeBytes), value)
		}
	}
	f.Add(uint16(lists+len("token_embd.weight")), "\x01")

	f.Fuzz(func(t *testing.T, place uint16, patch string) {
		const tensorBytes = 1400
		at, damaged := int(place)%(lists+tensorBytes), []byte(whole)
		if at >= lists {
			at += tensors - lists
		}
		copy(damaged[at:], patch)
		require.NoError(t, os.WriteFile(path, damaged, 0o600))
		shape, err := Read(path)
		if err != nil {
			require.ErrorContains(t, err, "cannot use "+path)
			return
		}
		weights := shape.Input + shape.Output
		for _, layer := range shape.Layers {
			weights += layer.Dense + layer.Experts
		}
		require.LessOrEqual(t, weights, uint64(len(whole)))
		m := machine(16, card(8, 8))
		for _, wish := range []Wish{{}, {Context: 1 << 24, Exact: true, CacheType: "q4_0"}} {
			if fit := Place(m, shape, wish); fit.Level != messages.FitTooLarge {
				require.True(t, fit.RAMBytes <= m.RAMFree && fit.VRAMBytes <= m.GPUs[0].Free && fit.Context > 0, "%+v", fit)
			}
		}
	})
}
