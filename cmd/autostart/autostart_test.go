package autostart

import (
	"encoding/xml"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
)

// The unit is tested through the binary, which cannot write this one on Linux.
func TestLaunchdAgent(t *testing.T) {
	const program, path = `/Users/a & b/<bcode>`, `/opt/"x"</string>:/bin`
	entry, err := For("darwin", messages.Env{"HOME=" + t.TempDir(), "PATH=" + path, "OPENAI_API_KEY=planted"})
	require.NoError(t, err)
	require.NoError(t, entry.Enable(program))
	text, err := os.ReadFile(entry.File)
	require.NoError(t, err)
	var plist struct {
		Arguments []string `xml:"dict>array>string"`
		Values    []string `xml:"dict>dict>string"`
	}
	require.NoError(t, xml.Unmarshal(text, &plist))
	assert.Equal(t, []string{program, "autostart", "run"}, plist.Arguments)
	assert.Equal(t, []string{path}, plist.Values)
	assert.True(t, entry.Enabled() && entry.Starts(program) && !entry.Starts("/bin/bcode"))

	require.NoError(t, entry.Disable())
	assert.False(t, entry.Enabled())
}
