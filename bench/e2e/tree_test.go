package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/messages"
)

const echoAndWeb = `
agents:
  echo: {command: [cat]}
services:
  web: {command: [sleep, 1000]}
`

func TestUpWithNoAgent(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	assert.Contains(t, u.exits(1, "ps").Stderr, "bcode up")
	assert.Equal(t, "bcode was not running.\n", u.ok("down"))
	assert.NoDirExists(t, u.Home, "ps and down start nothing")

	up := u.exits(0, "up")
	assert.Contains(t, up.Stdout, "└─ daemon")
	assert.Contains(t, up.Stderr, "npm install -g")
	assert.JSONEq(t, "[]", u.ok("requests", "--json"))
	for _, key := range []string{"name", "state", "pid", "restarts", "failure", "error", "hint", "retry_at"} {
		assert.Contains(t, u.ok("ps", "--json"), `"`+key+`":`)
	}
	u.ok("down")
	assert.Empty(t, u.processes(), "down returns when all is gone")
	u.exits(1, "ps")
}

func TestTenUpsAtOnceGiveOneDaemon(t *testing.T) {
	t.Parallel()
	u := newUser(t, echoAndWeb)
	results := make([]rig.Result, 10)
	var ups sync.WaitGroup
	for i := range results {
		ups.Go(func() { results[i] = u.Run("up") })
	}
	ups.Wait()
	for _, result := range results {
		require.NoError(t, result.Err())
	}
	assert.Zero(t, u.status(messages.Daemon).Restarts)
	if found := u.processes(); len(found) > 0 {
		assert.ElementsMatch(t, []int{u.status(messages.Keeper).PID, u.status(messages.Daemon).PID, u.status("services/web").PID}, found)
	}
}

func TestVeryLongHomeWithSpaces(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.Home = filepath.Join(u.Root, strings.Repeat("a long folder name with spaces, and ünïcödé/", 12))
	u.configure(echoAndWeb)
	u.ok("up")
	assert.Equal(t, "hello\n", u.ask("echo", "hello"))
}

func TestXDGFoldersArePrivate(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.Env = append(u.Env, "BCODE_HOME=")
	u.write("user/.config/bcode/config.yaml", echoAndWeb)
	u.ok("up")
	u.ask("echo", "hello")
	for _, name := range []string{"", "daemon.sock", "logs", "logs/bridges/echo.log"} {
		info, err := os.Stat(filepath.Join(u.UserHome, ".local/state/bcode", name))
		require.NoError(t, err)
		assert.Zero(t, info.Mode().Perm()&0o077, name)
	}
}

func TestClientSaysWhenDaemonIsAnotherVersion(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	older := filepath.Join(u.Root, "older")
	require.NoError(t, build(older, "-ldflags", "-X bcode/messages.Version=0.0.1"))
	require.NoError(t, rig.Run(u.Program(older, "up")).Err())
	assert.Contains(t, u.exits(0, "ps").Stderr, "daemon is version 0.0.1 and this command is "+messages.Version)

	require.NoError(t, os.Remove(older))
	u.kill(u.status(messages.Daemon).PID, syscall.SIGKILL)
	u.eventually("a restart without the program's file", func() bool { return u.status(messages.Daemon).Restarts == 1 })

	assert.Contains(t, u.exits(0, "up").Stderr, "Moving")
	assert.Empty(t, u.exits(0, "ps").Stderr)
}

func TestWhatWasUpComesBackButNotAfterDown(t *testing.T) {
	t.Parallel()
	u := newUser(t, echoAndWeb+"  idle: {command: [sleep, 1000]}\n")
	u.ok("up")
	u.ok("service", "stop", "idle")

	// A system that shuts down sends TERM.
	u.kill(u.status(messages.Keeper).PID, syscall.SIGTERM)
	u.eventually("the tree to end", func() bool { return u.Run("ps").Status == 1 })
	assert.Equal(t, "hello\n", u.ask("echo", "hello"))
	u.awaitState("services/web", messages.Running)
	assert.Equal(t, messages.Stopped, u.status("services/idle").State)

	u.ok("down")
	kept := u.exits(3, "request", "--to-agent", "echo", "--summary", "later", "--wait")
	assert.Contains(t, kept.Stderr, "bcode bridge start echo")
	assert.Equal(t, messages.Stopped, u.status("services/web").State)
	u.ok("up")
	for id := range u.requests() {
		u.awaitRequest(id, messages.RequestAnswered)
	}
}

func TestEnvironmentOutlivesACrashAndIsNeverStored(t *testing.T) {
	t.Parallel()
	const key = "sk-dummy-0123456789"
	u := newUser(t, "agents:\n  keyed: {command: [keyed]}\n")
	u.script("keyed", `echo "using $MY_API_KEY" >&2; echo "length ${#MY_API_KEY}"`)
	u.ok("requests")
	withKey := u.Command("up")
	withKey.Env = append(withKey.Env, "MY_API_KEY="+key)
	require.NoError(t, rig.Run(withKey).Err())

	u.configure("")
	u.ok("route", "--summary", "this reads the file")
	u.ok("bridge", "stop", "codex")
	u.configure("agents: [an edit in progress")
	for i, victim := range []string{messages.Daemon, messages.Keeper} {
		u.kill(u.status(victim).PID, syscall.SIGKILL)
		u.eventually("a new daemon", func() bool { return u.status(messages.Daemon).Restarts == i+1 })
		assert.Equal(t, "length 19\n", u.ask("keyed", "how long?"), "after the death of the "+victim)
	}
	u.ok("down")
	require.NoError(t, filepath.WalkDir(u.Home, func(path string, _ fs.DirEntry, err error) error {
		assert.False(t, strings.Contains(u.read(path), key), path)
		return err
	}))
}

func TestTemplatesAndSpellings(t *testing.T) {
	t.Parallel()
	u := newUser(t, "agents:\n  a: {command: [cat]}\n  b: {command: [cat]}\n  c: {command: [cat]}\n")
	u.ok("up", "--agents", "a", "B")
	assert.Len(t, decode[[]messages.Status](u, "bridge-status"), 2)
	u.ok("down", "--agents", "a")
	assert.Equal(t, messages.Stopped, u.status("bridges/a").State)
	assert.Equal(t, messages.Running, u.status("bridges/b").State)
	u.ok("bridge-recover", "--fail-if-idle")
	assert.Equal(t, messages.Running, u.status("bridges/a").State)
	u.exits(1, "bridge-recover", "--fail-if-idle")

	up := u.exits(3, "up", "--template", "local-pair")
	assert.Contains(t, up.Stdout, "npm install -g @openai/codex")
	assert.Equal(t, messages.MissingDependency, u.status("bridges/hermes").Failure)
	u.ok("down", "--template", "local-pair", "--force")
	assert.Contains(t, u.exits(1, "up", "--template", "nope").Stderr, "local-trio")

	before := u.status("bridges/b").Since
	u.ok("restart-team")
	assert.True(t, u.status("bridges/b").Since.After(before))
	for _, wrong := range [][]string{{"nope"}, {"ps", "--nope"}, {"bridge", "stop"}, {"requests", "--limit", "-1"}, {"request", "--to-agent", "a"}} {
		u.exits(2, wrong...)
	}
}

func TestBrokenInstallIsFoundAtUp(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.script("opencode", "echo 'the install script has not run' >&2; exit 1")
	assert.Contains(t, u.exits(3, "up").Stdout, "the install script has not run")
	assert.Contains(t, u.ok("doctor"), "npm install -g opencode-ai")
	u.exits(1, "agent", "check", "opencode")

	u.script("opencode", "echo 1.0")
	u.ok("up")
}

func TestForeground(t *testing.T) {
	t.Parallel()
	for sig, after := range map[syscall.Signal]messages.State{syscall.SIGINT: messages.Stopped, syscall.SIGTERM: messages.Running} {
		u := newUser(t, echoAndWeb)
		up := u.start(u.Command("up", "--foreground"))
		u.awaitOutput(up, "services/web")
		web := u.status("services/web").PID
		u.kill(up.cmd.Process.Pid, sig)
		u.awaitExit(up, 0)
		assert.False(t, alive(web))
		u.exits(1, "ps")
		u.ok("requests")
		u.awaitState("services/web", after)
	}
}

func TestDownNeedsNoAnswerFromTheDaemon(t *testing.T) {
	t.Parallel()
	u := newUser(t, echoAndWeb)
	u.ok("up")
	web, daemon := u.status("services/web").PID, u.status(messages.Daemon).PID
	u.kill(daemon, syscall.SIGSTOP)
	u.ok("down")
	assert.False(t, alive(web) || alive(daemon))
}

func TestDeletingTheHomeEndsTheTree(t *testing.T) {
	t.Parallel()
	u := newUser(t, echoAndWeb)
	u.ok("up")
	web, keeper := u.status("services/web").PID, u.status(messages.Keeper).PID
	require.NoError(t, os.Rename(u.Home, u.Home+".gone"))
	u.eventually("the tree to end", func() bool { return !alive(web) && !alive(keeper) })
}

func TestBadConfigurationNamesFileLineAndCause(t *testing.T) {
	t.Parallel()
	const bad = "agents:\n  echo:\n    comand: [cat]\n"
	u := newUser(t, bad)
	want := filepath.Join(u.Home, "config.yaml") + `:3: unknown key "comand"`
	assert.Contains(t, u.exits(1, "up").Stderr, want)
	assert.Contains(t, u.exits(1, "doctor").Stdout, want)
	u.exits(1, "ps")

	u.configure(echoAndWeb)
	u.ok("up")
	u.configure(bad)
	assert.Contains(t, u.exits(1, "up").Stderr, want)
	assert.Equal(t, "still here\n", u.ask("echo", "still here"))
}
