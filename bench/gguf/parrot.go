package gguf

import (
	"fmt"
	"slices"
)

const chatML = `{% for m in messages %}<|im_start|>{{ m.role }}
{{ m.content }}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}`

// Parrot writes a real Llama model that answers anything with words, which must
// differ. Its layers are all zeros, and its output maps each word to the next.
// hidden is the size of those layers, and so sets how slow it is.
func Parrot(path string, words []string, hidden int) error {
	tokens := []string{"<unk>", "<|im_start|>", "<|im_end|>"}
	kinds := []int32{unknownToken, controlToken, controlToken}
	add := func(token string, kind int32) { tokens, kinds = append(tokens, token), append(kinds, kind) }
	for b := range 256 {
		add(fmt.Sprintf("<0x%02X>", b), byteToken)
	}
	// Pairs of letters halve the length of a prompt.
	letters := []rune("▁abcdefghijklmnopqrstuvwxyz")
	for _, first := range letters {
		add(string(first), normalToken)
		for _, second := range letters {
			add(string(first)+string(second), normalToken)
		}
	}
	const end = 2
	var chain []int
	for i, word := range words {
		if i > 0 {
			word = "▁" + word
		}
		if !slices.Contains(tokens, word) {
			add(word, normalToken)
		}
		chain = append(chain, slices.Index(tokens, word))
	}

	width := (len(words)/32 + 1) * 32
	s := shape{Context: 1 << 17, Width: width, Hidden: hidden, Layers: 2, Heads: width / 32, KVHeads: width / 32, Epsilon: 1e-5, Theta: 10000, BOS: 1, EOS: end}
	f := newLlama(s, tokens, kinds, chatML)
	f.text("tokenizer.ggml.model", "llama")
	f.list("tokenizer.ggml.scores", typeFloat32, len(tokens), raw(make([]float32, len(tokens))))

	// Dimension 0 stands for any other token, and dimension n for the nth word.
	embeddings, output := make([]float32, len(tokens)*width), make([]float32, len(tokens)*width)
	for token := range tokens {
		embeddings[token*width+1+slices.Index(chain, token)] = 1
	}
	for n, next := range append(chain, end) {
		output[next*width+n] = 100
	}
	w, h, vocabulary := uint64(width), uint64(hidden), uint64(len(tokens))
	f.tensors = []tensor{
		{name: "token_embd.weight", dims: []uint64{w, vocabulary}, data: raw(embeddings)},
		{name: "output_norm.weight", dims: []uint64{w}, data: raw(slices.Repeat([]float32{1}, width))},
		{name: "output.weight", dims: []uint64{w, vocabulary}, data: raw(output)},
	}
	for layer := range s.Layers {
		for name, dims := range map[string][]uint64{
			"attn_norm": {w}, "attn_q": {w, w}, "attn_k": {w, w}, "attn_v": {w, w}, "attn_output": {w, w},
			"ffn_norm": {w}, "ffn_gate": {w, h}, "ffn_up": {w, h}, "ffn_down": {h, w},
		} {
			f.tensors = append(f.tensors, tensor{name: fmt.Sprintf("blk.%d.%s.weight", layer, name), dims: dims})
		}
	}
	return f.write(path)
}
