package config

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// DefaultIdleAfter is how long the local model stays loaded without use.
const DefaultIdleAfter = 15 * time.Minute

const leastContext, mostContext = 256, 16 << 20

// CacheTypes are those that llama-server's KV cache can have.
var CacheTypes = []string{"f32", "f16", "bf16", "q8_0", "q5_1", "q5_0", "q4_1", "q4_0", "iq4_nl"}

// Inference is how the local model is served.
type Inference struct {
	Mode        string `yaml:"mode"`
	ExternalURL string `yaml:"external_url"`
	// Model is the name to ask an external server for.
	Model string `yaml:"model"`
	// Server is the program, and Args are added to its own.
	Server    string   `yaml:"server"`
	Args      []string `yaml:"args"`
	Context   Count    `yaml:"context"`
	CacheType string   `yaml:"cache_type"`
	IdleAfter Duration `yaml:"idle_after"`
}

// External reports whether the user runs the server.
func (i Inference) External() bool { return strings.EqualFold(i.Mode, "external") }

// IsModelAddress reports whether text is an HTTP URL with no key in it.
func IsModelAddress(text string) bool {
	address := httpURL(text)
	return address != nil && address.User == nil
}

func (i Inference) validate() *fault {
	return cmp.Or(
		oneOf(i.Mode, "managed", "external").under("mode"),
		faultIf(i.External() && i.ExternalURL == "", "needs external_url beside it", "mode"),
		faultIf(i.External() && !IsModelAddress(i.ExternalURL),
			"expected a URL, such as http://localhost:8080; a key goes to `bcode provider key set local`", "external_url"),
		faultIf(i.Context != 0 && (i.Context < leastContext || i.Context > mostContext), fmt.Sprintf("must be from %d to %d", leastContext, mostContext), "context"),
		oneOf(i.CacheType, CacheTypes...).under("cache_type"),
	)
}

// Check is for settings that come from flags.
func (i Inference) Check() error {
	if f := i.validate(); f != nil {
		return fmt.Errorf("%s %s", strings.ReplaceAll(f.path[0], "_", " "), f.cause)
	}
	return nil
}
