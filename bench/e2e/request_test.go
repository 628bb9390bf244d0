package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/messages"
	"bcode/supervisors/logs"
)

func TestRepliesBelongToTheirRequests(t *testing.T) {
	t.Parallel()
	u := newUser(t, echoAndWeb)
	var ids []string
	for i := range 5 {
		ids = append(ids, u.send("Echo", fmt.Sprint("question ", i)))
	}
	u.ok("up")
	for i, id := range ids {
		request := u.awaitRequest(id, messages.RequestAnswered)
		assert.Equal(t, []string{"operator", "echo", fmt.Sprint("question ", i)}, []string{request.From, request.To, request.Reply})
	}
	assert.Equal(t, "--help\n\n$(id) -x\n\nTask: t\n\nFiles: a.go, b c.go\n",
		u.ask("echo", "--help", "--details", "$(id) -x", "--files", "a.go, b c.go,", "--task", "t", "--from-agent", "Codex"))

	newest := decode[[]messages.Request](u, "requests", "--limit", "2")
	require.Len(t, newest, 2)
	assert.Equal(t, ids[4], newest[0].ID)
	assert.Len(t, decode[[]messages.Request](u, "requests", "--agent", "CODEX"), 1)
}

func TestBadRequestsAreRefused(t *testing.T) {
	t.Parallel()
	u := newUser(t, echoAndWeb)
	u.ok("up")
	u.write("huge", strings.Repeat("x", messages.MaxMessageBytes))
	for cause, flags := range map[string][]string{
		`no agent "nobody": the agents are claude, codex, echo,`: {"--to-agent", "nobody"},
		`no agent "": the agents are claude, codex, echo,`:       {"--to-agent", ""},
		"is not a git repository":                                {"--to-agent", "echo", "--repo", u.UserHome},
		"no such folder":                                         {"--to-agent", "echo", "--repo", "nowhere"},
		"over 8 MiB":                                             {"--to-agent", "echo", "--details-file", filepath.Join(u.Root, "huge")},
		"cannot send a message":                                  {"--to-agent", "echo", "--details-file", "/dev/zero"},
		"cannot read the details":                                {"--to-agent", "echo", "--details-file", "nowhere"},
		"as the sender":                                          {"--to-agent", "echo", "--from-agent", ""},
	} {
		assert.Contains(t, u.exits(1, append([]string{"request", "--summary", "hi"}, flags...)...).Stderr, cause)
	}
	outside := u.Command("request", "--to-agent", "echo", "--summary", "hi")
	outside.Dir = u.UserHome
	assert.Contains(t, rig.Run(outside).Stderr, "is not a git repository")
	assert.Contains(t, u.exits(1, "up", "--repo", u.UserHome).Stderr, "is not a git repository")
	assert.Empty(t, u.requests())
}

func TestLargeRequestsArriveWhole(t *testing.T) {
	t.Parallel()
	u := newUser(t, echoAndWeb)
	u.ok("up")
	for _, size := range []int{1 << 20, messages.MaxMessageBytes - 100} {
		details := strings.Repeat("<línea \"1\">\t\n", size/14)
		cmd := u.Command("request", "--to-agent", "echo", "--summary", "big", "--details-file", "-", "--wait")
		cmd.Stdin = strings.NewReader("\ufeff" + details)
		result := rig.Run(cmd)
		require.NoError(t, result.Err())
		assert.True(t, result.Stdout == "big\n\n"+details, "got %d bytes for %d", len(result.Stdout), len(details))
	}
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	const hostile = "a\x1b]0;title\x07\x1b[2J\x1b[31mred\u009b6n\r\xff\u202eb"
	u := newUser(t, "supervision: {max_restarts: 1}\nagents:\n  echo: {command: [cat]}\nservices:\n  rude: {command: [rude]}\n")
	u.write("hostile", hostile)
	u.script("rude", `cat "$RIG/hostile"; exit 1`)
	u.Run("up")
	u.awaitState("services/rude", messages.Paused)
	for _, args := range [][]string{
		{"request", "--to-agent", "echo", "--summary", hostile, "--from-agent", hostile, "--wait"},
		{"request", "--to-agent", hostile, "--summary", "x"},
		{"requests"}, {"requests", "--full"}, {"logs"}, {"events"}, {"ps"}, {"doctor"}, {hostile},
	} {
		for _, format := range [][]string{nil, {"--json"}} {
			result := u.Run(append(args, format...)...)
			printed := result.Stdout + result.Stderr
			assert.Contains(t, printed, "red", result.String())
			assert.True(t, utf8.ValidString(printed) && !strings.ContainsFunc(printed, messages.Unsafe), "%q", result)
		}
	}
}

func TestCancelStopAndTimeout(t *testing.T) {
	t.Parallel()
	u := newUser(t, "agents:\n  slow: {command: [slow]}\n")
	u.script("slow", `echo $$ >> "$RIG/pids"; echo "thinking"; until test -e "$RIG/go"; do sleep 0.05; done; echo done`)
	u.ok("up")
	follow := u.start(u.Command("logs", "slow", "--follow"))
	waiter := u.start(u.Command("request", "--to-agent", "slow", "--summary", "first", "--wait"))
	u.awaitOutput(follow, "thinking")
	first := decode[[]messages.Request](u, "requests")[0]
	assert.Equal(t, messages.RequestRunning, first.State)
	assert.Equal(t, u.pids("pids")[0], u.status("bridges/slow").PID)

	assert.Contains(t, u.exits(3, "request", "--to-agent", "slow", "--summary", "second", "--wait", "--timeout", "200ms").Stderr, "stays open")
	assert.Equal(t, 2, u.status("bridges/slow").Queue)
	u.ok("request", "cancel", first.ID)
	u.awaitExit(waiter, 1)
	u.eventually("the second run", func() bool { return len(u.pids("pids")) == 2 })
	assert.False(t, alive(u.pids("pids")[0]))

	u.ok("bridge", "stop", "slow")
	second := decode[[]messages.Request](u, "requests")[1]
	assert.Equal(t, messages.RequestPending, second.State)
	u.write("go", "")
	u.ok("bridge", "start", "slow")
	assert.Equal(t, 1, u.awaitRequest(second.ID, messages.RequestAnswered).Attempts)
	assert.Zero(t, u.status("bridges/slow").Restarts)
	assert.Contains(t, u.exits(1, "request", "cancel", second.ID).Stderr, "already answered")
	assert.Contains(t, u.exits(1, "request", "cancel", "req-none").Stderr, "cannot find")
}

func TestFollowersOutlastACrashAndDoNotUndoDown(t *testing.T) {
	t.Parallel()
	u := newUser(t, echoAndWeb+"  other: {command: [sleep, 1000]}\n")
	u.ok("up")
	events, log := u.start(u.Command("events", "--follow", "--agents", "echo")), u.start(u.Command("logs", "-f", "echo"))
	for _, word := range []string{"before", "after"} {
		u.ask("echo", word)
		u.awaitOutput(log, "\n"+word+"\n")
		u.awaitOutput(events, "echo: "+word)
		u.kill(u.status(messages.Daemon).PID, syscall.SIGKILL)
	}
	u.ok("bridge", "stop", "echo")
	waiter := u.start(u.Command("request", "--to-agent", "echo", "--summary", "never", "--wait", "--timeout", "1m"))
	u.awaitOutput(waiter, "Still waiting")
	u.ok("down")
	u.awaitExit(events, 0)
	u.awaitExit(log, 0)
	u.awaitExit(waiter, 3)
	u.exits(1, "ps")
	assert.Equal(t, 1, strings.Count(log.String(), "\nbefore\n"))
	assert.NotContains(t, events.String(), "services/")
}

func TestLogsAreCapped(t *testing.T) {
	t.Parallel()
	const flood = `head -c 50000000 /dev/zero | tr '\0' x`
	u := newUser(t, "services:\n  loud: {command: [loud], ready: {log: the end}}\nagents:\n  noisy: {command: [noisy]}\n")
	u.script("loud", flood+"; echo; echo the end; exec sleep 1000")
	u.script("noisy", flood+" >&2; echo quiet")
	u.ok("up")
	assert.Equal(t, "quiet\n", u.ask("noisy", "shout"))
	assert.Equal(t, "the end\n", u.ok("logs", "loud", "--lines", "1"))

	files, _ := filepath.Glob(filepath.Join(u.Home, "logs/*/*"))
	assert.Len(t, files, 4)
	for _, file := range files {
		info, err := os.Stat(file)
		require.NoError(t, err)
		assert.LessOrEqual(t, info.Size(), int64(logs.MaxFileBytes))
	}
}
