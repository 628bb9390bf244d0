package e2e

import (
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/messages"
)

// terminal runs a command in tmux. shows waits for the screen to match.
func (u user) terminal(command ...string) (tmux func(...string) rig.Result, shows func(pattern string)) {
	tmuxPath := needProgram(u.t, "tmux")
	u.Env = append(u.Env, "LANG=C.UTF-8", "SHELL=/bin/sh")
	tmux = func(args ...string) rig.Result {
		return rig.Run(u.Program(tmuxPath, append([]string{"-S", filepath.Join(u.Root, "tmux"), "-f", "/dev/null"}, args...)...))
	}
	require.NoError(u.t, tmux(append([]string{"new-session", "-d", "-x", "110", "-y", "30", binary}, command...)...).Err())
	var screen string
	u.t.Cleanup(func() {
		tmux("kill-server")
		u.t.Log("\n" + screen)
	})
	return tmux, func(pattern string) {
		u.t.Helper()
		u.eventually("the screen to show "+pattern, func() bool {
			screen = tmux("capture-pane", "-p").Stdout
			return regexp.MustCompile(pattern).MatchString(screen)
		})
	}
}

func TestOpsView(t *testing.T) {
	t.Parallel()
	u := newUser(t, "agents:\n  late: {command: [late]}\nservices:\n  web: {command: [web]}\n")
	u.script("web", `printf '[red]tag ["a"] \033[2J\033[31mplain\n'; exec sleep 1000`)
	u.exits(3, "up")
	assert.Contains(t, u.exits(1, "dashboard", "--view", "ops").Stderr, "without a terminal")
	assert.Contains(t, u.ok("dashboard", "--view", "ops", "--once"), "services/web")
	assert.Contains(t, u.ok("dashboard", "--once"), "its bridge is paused")

	tmux, shows := u.terminal("dashboard", "--view", "ops")
	press := func(key string) { require.NoError(t, tmux("send-keys", key).Err()) }

	shows(`bridges/late +paused`)
	shows(`next: install it`)
	u.script("late", "cat")
	press("r")
	shows(`bridges/late +running`)
	shows(`bcode bridge recover late: done`)

	press("Down")
	shows(`intel/indexer log`)
	press("Down")
	shows(`\[red\]tag \["a"\] ␛\[2Jplain`)
	u.kill(u.status("services/web").PID, syscall.SIGKILL)
	shows(`services/web +running +\d+ +1 `)
	before := u.status("services/web").PID
	press("R")
	shows(`bcode service restart web: done`)
	assert.False(t, alive(before))
	press("x")
	shows(`Stop services/web`)
	press("y")
	shows(`services/web +stopped`)

	u.kill(u.status(messages.Daemon).PID, syscall.SIGKILL)
	shows(`daemon +running +\d+ +1 `)
	u.ok("down")
	shows(`not running`)
	u.ok("up")
	shows(`services/web +running`)
	press("q")
	u.eventually("the view to close", func() bool { return tmux("has-session").Status != 0 })

	require.NoError(t, tmux("new-session", "-d", "-x", "110", "-y", "30", binary, "dashboard").Err())
	shows(`late +yes`)
	u.ok("claim", "--agent", "late", "--scope", "[red]work", "--files", "README.md")
	shows(`late +\[red\]work +open`)
}
