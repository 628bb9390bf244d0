package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
	"bcode/store"
)

func TestFullDisk(t *testing.T) {
	t.Parallel()
	if outsideNamespace(t) {
		return
	}
	u := newUser(t, "")
	u.Home = filepath.Join(smallDisk(), "bcode")
	u.configure("agents:\n  slow: {command: [slow]}\nservices:\n  chatty: {command: [sh, -c, 'while sleep 0.05; do echo tick; done']}\n")
	u.script("slow", `echo $$ >> "$RIG/runs"; until test -e "$RIG/go"; do sleep 0.05; done; cat`)
	ballast := filepath.Join(smallDisk(), "ballast")
	fill := func() { require.ErrorIs(t, os.WriteFile(ballast, make([]byte, smallDiskBytes), 0o600), syscall.ENOSPC) }
	refused := func() {
		assert.Contains(t, u.exits(1, "request", "--to-agent", "slow", "--summary", "refused").Stderr, "free some space")
		assert.Contains(t, u.status(messages.Daemon).Error, "is full")
	}
	u.ok("up")
	chatty := u.status("services/chatty").PID

	// A reply that comes while the disk is full is held, not lost or asked for again.
	held := u.send("slow", "held")
	u.awaitRequest(held, messages.RequestRunning)
	fill()
	u.write("go", "")
	u.eventually("the bridge to hold its reply", func() bool { status := u.status("bridges/slow"); return status.PID == 0 && status.Activity != "" })
	refused()
	require.NoError(t, os.Remove(ballast))
	assert.Equal(t, "held", u.awaitRequest(held, messages.RequestAnswered).Reply)
	assert.Len(t, u.pids("runs"), 1)
	assert.Equal(t, chatty, u.status("services/chatty").PID)
	assert.Zero(t, u.status(messages.Daemon).Restarts)

	// A daemon that starts on a full disk says so, and goes on when there is room.
	fill()
	daemon := u.status(messages.Daemon).PID
	u.kill(daemon, syscall.SIGKILL)
	u.eventually("a new daemon", func() bool { return u.status(messages.Daemon).PID != daemon })
	refused()
	require.NoError(t, os.Remove(ballast))
	assert.Equal(t, "again\n", u.ask("slow", "again"))
	u.awaitState("services/chatty", messages.Running)

	fill()
	u.ok("down")
	assert.Contains(t, u.exits(1, "up").Stderr, "free some space")
	require.NoError(t, os.Remove(ballast))
	u.ok("up")
	assert.Len(t, u.requests(), 2)
}

func TestATaskWaitsForRoomBeforeItStartsItsAgent(t *testing.T) {
	t.Parallel()
	if outsideNamespace(t) {
		return
	}
	u := sandboxed(t, "")
	u.Home = filepath.Join(smallDisk(), "bcode")
	u.configure("agents: {fixer: {command: [fixer], login: [~/fixer]}}")
	u.script("fixer", "echo run >>~/fixer/runs; sleep 0.5; "+mend)
	u.write("user/fixer/runs", "")
	u.commit(shellProject)
	id := u.task(0, "create", "--agent", "fixer", "Mend it").ID

	// The store can still write, and a sandbox is short of its margin.
	ballast := filepath.Join(smallDisk(), "ballast")
	require.NoError(t, os.WriteFile(ballast, make([]byte, smallDiskBytes-store.Reserve*7/4), 0o600))
	u.ok("task", "run", id, "--detach")
	u.eventually("the task to tell of the disk", func() bool { return u.status("tasks/"+id).Hint == "free some disk space" })
	assert.Empty(t, u.read("user/fixer/runs"))

	require.NoError(t, os.Remove(ballast))
	task := u.awaitStopped(id)
	assert.Equal(t, messages.TaskVerified, task.Verification)
	assert.Equal(t, 1, task.Attempts)
	assert.Equal(t, "run\n", u.read("user/fixer/runs"))
}
