// Package gguf makes model files for tests and benchmarks.
package gguf

import (
	"bufio"
	"encoding/binary"
	"errors"
	"os"
)

const alignment = 32

// GGUF's codes for the types of values, and for a tensor of float32.
const (
	typeUint32, typeInt32, typeFloat32, typeBool, typeString, typeArray = 4, 5, 6, 7, 8, 9

	tensorF32 = 0
)

// file is a GGUF file being put together.
type file struct {
	keys    uint64
	meta    []byte
	tensors []tensor
}

// tensor has its dimensions innermost first. With no data, it is all zeros.
type tensor struct {
	name string
	dims []uint64
	data []byte
}

func (t tensor) size() uint64 {
	size := uint64(4)
	for _, dim := range t.dims {
		size *= dim
	}
	return size
}

var le = binary.LittleEndian

func appendString(to []byte, s string) []byte {
	return append(le.AppendUint64(to, uint64(len(s))), s...)
}

func (f *file) set(key string, kind uint32, value []byte) {
	f.keys++
	f.meta = append(le.AppendUint32(appendString(f.meta, key), kind), value...)
}

func raw[T any](value T) []byte {
	encoded, _ := binary.Append(nil, le, value) // every caller's type has a fixed size
	return encoded
}

func (f *file) text(key, value string)      { f.set(key, typeString, appendString(nil, value)) }
func (f *file) count(key string, value int) { f.set(key, typeUint32, raw(uint32(value))) }
func (f *file) float(key string, v float32) { f.set(key, typeFloat32, raw(v)) }
func (f *file) flag(key string, value bool) { f.set(key, typeBool, raw(value)) }
func (f *file) list(key string, kind uint32, length int, items []byte) {
	f.set(key, typeArray, append(le.AppendUint64(raw(kind), uint64(length)), items...))
}

func (f *file) texts(key string, values []string) {
	var items []byte
	for _, value := range values {
		items = appendString(items, value)
	}
	f.list(key, typeString, len(values), items)
}

// shape is a Llama model's, with the names that Hugging Face's config.json has.
type shape struct {
	Context int     `json:"max_position_embeddings"`
	Width   int     `json:"hidden_size"`
	Hidden  int     `json:"intermediate_size"`
	Layers  int     `json:"num_hidden_layers"`
	Heads   int     `json:"num_attention_heads"`
	KVHeads int     `json:"num_key_value_heads"`
	Epsilon float32 `json:"rms_norm_eps"`
	Theta   float32 `json:"rope_theta"`
	BOS     int     `json:"bos_token_id"`
	EOS     int     `json:"eos_token_id"`
}

// The kinds of token.
const normalToken, unknownToken, controlToken, byteToken int32 = 1, 2, 3, 6

func newLlama(s shape, tokens []string, kinds []int32, template string) *file {
	f := &file{}
	f.text("general.architecture", "llama")
	f.count("llama.context_length", s.Context)
	f.count("llama.embedding_length", s.Width)
	f.count("llama.feed_forward_length", s.Hidden)
	f.count("llama.block_count", s.Layers)
	f.count("llama.attention.head_count", s.Heads)
	f.count("llama.attention.head_count_kv", s.KVHeads)
	f.count("llama.rope.dimension_count", s.Width/s.Heads)
	f.float("llama.attention.layer_norm_rms_epsilon", s.Epsilon)
	f.float("llama.rope.freq_base", s.Theta)
	f.texts("tokenizer.ggml.tokens", tokens)
	f.list("tokenizer.ggml.token_type", typeInt32, len(kinds), raw(kinds))
	f.count("tokenizer.ggml.bos_token_id", s.BOS)
	f.count("tokenizer.ggml.eos_token_id", s.EOS)
	f.flag("tokenizer.ggml.add_bos_token", false)
	f.text("tokenizer.chat_template", template)
	return f
}

func padding(size uint64) uint64 { return -size % alignment }

func (f *file) write(path string) error {
	head := append(le.AppendUint64(le.AppendUint64(le.AppendUint32([]byte("GGUF"), 3), uint64(len(f.tensors))), f.keys), f.meta...)
	var offset uint64
	for _, t := range f.tensors {
		head = append(le.AppendUint32(appendString(head, t.name), uint32(len(t.dims))), raw(t.dims)...)
		head = le.AppendUint64(le.AppendUint32(head, tensorF32), offset)
		offset += t.size() + padding(t.size())
	}
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	// A failed write shows again at Flush.
	w := bufio.NewWriter(out)
	_, _ = w.Write(append(head, make([]byte, padding(uint64(len(head))))...))
	for _, t := range f.tensors {
		_, _ = w.Write(t.data)
		_, _ = w.Write(make([]byte, t.size()-uint64(len(t.data))+padding(t.size())))
	}
	return errors.Join(w.Flush(), out.Close())
}
