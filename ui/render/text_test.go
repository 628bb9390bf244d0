package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
)

func FuzzStreamCleansTheSameWhereverItIsCut(f *testing.F) {
	for size := range uint8(8) {
		f.Add("\x1b[1;31m\x1b[2J\r\n\r日x\xff\u009b\x1b[38;2;255;255;255;48;2;255;255;255;1m\u202e", size)
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		text += "\n"
		var stream Stream
		got := ""
		for piece := range slices.Chunk([]byte(text), int(size)+1) {
			got += stream.Clean(piece)
		}
		require.True(t, utf8.ValidString(got) && !strings.ContainsFunc(got, messages.Unsafe))
		// A code that never ends is not held back for ever.
		if !regexp.MustCompile(fmt.Sprintf(`\x1b[\[0-9;:]{%d}`, longestCode)).MatchString(text) {
			require.Equal(t, messages.Clean(text), got)
		}
		require.Equal(t, got, messages.Clean(got))
		brief := messages.Brief(text, int(size)+1)
		require.True(t, utf8.RuneCountInString(brief) <= int(size)+1 && !strings.ContainsAny(brief, "\n\t"))
	})
}

func TestColumnsAllowForWideCharacters(t *testing.T) {
	assert.Equal(t, []string{"日本  a", "x     b"}, Columns([][]string{{"日本", "a"}, {"x", "b"}}))
}
