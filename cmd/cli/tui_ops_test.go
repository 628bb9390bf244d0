package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/messages"
)

// awkward is text that a terminal or tview could take for something else, and plainly is how it must show.
const (
	awkward = "[\"a\"] [red]x[-] [:::http://x.test]y \x1b[2J\x1b[31m漢字 \xff"
	plainly = "[\"a\"] [red]x[-] [:::http://x.test]y ␛[2J漢字 \ufffd"
)

// blockedRequest makes one that waits for the user.
func (v *viewer) blockedRequest(to, summary string) string {
	request, err := rig.JSON[messages.Request](v.Run("request", "--from-agent", "claude", "--to-agent", to, "--summary", summary, "--json"))
	require.NoError(v.t, err)
	v.ok("blocked", "--from-agent", to, "--request-id", request.ID, "--summary", "This needs a decision.")
	return request.ID
}

func (v *viewer) crash(actor string) {
	tree, err := v.Ps()
	require.NoError(v.t, err)
	require.Positive(v.t, tree[actor].PID)
	require.NoError(v.t, syscall.Kill(tree[actor].PID, syscall.SIGKILL))
}

func TestInterfaceOpsAndTeam(t *testing.T) {
	v := newViewer(t, "agents:\n  late: {command: [late]}\n  later: {command: [later]}\nservices:\n  web: {command: [web]}\n")
	require.NoError(t, v.Write("awkward", strings.Repeat("漢", 200)+"\n"+awkward+"\n"))
	v.script("web", `cat "$RIG/awkward"; exec sleep 1000`)
	assert.Equal(t, 3, v.Run("up").Status)
	v.open("dashboard", "--view", "ops")

	v.sees(`bridges/late +paused`, "missing-dependency: ", "next: install it", "Next: bridge-recover")
	v.script("late", "cat")
	v.script("later", "cat")
	v.does("r", `bridges/late +running`, "bcode bridge recover late: done", "Next: bridge-recover +later")
	v.does("a", `bridges/later +running`, "Nothing needs you")

	v.does("G", "services/web log", regexp.QuoteMeta(plainly))
	v.looks("ops-text")
	v.crash("services/web")
	v.sees(`services/web +running +\d+ +1 +·{9}▂`)
	v.does("R", "bcode service restart web: done")
	v.does("x", "Stop services/web")
	v.looks("confirm")
	v.does("n x y", `services/web +stopped`)
	v.does("g r", "Select a bridge")
	v.does("p", "Select a request")

	first, second, third := v.blockedRequest("hermes", "first "+awkward), v.blockedRequest("hermes", "second"), v.blockedRequest("hermes", "third")
	v.sees(`Needs attention \(3\)`, "Next: request-resolve")
	v.does("Tab G Enter", "bcode request trace "+third, "This needs a decision")
	v.does("Esc p", "bcode request approve "+third)
	v.does("y", `Needs attention \(2\)`)
	v.does("G e y", "bcode request escalate "+second+": done")
	v.does("c y", `Needs attention \(1\)`)
	v.does("s y", "bcode request sweep --agent claude: done")
	for id, state := range map[string]string{first: "blocked", second: "closed", third: "approved"} {
		assert.Regexp(t, id+" +"+state, v.ok("requests"))
	}

	v.ok("claim", "--agent", "late", "--scope", "[red]docs", "--files", "README.md")
	session, err := rig.JSON[messages.Session](v.Run("session", "start", "--agent", "late", "--scope", "work", "--claim-scope", "[red]docs", "--json"))
	require.NoError(t, err)
	require.NoError(t, v.Write(filepath.Join(session.Path, "stray.go"), "package stray\n"))
	v.ok("send", "--from-agent", "late", "--to-agent", "later", "--summary", "a handoff")
	v.sees(`drift +late +work: stray.go`)

	v.does("T", `late +yes`, `late +\[red\]docs +open +README.md`, "first "+regexp.QuoteMeta(plainly))
	v.looks("team-busy")
	v.does("Tab G Enter", "bcode request trace "+first, "This needs a decision")
	v.looks("trace")
	v.Press("Esc", "Down")
	for _, pane := range []string{"Open claims", "Bridges", "Supervision", "Latest handoffs", "Workflow", "Conflicts", "Sessions", "File awareness", "Suggestions", "Recently resolved", "Recent messages"} {
		v.sees("┏ " + pane)
		v.Press("Tab")
	}
	v.does("Backtab", `late → later +handoff +\w+ +a handoff`)
	v.does("0 a", "┏ request-resolve")
	v.does("c", "--action close: done", "Next: session-remediate")
	v.does("a y", "✔ bcode remediate")
	v.loses("Needs attention")
	v.Press("q")
	v.quits()

	v.open("dashboard", "--agents", "late", "--requests-limit", "1", "--interactive", "--interval", "2")
	v.sees("bcode Team", `Agents \(1\)`, `Requests \(1\)`)
}

// TestInterfaceShowsATeamInTrouble is also the scene of the README's picture.
func TestInterfaceShowsATeamInTrouble(t *testing.T) {
	v := newViewer(t, "agents:\n  reviewer: {command: [sleep, '1000']}\n  linter: {command: [lint-bot]}\nservices:\n  api: {command: [api], max_restarts: 0}\n  web: {command: [web]}\n")
	v.script("web", `echo "ready on :5173"; exec sleep 1000`)
	v.script("api", `echo "listening on :8080"; test -e "$RIG/broken" || exec sleep 1000; echo "cannot reach the database: connection refused" >&2; exit 1`)
	assert.Equal(t, 3, v.Run("up").Status)
	for _, summary := range []string{"Review the retry logic", "Review the cache"} {
		v.ok("request", "--to-agent", "reviewer", "--summary", summary)
	}
	v.blockedRequest("codex", "Migrate the orders table")
	require.NoError(t, os.WriteFile(filepath.Join(v.Root, "broken"), nil, 0o600))
	v.open("dashboard", "--view", "ops")
	v.crash("services/api")
	v.sees(`bridges/reviewer +running .* 2 `, `blocked +claude → codex +Migrate the orders table`)
	v.does("G Up", "services/api log", `services/api +backoff .*[▂-█] .* in [2-9]s, after`, "connection refused")
	v.looks("ops-busy")
}

func TestInterfaceShowsStaleRequestsAndConflicts(t *testing.T) {
	old, err := filepath.Abs("../../bench/e2e/testdata/ach-home")
	require.NoError(t, err)
	v := newViewer(t, "team: {stale_after: 1ms}\n")
	v.ok("request", "--to-agent", "gemini", "--summary", "nobody is there")
	v.ok("import", old)
	v.open("dashboard", "--view", "ops")
	v.sees("Needs attention")
	v.SetWindow(160, 48)
	v.sees(`stale +operator → gemini +nobody is there`, `conflict +codex, claude +both claim src/parser.go`)
	v.SetWindow(60, 16)
	v.sees(`Tree · tab: \d+ things to look at`)
	v.does("Tab", "┏ Needs attention")
	v.looks("ops-attention")
	v.does("T Tab Tab Tab Tab Tab Tab Tab", `codex: parser-pass +src/parser.go +claude: api-design`)
}
