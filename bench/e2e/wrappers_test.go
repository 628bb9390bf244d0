package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/messages"
)

func TestQuickstartAndWrappers(t *testing.T) {
	t.Parallel()
	u := newUser(t, standIns)
	assert.LessOrEqual(t, strings.Count(u.ok("--help"), "\n"), 70)
	bin := filepath.Join(u.UserHome, ".local/bin")
	u.write(filepath.Join(bin, "bcode-up"), "mine")
	agents := []string{"--agents", "codex", "hermes", "claude", "openclaw"}
	assert.Contains(t, u.exits(0, append([]string{"init", "--install-wrappers", "--seed"}, agents...)...).Stderr, "bcode-up")
	assert.Equal(t, "mine", u.read(filepath.Join(bin, "bcode-up")))
	u.ok(append([]string{"init", "--install-wrappers", "--seed", "--force"}, agents...)...)
	assert.Len(t, decode[[]messages.Message](u, "read"), 4, "each agent is greeted once")

	wrapper := func(name string, args ...string) rig.Result {
		return rig.Run(u.Program(filepath.Join(bin, name), args...))
	}
	links, err := os.ReadDir(bin)
	require.NoError(t, err)
	assert.Len(t, links, 79)
	for _, link := range links {
		help := wrapper(link.Name(), "--help")
		assert.NotContains(t, help.Stdout, "Usage: bcode <command>", link.Name())
		assert.NoError(t, help.Err())
	}

	assert.Len(t, decode[[]messages.Status](u, "quickstart", "--template", "local-trio", "--repo", "."), 13)
	assert.Equal(t, "hermes: hi\n", wrapper("bcode-codex-request", "--summary", "hi", "--wait").Stdout)
	assert.Equal(t, "claude: hi\n", wrapper("bcode-codex-request", "--summary", "hi", "--wait", "--to-agent", "claude").Stdout)
	require.NoError(t, wrapper("bcode-hermes-claim", "--scope", "s", "--summary", "x", "--files", "a").Err())
	assert.Equal(t, []string{"hermes s a open"}, claimLines(u))
	assert.Contains(t, wrapper("bcode-status").Stdout, "Open claims")
	assert.Contains(t, wrapper("bcode-claude-check").Stdout, "claude: This is")
	assert.Equal(t, 1, wrapper("bcode-hermes-done").Status)
}
