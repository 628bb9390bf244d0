package e2e

import (
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/messages"
)

func TestTaskWithNoModelIsOfferedTheInstalledCLIs(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.script("codex", "echo 1.0")
	assert.Contains(t, u.exits(0, "task", "create", "Mend it").Stderr, "add --agent codex")
	for answer, want := range map[string]string{"y\n": "codex", "n\n": messages.BuiltIn} {
		keyboard, terminal, err := pty.Open()
		require.NoError(t, err)
		defer keyboard.Close()
		defer terminal.Close()
		_, err = keyboard.WriteString(answer)
		require.NoError(t, err)
		create := u.Command("task", "create", "Mend it", "--json")
		create.Stdin = terminal
		task, err := rig.JSON[messages.Task](rig.Run(create))
		require.NoError(t, err)
		assert.Equal(t, []string{want}, task.Agents)
	}
}

func TestWrongUsageShowsTheRightOne(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	assert.Contains(t, u.exits(2, "request", "--to-agent", "codex", "Why?").Stderr, "Usage: bcode request [send] --summary TEXT\n")
	assert.Contains(t, u.exits(2, "task", "Mend it").Stderr, "Usage: bcode task create|run|")
	assert.Contains(t, u.exits(2, "task", "run").Stderr, "Usage: bcode task run ID\nSee `bcode task run --help`")
}
