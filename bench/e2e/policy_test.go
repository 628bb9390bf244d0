package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
)

func TestCrashLoopBacksOffThenPauses(t *testing.T) {
	t.Parallel()
	u := newUser(t, "services:\n  loop: {command: [loop]}\n  sibling: {command: [sleep, 1000]}\n")
	u.script("loop", `test -e "$RIG/mended" && exec sleep 1000; echo $$ >> "$RIG/starts"; echo boom; exit 7`)
	up := u.start(u.Command("up"))
	u.eventually("the loop to back off", func() bool { return len(u.pids("starts")) >= 3 })

	sibling := u.awaitState("services/sibling", messages.Running).PID
	u.kill(sibling, syscall.SIGKILL)
	u.eventually("a new sibling", func() bool { pid := u.status("services/sibling").PID; return pid != 0 && pid != sibling })
	require.Len(t, u.failures("sibling"), 1)
	assert.Zero(t, u.failures("sibling")[0].RetryAt, "the sibling restarts at once")

	u.awaitExit(up, 3)
	failures := u.failures("loop")
	require.Len(t, failures, 6)
	assert.Zero(t, failures[0].RetryAt)
	for i, want := range []time.Duration{250, 500, 1000, 2000} {
		assert.InEpsilon(t, want*time.Millisecond, failures[i+1].RetryAt.Sub(failures[i+1].Time), 0.21)
		assert.True(t, failures[i+2].Time.After(failures[i+1].RetryAt), "the delay is waited out")
	}

	check := func() {
		loop := u.status("services/loop")
		assert.Equal(t, messages.Paused, loop.State)
		assert.Equal(t, messages.RestartLimit, loop.Failure)
		assert.Equal(t, 5, loop.Restarts)
		assert.Contains(t, loop.Error, "exit status 7; its last output: boom")
		assert.Contains(t, loop.Hint, "bcode service restart loop")
		assert.Equal(t, 1, u.status("services/sibling").Restarts)
		assert.Len(t, u.pids("starts"), 6)
	}
	check()
	u.kill(u.status(messages.Daemon).PID, syscall.SIGKILL)
	u.eventually("a new daemon", func() bool { return u.status(messages.Daemon).Restarts == 1 })
	check()
	u.killBoth()
	u.ok("requests")
	check()

	u.write("mended", "")
	u.ok("service", "restart", "loop")
	assert.Empty(t, u.status("services/loop").Failure)
}

func TestPausedActorGetsOneTrialAfterEachCoolOff(t *testing.T) {
	t.Parallel()
	u := newUser(t, "supervision: {max_restarts: 1, cool_off: 1s}\nservices:\n  loop: {command: [loop]}\n")
	u.script("loop", `test -e "$RIG/mended" && exec sleep 1000; exit 1`)
	u.Run("up")
	u.eventually("two trials", func() bool { return len(u.failures("loop")) >= 4 })
	for _, failure := range u.failures("loop")[1:] {
		assert.Equal(t, messages.ActorPaused, failure.Kind)
	}
	u.write("mended", "")
	u.eventually("the trial to pass", func() bool {
		loop := u.status("services/loop")
		return loop.State == messages.Running && loop.Failure == ""
	})
}

func TestRequestFailsAfterThreeAttemptsAndFreesItsQueue(t *testing.T) {
	t.Parallel()
	u := newUser(t, "supervision: {first_delay: 10ms, max_restarts: 0}\nagents:\n  picky: {command: [picky], timeout: 2s}\n")
	u.script("picky", `read word; case $word in crash) echo "no way" >&2; exit 9;; hang) exec sleep 1000;; mute) ;; *) echo "$word";; esac`)
	u.ok("up")
	bad := map[string]string{u.send("picky", "hang"): "no reply within 2s", u.send("picky", "mute"): "malformed-response"}
	crashed := u.exits(1, "request", "--to-agent", "picky", "--summary", "crash", "--wait")
	assert.Contains(t, crashed.Stderr, "exit status 9: no way")
	assert.Equal(t, "fine\n", u.ask("picky", "fine"))
	for id, cause := range bad {
		request := u.awaitRequest(id, messages.RequestFailed)
		assert.Equal(t, 3, request.Attempts)
		assert.Contains(t, request.Error, cause)
	}
	assert.Equal(t, 9, u.status("bridges/picky").Restarts)
	assert.Empty(t, u.status("bridges/picky").Failure)
}

func TestTimeFrozenDoesNotCountAgainstARun(t *testing.T) {
	t.Parallel()
	u := newUser(t, "agents:\n  slow: {command: [slow], timeout: 3s}\n")
	u.script("slow", `echo $$ > "$RIG/pid"; until test -e "$RIG/go"; do sleep 0.05; done; echo awake`)
	u.ok("up")
	daemon := u.status(messages.Daemon).PID
	id := u.send("slow", "sleep well")
	u.eventually("the run", func() bool { return u.read("pid") != "" })
	u.kill(daemon, syscall.SIGSTOP)
	time.Sleep(4 * time.Second)
	u.kill(daemon, syscall.SIGCONT)
	u.write("go", "")
	assert.Equal(t, 1, u.awaitRequest(id, messages.RequestAnswered).Attempts)
}

func TestMissingProgramPausesAndCostsNoAttempt(t *testing.T) {
	t.Parallel()
	u := newUser(t, "agents:\n  late: {command: [late]}\n")
	u.exits(3, "up")
	assert.Contains(t, u.exits(3, "request", "--to-agent", "late", "--summary", "hi", "--wait").Stderr, `cannot find the program "late"`)
	u.script("late", "echo here")
	u.ok("bridge", "recover")
	for id := range u.requests() {
		assert.Equal(t, 1, u.awaitRequest(id, messages.RequestAnswered).Attempts)
	}
}

func TestGoneRepository(t *testing.T) {
	t.Parallel()
	u := newUser(t, "agents:\n  where: {command: [sh, -c, pwd]}\n")
	other, own := filepath.Join(u.Root, "other"), filepath.Join(u.Root, "own")
	require.NoError(t, u.MakeRepo(other))
	require.NoError(t, u.MakeRepo(own))
	u.ok("up", "--repo", own)
	assert.Equal(t, u.Repo+"\n", u.ask("where", "?"), "a request runs where it was sent from")
	assert.Equal(t, other+"\n", u.ask("where", "?", "--repo", other))

	u.ok("bridge", "stop", "where")
	lost := u.send("where", "?", "--repo", other)
	require.NoError(t, os.RemoveAll(other))
	u.ok("bridge", "start", "where")
	assert.Contains(t, u.awaitRequest(lost, messages.RequestFailed).Error, "is gone")
	assert.Equal(t, messages.Running, u.status("bridges/where").State)

	u.ok("bridge", "stop", "where")
	require.NoError(t, os.RemoveAll(own))
	u.exits(3, "bridge", "recover", "where")
	assert.Equal(t, messages.Repo, u.status("bridges/where").Failure)
	u.ok("up")
}
