package messages

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"plain\ttext\n日本語 👩‍💻":         "plain\ttext\n日本語 👩‍💻",
		"\x1b[1;31mred\x1b[0m\r\n":     "red\n",
		"\x1b[2J\x1b]0;t\x07over\rlay": "␛[2J␛]0;t␇over␍lay",
		"\xff\u009b\u202e":             "\ufffd\ufffd\ufffd",
	} {
		assert.Equal(t, want, Clean(text))
	}
	assert.Equal(t, "a b…", Brief(" a\n\n bcdef", 4))
}

func TestCleanTextIsHarmless(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"\x1b", "[", "m", "3", ";", "\r", "\n", "\xc2", "\x9b", "\u202e", "é", " ", "\x00"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.OneOf(pieces, rapid.String())).Draw(t, "text"), "")
		clean := Clean(text)
		require.True(t, utf8.ValidString(clean) && !strings.ContainsFunc(clean, Unsafe))
		require.Equal(t, clean, Clean(clean))

		limit := rapid.IntRange(1, 30).Draw(t, "limit")
		require.LessOrEqual(t, utf8.RuneCountInString(Brief(text, limit)), limit)
		require.NotContains(t, Brief(text, limit), "\n")
	})
}

func TestEnvKeepsBytesThatAreNotText(t *testing.T) {
	sent := Env{"A=\xff\n", "B="}.With("C", "1").With("B", "2")
	raw, err := json.Marshal(sent)
	require.NoError(t, err)
	var got Env
	require.NoError(t, json.Unmarshal(raw, &got))
	assert.Equal(t, Env{"A=\xff\n", "C=1", "B=2"}, got)
}
