package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
)

func TestBackupAndRestoreWhileTheTreeIsUp(t *testing.T) {
	t.Parallel()
	u := newUser(t, "agents: {echo: {command: [cat]}}\nservices: {web: {command: [sleep, '1000']}}")
	u.ok("up")
	u.ask("echo", "before")
	before, daemon := u.requests(), u.status(messages.Daemon).PID
	file := decode[messages.Backup](u, "backup").File
	info, err := os.Stat(file)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	u.ok("backup", file)
	assert.Contains(t, u.exits(1, "backup", "README.md").Stderr, "is no backup")
	assert.Contains(t, u.exits(1, "backup", "no/such/folder.zip").Stderr, "no such file")
	u.ask("echo", "after")

	whole := u.read(file)
	for _, damaged := range []string{"", "text", whole[:len(whole)/2], whole[:100] + "damage" + whole[106:]} {
		u.write("damaged.zip", damaged)
		assert.Contains(t, u.exits(1, "restore", "../damaged.zip").Stderr, "backup")
	}
	assert.Equal(t, daemon, u.status(messages.Daemon).PID)
	assert.Len(t, u.requests(), 2)

	assert.DirExists(t, decode[messages.Backup](u, "restore", file).SetAside)
	assert.Equal(t, before, u.requests())
	u.awaitState("services/web", messages.Running)
	assert.Equal(t, "again\n", u.ask("echo", "again"))

	other := newUser(t, "")
	assert.Contains(t, other.ok("restore", file), "bcode up")
	assert.Equal(t, u.read("bcode/config.yaml"), other.read("bcode/config.yaml"))
	assert.Equal(t, before, other.requests())
	left, _ := filepath.Glob(filepath.Join(u.Home, "state/db-restoring*"))
	assert.Empty(t, left)
}

func TestRetentionPrunesOnlyWhatIsFinished(t *testing.T) {
	t.Parallel()
	u := newUser(t, "retention: {keep_for: 1s, keep_messages: 0, every: 100ms}\nagents: {echo: {command: [cat]}}")
	u.ok("up")
	continued := u.send("echo", "first", "--wait")
	u.ask("echo", "finished")
	u.ok("bridge", "stop", "echo")
	open := u.send("echo", "open", "--reply-to", continued)
	u.eventually("the finished request to go", func() bool { return len(u.requests()) == 2 })
	assert.Contains(t, u.requests(), continued)

	u.ok("request", "cancel", open)
	u.eventually("all to go", func() bool { return len(u.requests()) == 0 })
	assert.Empty(t, decode[[]messages.Message](u, "read"))
}
