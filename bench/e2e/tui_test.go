package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
)

func TestChatFromAMessageToApply(t *testing.T) {
	t.Parallel()
	u := withTasks(t, "task: {agents: [fixer]}\n", map[string]string{"fixer": mend})
	u.Env = append(u.Env, "NO_COLOR=1")
	tmux, shows := u.terminal("tui")
	send := func(args ...string) { require.NoError(t, tmux(args...).Err()) }
	shows(`Describe a change, and press enter`)

	const request = "mend the state\n\n/and [red]nothing else"
	u.write("pasted", request)
	send("load-buffer", filepath.Join(u.Root, "pasted"))
	send("paste-buffer", "-p", "-r")
	shows(`/and \[red\]nothing else`)
	send("send-keys", "Enter")
	shows(`✔ completed · VERIFIED`)
	tasks := decode[[]messages.Task](u, "task", "list")
	require.Len(t, tasks, 1)
	assert.Equal(t, request, tasks[0].Request)

	send("send-keys", "/diff", "Enter")
	shows(`(?s)-broken.*\+mended`)
	assert.NotRegexp(t, `\x1b\[(\d+;)*[349][0-8][;m]`, tmux("capture-pane", "-p", "-e").Stdout, "NO_COLOR is set")
	assert.Equal(t, "broken\n", u.read("repo/state"))
	send("send-keys", "/apply", "Enter")
	shows(`will be staged`)
	send("send-keys", "y")
	shows(`2 files, staged`)
	assert.Equal(t, []string{"mended_test.sh", "state"}, strings.Fields(u.Git(u.Repo, "diff", "--cached", "--name-only").Stdout))

	send("send-keys", "C-c")
	u.eventually("the interface to close", func() bool { return tmux("has-session").Status != 0 })
}
