// Package fit works out where a model goes on a machine. Apart from reading a
// file's header, it is pure functions.
package fit

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	gguf "github.com/gpustack/gguf-parser-go"

	"bcode/hw"
	"bcode/store/catalog"
)

// ggmlType finds a cache type by its name. The configuration allows no other.
func ggmlType(name string) gguf.GGMLType {
	const mostTypes = 64
	for kind := range gguf.GGMLType(mostTypes) {
		if strings.EqualFold(kind.String(), name) {
			return kind
		}
	}
	return gguf.GGMLTypeF16
}

// Layer is the bytes of one block's weights.
type Layer struct{ Dense, Experts uint64 }

// Shape is what placement needs to know of a model.
type Shape struct {
	Layers []Layer
	// Input always stays in RAM. Output goes to the GPU with the layers. If Tied,
	// it is a copy of Input there, and in RAM it is Input itself.
	Input, Output uint64
	Tied          bool
	// MaxContext is what the model was trained for, or 0 if that is unknown.
	MaxContext int
	// Working returns the KV cache and the compute buffers.
	Working func(context int, cacheType string) (cache, compute uint64)
	// Estimated is true if the file itself has not been read.
	Estimated bool
}

// Read parses a GGUF file's header, and refuses a file that is junk or cut short.
func Read(path string) (shape Shape, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = fmt.Errorf("cannot use %s as a GGUF model: %w", path, err)
		}
	}()
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return shape, cmp.Or(err, os.ErrInvalid)
	}
	// The library reads all the parts from any of them, and llama-server only from the first.
	if parts := gguf.CompleteShardGGUFFilename(path); parts != nil && parts[0] != path {
		return shape, fmt.Errorf("it is a later part of %s", parts[0])
	}
	file, err := gguf.ParseGGUFFile(path, gguf.SkipLargeMetadata())
	if err != nil {
		return shape, err
	}
	architecture := file.Architecture()
	const mostLayers = 10_000
	if architecture.Type != "model" || architecture.BlockCount == 0 || architecture.BlockCount > mostLayers || len(file.TensorInfos) == 0 {
		return shape, fmt.Errorf("it holds no language model (its type is %q)", architecture.Type)
	}
	shape = Shape{Layers: make([]Layer, architecture.BlockCount), MaxContext: int(architecture.MaximumContextLength), Tied: true}
	var weights uint64
	for _, tensor := range file.TensorInfos {
		weights += tensor.Bytes()
		shape.add(tensor.Name, tensor.Bytes())
	}
	held := uint64(file.Size)
	for _, header := range file.SplitTensorDataStartOffsets {
		held -= min(held, uint64(header))
	}
	if held < weights {
		return shape, fmt.Errorf("it is cut short: its header lists %d bytes of weights, and it has %d", weights, held)
	}
	shape.Working = func(context int, cacheType string) (cache, compute uint64) {
		estimate := file.EstimateLLaMACppRun(gguf.WithLLaMACppContextSize(int32(context)), gguf.WithLLaMACppOffloadLayers(0), gguf.WithFlashAttention(),
			gguf.WithLLaMACppCacheKeyType(ggmlType(cacheType)), gguf.WithLLaMACppCacheValueType(ggmlType(cacheType)), gguf.WithParallelSize(1))
		host := estimate.Devices[0]
		return uint64(host.KVCache.Sum()), uint64(host.Computation.Sum())
	}
	shape.Working(leastContext, "f16") // a header that the library cannot estimate panics here, where that is caught
	return shape, nil
}

func (s *Shape) add(tensor string, bytes uint64) {
	parts := strings.Split(tensor, ".")
	if parts[0] == "blk" && len(parts) > 2 {
		if i, err := strconv.Atoi(parts[1]); err == nil && i >= 0 && i < len(s.Layers) {
			if strings.HasSuffix(parts[2], "_exps") {
				s.Layers[i].Experts += bytes
			} else {
				s.Layers[i].Dense += bytes
			}
			return
		}
	}
	if strings.Contains(parts[0], "_embd") {
		s.Input += bytes
		return
	}
	s.Output += bytes
	s.Tied = s.Tied && parts[0] != "output"
}

// Guess stands in for Read before a download, from a profile's figures.
func Guess(model catalog.Model) Shape {
	const layers, computeBytes = 40, 768 * hw.MiB
	ends := model.Bytes / 50
	body, experts := model.Bytes-2*ends, uint64(0)
	if model.ActiveParams < model.Params {
		experts = uint64(float64(body) * (1 - model.ActiveParams/model.Params))
	}
	shape := Shape{Layers: make([]Layer, layers), Input: ends, Output: ends, Estimated: true}
	for i := range shape.Layers {
		shape.Layers[i] = Layer{(body - experts) / layers, experts / layers}
	}
	stated := float64(cmp.Or(model.KVMiB*hw.MiB, model.Bytes/10+512*hw.MiB))
	perToken := stated / float64(cmp.Or(model.Context, defaultContext)) / bytesPerValue(cmp.Or(model.CacheType, "f16"))
	shape.Working = func(context int, cacheType string) (cache, compute uint64) {
		return uint64(perToken * float64(context) * bytesPerValue(cacheType)), computeBytes
	}
	return shape
}

func bytesPerValue(cacheType string) float64 {
	trait, _ := ggmlType(cacheType).Trait()
	return float64(trait.TypeSize) / float64(trait.BlockSize)
}
