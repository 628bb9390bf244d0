package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
)

// standIns are custom commands under the known names, which say who they are.
const standIns = `
agents:
  codex:  {command: [sh, -c, 'echo codex: $(cat)']}
  hermes: {command: [sh, -c, 'echo hermes: $(cat)']}
  claude: {command: [sh, -c, 'echo claude: $(cat)']}
`

func (u user) sweep(flags ...string) (steps []string) {
	for _, step := range decode[[]messages.SweepStep](u, append([]string{"request", "sweep"}, flags...)...) {
		steps = append(steps, fmt.Sprint(step.Summary, " ", step.Action, " ", step.To))
	}
	return steps
}

func TestOutcomesLinkToTheirRequests(t *testing.T) {
	t.Parallel()
	u := newUser(t, standIns)
	watch := u.start(u.Command("watch", "--agent", "claude"))
	first, second := u.send("codex", "first", "--from-agent", "claude"), u.send("codex", "second", "--from-agent", "claude")
	assert.Contains(t, u.ok("done", "--from-agent", "codex", "--to-agent", "claude", "--summary", "which?"), "linked to no request")
	u.ok("review", "--from-agent", "codex", "--request-id", first, "--summary", "Have a look")
	u.ok("blocked", "--from-agent", "codex", "--to-agent", "claude", "--summary", "Stuck")
	assert.Equal(t, "Have a look", u.awaitRequest(first, messages.RequestReview).Reply)
	u.awaitRequest(second, messages.RequestBlocked)
	u.awaitOutput(watch, "Stuck")

	u.exits(3, "ops-next", "--apply")
	u.ok("ops-next", "--apply", "--resolve-action", "close")
	u.ok("request-approve", "--request-id", first)
	u.exits(1, "request-close", "--request-id", "msg-123")
	assert.Equal(t, "Nothing needs you.\n", u.ok("ops-next"))

	u.ok("up")
	u.ask("codex", "a later one")
	var roles []messages.Role
	for _, m := range decode[messages.Trace](u, "request", "trace", first).Messages {
		roles = append(roles, m.Role)
	}
	assert.Equal(t, []messages.Role{"request", "review", "approved"}, roles, "the bridge does not answer what is dealt with")
	assert.Equal(t, messages.RequestClosed, u.requests()[second].State)
	assert.Contains(t, u.exits(1, "send", "--to-agent", "nobody", "--summary", "x").Stderr, "the agents are")
}

func TestSweepRemindsReroutesAndEscalates(t *testing.T) {
	t.Parallel()
	u := newUser(t, standIns+"  slow: {command: [sleep, 1000]}\nteam: {stale_after: 1s, escalate_after: 4s}\n")
	u.ok("up", "--agents", "codex", "hermes", "claude", "slow")
	u.ask("hermes", "answered", "--from-agent", "codex")
	running := u.send("slow", "running", "--from-agent", "codex")
	u.ok("availability", "set", "--agent", "hermes", "--state", "offline")
	from := []string{"--from-agent", "codex", "--details", "the whole story"}
	// Routing would pick codex, the sender, and then hermes, who is offline.
	moved := u.send("openclaw", "fix the docs bug", from...)
	pinned := u.send("openclaw", "pinned", append(from, "--no-reroute")...)
	acknowledged := u.send("openclaw", "acknowledged", from...)
	u.ok("send", "--from-agent", "openclaw", "--request-id", acknowledged, "--summary", "On it")

	u.awaitRequest(pinned, messages.RequestStale)
	want := []string{"fix the docs bug reroute claude", "acknowledged remind openclaw"}
	assert.Subset(t, u.sweep("--dry-run"), want)
	assert.Equal(t, "request-sweep", decode[messages.Chore](u, "ops-next").Kind)
	assert.Empty(t, u.sweep("--agent", "hermes"))
	assert.Subset(t, u.sweep(), want)
	assert.Equal(t, "claude: fix the docs bug the whole story", u.awaitRequest(moved, messages.RequestAnswered).Reply)
	assert.Contains(t, u.ok("read", "--agent", "openclaw"), "Follow-up: acknowledged\n  the whole story")

	u.ok("bridge", "start", "codex", "--auto-sweep", "--sweep-interval", "1")
	u.awaitRequest(pinned, messages.RequestEscalated)
	u.awaitRequest(acknowledged, messages.RequestEscalated)
	assert.Contains(t, u.ok("read", "--agent", "codex"), "Escalated: pinned\n  the whole story")
	assert.Equal(t, messages.RequestRunning, u.requests()[running].State)
	assert.Empty(t, u.sweep())
	assert.Len(t, u.requests(), 5)
}

func TestRoutingWeighsLiveState(t *testing.T) {
	t.Parallel()
	u := newUser(t, standIns+"  dba: {command: [sh, -c, 'echo dba']}\nrouting:\n  dba: {keywords: {Query Plan: 9}, files: {'*.sql': 3}}\n")
	dispatch := func(summary string, flags ...string) messages.Request {
		return decode[messages.Request](u, append([]string{"dispatch", "--summary", summary}, flags...)...)
	}
	assert.Equal(t, "hermes", decode[messages.Routing](u, "route", "--summary", "the latest README").Agent)
	assert.Contains(t, u.exits(3, "dispatch", "--summary", "research the logs", "--wait").Stderr, "no bridge is up")
	u.ok("up")
	u.awaitRequest(decode[[]messages.Request](u, "requests")[0].ID, messages.RequestAnswered)
	assert.Contains(t, u.ok("route", "--summary", "a slow query plan", "--files", "db/a.sql"), `dba (+9 "query plan", +3 files (*.sql))`)
	assert.Equal(t, "codex", dispatch("fix a bug", "--wait").To)
	assert.Equal(t, "claude", dispatch("fix a bug, by design", "--from-agent", "codex").To)
	assert.Equal(t, "codex", dispatch("fix a bug", "--from-agent", "codex", "--allow-self-route", "--wait").To)

	for _, agent := range []string{"codex", "hermes", "dba"} {
		u.ok("availability-set", "--agent", agent, "--state", "offline")
	}
	u.ok("availability-set", "--agent", "claude", "--state", "rate-limited", "--for", "3s")
	began := time.Now()
	waiting := u.exits(0, "dispatch", "--summary", "fix a bug")
	assert.Contains(t, waiting.Stderr, "no agent is available")
	direct := u.exits(3, "request", "--to-agent", "codex", "--summary", "direct", "--wait", "--timeout", "200ms")
	assert.Contains(t, direct.Stderr, "codex is marked offline")

	assert.Equal(t, "claude: fix a bug", u.awaitRequest(strings.Fields(waiting.Stdout)[0], messages.RequestAnswered).Reply)
	assert.Greater(t, time.Since(began), 2*time.Second)
	held := decode[[]messages.Request](u, "requests", "--limit", "1")[0]
	assert.Equal(t, messages.RequestPending, held.State)
	u.ok("availability-set", "--agent", "codex", "--state", "auto")
	u.awaitRequest(held.ID, messages.RequestAnswered)
}

func TestAgentsCannotSetEachOtherOffWithoutEnd(t *testing.T) {
	t.Parallel()
	u := newUser(t, `
team: {max_offspring: 12}
agents:
  ping:  {command: [relay, pong]}
  pong:  {command: [relay, ping]}
  hydra: {command: [relay, hydra, hydra, hydra]}
  left:  {command: [waiter, right]}
  right: {command: [waiter, left]}
`)
	require.NoError(t, u.Link(binary))
	u.script("relay", `bcode done --request-id "$BCODE_REQUEST_ID" --summary early >&2
for next; do bcode request --to-agent "$next" --summary again 2>&1; done; true`)
	u.script("waiter", `bcode request --to-agent "$1" --summary "your turn" --wait 2>&1; true`)
	u.ok("up")
	assert.Contains(t, u.ask("left", "go"), "cycle of waits (right → left → right)")
	u.send("ping", "go")
	u.send("hydra", "go")
	u.eventually("all to be answered", func() bool {
		return !strings.Contains(u.ok("requests", "--json", "--limit", "0"), `"attempts":0`)
	})
	assert.Len(t, decode[[]messages.Request](u, "requests", "--agent", "ping", "--limit", "0"), 9)
	assert.Len(t, decode[[]messages.Request](u, "requests", "--agent", "hydra", "--limit", "0"), 13)
}

func TestReportFromWithinARunIsAboutThatRun(t *testing.T) {
	t.Parallel()
	u := newUser(t, "agents:\n  tidy: {command: [tidy]}\n")
	require.NoError(t, u.Link(binary))
	u.script("tidy", `bcode review --to-agent operator --summary "early word" >> "$RIG/reports"
until test -e "$RIG/go"; do sleep 0.05; done; echo "reply to $(cat)"`)
	first, second := u.send("tidy", "first"), u.send("tidy", "second")
	u.ok("up")
	for reports := range 2 {
		u.eventually("a report", func() bool { return strings.Count(u.read("reports"), first+" is running") > reports })
		u.kill(u.status(messages.Daemon).PID, syscall.SIGKILL)
	}
	u.write("go", "")
	assert.Equal(t, "reply to first", u.awaitRequest(first, messages.RequestReview).Reply)
	assert.Equal(t, "reply to second", u.awaitRequest(second, messages.RequestReview).Reply)
}

func TestProgressKeepsARequestFromEscalation(t *testing.T) {
	t.Parallel()
	u := newUser(t, "team: {stale_after: 3s, escalate_after: 1s}\n")
	id := u.send("codex", "long work")
	for range 8 {
		u.ok("send", "--from-agent", "codex", "--request-id", id, "--summary", "progress")
		u.sweep()
		time.Sleep(500 * time.Millisecond)
	}
	assert.Equal(t, messages.RequestAcknowledged, u.requests()[id].State)
}

func TestFailureNotifiesAndRetryMends(t *testing.T) {
	t.Parallel()
	u := newUser(t, `
supervision: {max_attempts: 1, max_restarts: 1}
notify: {command: [sh, -c, 'cat >> "$RIG/notified"']}
agents:
  shaky: {command: [sh, -c, 'test -e "$RIG/mended" && cat']}
`)
	u.ok("up")
	first, second := u.send("shaky", "one", "--from-agent", "codex"), u.send("shaky", "two")
	u.awaitState("bridges/shaky", messages.Paused)
	assert.Contains(t, u.ok("latest", "--agent", "codex"), "bcode request retry "+first)
	u.ok("request", "escalate", second)
	u.eventually("four notifications", func() bool { return strings.Count(u.read("notified"), "\n") == 4 })
	var kinds []messages.EventKind
	for line := range strings.Lines(u.read("notified")) {
		var event messages.Event
		require.NoError(t, json.Unmarshal([]byte(line), &event))
		kinds = append(kinds, event.Kind)
	}
	assert.Equal(t, []messages.EventKind{"request-failed", "request-failed", "actor-paused", "request-escalated"}, kinds)

	u.write("mended", "")
	u.ok("request", "retry", first)
	u.ok("ops-next", "--apply")
	assert.Equal(t, "one", u.awaitRequest(first, messages.RequestAnswered).Reply)
	assert.Contains(t, u.exits(1, "request", "retry", first).Stderr, "--reply-to")

	afresh := u.exits(0, "request", "--reply-to", first, "--summary", "and then?", "--wait")
	assert.Contains(t, afresh.Stderr, "started afresh")
	assert.Contains(t, afresh.Stdout, "Earlier, codex asked:\none")
}

func TestProfilesPresetsAndAuto(t *testing.T) {
	t.Parallel()
	u := newUser(t, standIns)
	u.ok("bridge-start", "--agent", "hermes", "--repo", ".", "--claim-on-files", "--claim-scope-prefix", "h-", "--max-restarts", "3", "--interval", "0.5")
	u.ok(claimArgs("codex", "code", "taken.go")...)
	id := u.awaitRequest(u.send("hermes", "look", "--files", "README.md,taken.go"), messages.RequestAnswered).ID
	assert.Equal(t, []string{"codex code taken.go open", "hermes h-" + id + " README.md open"}, claimLines(u))

	u.exits(1, "bridge-preset-save", "--name", "mine", "--agents", "hermes", "codex")
	u.ok("bridge-preset-save", "--name", "mine", "--agents", "hermes")
	u.ok("bridge-stop", "--agent", "hermes")
	u.ok("bridge-profile-delete", "--agent", "hermes")
	u.exits(1, "bridge-recover", "--fail-if-idle")
	u.ok("up", "--template", "mine")
	profile := decode[messages.Profile](u, "bridge-profile-show", "--agent", "hermes")
	assert.Equal(t, []any{u.Repo, 3, "h-"}, []any{profile.Repo, *profile.MaxRestarts, profile.ClaimPrefix})
	require.NoError(t, u.in(u.UserHome, "request", "--to-agent", "hermes", "--summary", "from outside", "--wait").Err())
	u.ok("bridge-preset-delete", "--name", "mine")
	u.exits(1, "bridge-preset-delete", "--name", "local-pair")

	queued := u.send("claude", "queued")
	u.ok("auto", "--agent", "claude", "--once")
	assert.Equal(t, messages.RequestAnswered, u.requests()[queued].State)
	assert.Equal(t, messages.Stopped, u.status("bridges/claude").State)

	auto := u.start(u.Command("auto", "--agent", "claude"))
	u.send("claude", "watched")
	u.awaitOutput(auto, "claude: watched")
	u.kill(auto.cmd.Process.Pid, syscall.SIGINT)
	u.awaitExit(auto, 0)
	assert.Equal(t, messages.Stopped, u.status("bridges/claude").State)
}
