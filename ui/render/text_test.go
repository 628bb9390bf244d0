package render

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"bcode/messages"
)

func TestStreamCleansTheSameWhereverItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOf(rapid.SampledFrom([]string{"\x1b[1;31m", "\x1b[2J", "\r\n", "\r", "日", "x", "\xff", "\u009b"})).Draw(t, "parts")
		text := strings.Join(parts, "") + "\n"
		var stream Stream
		got := ""
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "cut")
			got, rest = got+stream.Clean([]byte(rest[:n])), rest[n:]
		}
		require.Equal(t, messages.Clean(text), got)
	})
}

func TestColumnsAllowForWideCharacters(t *testing.T) {
	assert.Equal(t, []string{"日本  a", "x     b"}, Columns([][]string{{"日本", "a"}, {"x", "b"}}))
}
