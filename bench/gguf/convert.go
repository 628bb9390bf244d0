package gguf

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var tensorNames = strings.NewReplacer(
	"model.embed_tokens", "token_embd", "model.norm", "output_norm", "lm_head", "output", "model.layers.", "blk.",
	"input_layernorm", "attn_norm", "post_attention_layernorm", "ffn_norm",
	"self_attn.q_proj", "attn_q", "self_attn.k_proj", "attn_k", "self_attn.v_proj", "attn_v", "self_attn.o_proj", "attn_output",
	"mlp.gate_proj", "ffn_gate", "mlp.up_proj", "ffn_up", "mlp.down_proj", "ffn_down")

// Convert writes a SmolLM2 checkpoint in dir as a GGUF file of 32-bit weights.
func Convert(dir, path string) error {
	var s shape
	var tokenizer struct {
		Model struct {
			Vocab  map[string]int
			Merges []string
		}
		Added []struct{ ID int } `json:"added_tokens"`
	}
	var chat struct {
		Template string `json:"chat_template"`
	}
	weights, err := os.ReadFile(filepath.Join(dir, "model.safetensors"))
	if err := cmp.Or(err, readJSON(dir, "config.json", &s), readJSON(dir, "tokenizer.json", &tokenizer), readJSON(dir, "tokenizer_config.json", &chat)); err != nil {
		return err
	}
	tokens := make([]string, len(tokenizer.Model.Vocab))
	for token, id := range tokenizer.Model.Vocab {
		tokens[id] = token
	}
	kinds := slices.Repeat([]int32{normalToken}, len(tokens))
	for _, added := range tokenizer.Added {
		kinds[added.ID] = controlToken
	}
	f := newLlama(s, tokens, kinds, chat.Template)
	f.text("tokenizer.ggml.model", "gpt2")
	f.text("tokenizer.ggml.pre", "smollm")
	f.texts("tokenizer.ggml.merges", tokenizer.Model.Merges)

	// A safetensors file is the length of its index, the index, and the data.
	var index map[string]struct {
		Dtype   string
		Shape   []uint64
		Offsets [2]uint64 `json:"data_offsets"`
	}
	dataStart := 8 + le.Uint64(weights)
	if err := json.Unmarshal(weights[8:dataStart], &index); err != nil {
		return err
	}
	delete(index, "__metadata__")
	for _, name := range slices.Sorted(maps.Keys(index)) {
		entry := index[name]
		if entry.Dtype != "BF16" {
			return fmt.Errorf("cannot convert %s, which is %s", name, entry.Dtype)
		}
		data := widen(weights[dataStart+entry.Offsets[0] : dataStart+entry.Offsets[1]])
		if strings.Contains(name, "q_proj") || strings.Contains(name, "k_proj") {
			data = interleave(data, 4*s.Width, s.Width/s.Heads)
		}
		slices.Reverse(entry.Shape)
		f.tensors = append(f.tensors, tensor{name: tensorNames.Replace(name), dims: entry.Shape, data: data})
	}
	return f.write(path)
}

func readJSON[T any](dir, name string, into *T) error {
	content, err := os.ReadFile(filepath.Join(dir, name))
	return cmp.Or(err, json.Unmarshal(content, into))
}

// widen turns bfloat16 into float32, of which it is the upper half.
func widen(narrow []byte) []byte {
	wide := make([]byte, 2*len(narrow))
	for i := 0; i < len(narrow); i += 2 {
		copy(wide[2*i+2:], narrow[i:i+2])
	}
	return wide
}

// interleave reorders each head's rows. Hugging Face rotates a head's two halves
// against each other, and llama.cpp rotates neighbours.
func interleave(rows []byte, rowBytes, headRows int) []byte {
	out := make([]byte, 0, len(rows))
	for head := range slices.Chunk(rows, rowBytes*headRows) {
		for i := range headRows / 2 {
			out = append(append(out, head[i*rowBytes:][:rowBytes]...), head[(i+headRows/2)*rowBytes:][:rowBytes]...)
		}
	}
	return out
}
