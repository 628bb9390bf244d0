package inference

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"bcode/messages"
)

func TestOnlyFlagsThatTheBuildListsAreGiven(t *testing.T) {
	p := plan{fit: messages.Fit{Args: []string{"--cache-ram", "0"}}}
	for help, want := range map[string][]string{
		"-cram, --cache-ram N\n--webui, --no-webui  [DEPRECATED]\n--ui,  --no-ui": {"--cache-ram", "0", "--no-ui", "--model"},
		"--no-webui\n--jinja":  {"--jinja", "--no-webui", "--model"},
		"--no-webui-mcp-proxy": {"--model"},
	} {
		assert.Equal(t, want, p.arguments(help)[:len(want)], help)
	}
}
