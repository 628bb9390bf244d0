package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
)

func oldHome(u user) string {
	dir := filepath.Join(u.Root, "old")
	require.NoError(u.t, os.CopyFS(dir, os.DirFS("testdata/ach-home")))
	return dir
}

func requestLines(u user) (lines []string) {
	for _, r := range decode[[]messages.Request](u, "requests") {
		lines = append(lines, fmt.Sprint(r.From, " ", r.To, " ", r.Summary, ": ", r.State, " ", r.FollowUps))
	}
	return lines
}

// neverStale keeps the test from depending on today's date.
const neverStale = "team: {stale_after: 1000000h}\n"

var oldRequests = []string{
	"claude openclaw Fix flaky lexer test: pending 1", "codex hermes Tighten the install guide: answered 1",
	"claude codex Return typed parser errors: done 0", "codex openclaw Audit the API log lines: blocked 0",
	"codex claude Draft the API design: approved 0", "hermes codex Rename the build flag: closed 0",
	"operator claude Choose a licence: escalated 0", "claude hermes Write the changelog: review 0",
	"hermes openclaw Collect crash reports: pending 0",
}

func TestImport(t *testing.T) {
	t.Parallel()
	u := newUser(t, neverStale+standIns+"  openclaw: {command: [sh, -c, 'echo ran >> \"$RIG/ran\"; echo done']}\n")
	old := oldHome(u)
	u.ok("up")
	assert.Equal(t, messages.ImportReport{Messages: 22, Requests: 9, Claims: 7, Sessions: 2, Settings: 2, Unchanged: 2, Damaged: []string{}},
		decode[messages.ImportReport](u, "import", old), "the two running bridges keep their profiles")
	assert.Equal(t, messages.ImportReport{Unchanged: 35, Damaged: []string{}}, decode[messages.ImportReport](u, "import", old))

	assert.Equal(t, oldRequests, requestLines(u))
	assert.Equal(t, []string{
		"hermes auto-msg-1798874541.779655 README.md open", "codex parser-pass src/parser.go open", "claude api-design src/api.go,src/parser.go open",
		"hermes guide docs/guide.md completed", "openclaw log-audit src/api.go blocked", "claude spike src/lexer.go abandoned", "codex ci ci.sh released",
	}, claimLines(u, "--all"))
	status := decode[messages.Overview](u, "status")
	require.Len(t, status.Conflicts, 1)
	assert.Equal(t, "src/parser.go", status.Conflicts[0].Over)
	require.Len(t, status.Sessions, 1)
	assert.Equal(t, messages.DriftMissing, status.Sessions[0].Status)
	assert.Contains(t, u.ok("availability"), "marked rate-limited: Quota resets at 18:00")
	assert.Regexp(t, "docs-pair +codex, hermes", u.ok("bridge-presets"))

	u.ok("restart-team")
	assert.Empty(t, u.sweep())
	u.ask("openclaw", "a new one")
	assert.Equal(t, "ran\n", u.read("ran"), "no agent is started on an old request")

	const last = "msg-1798874842.743341"
	u.ok("request", "retry", last)
	u.awaitRequest(last, messages.RequestAnswered)
	u.ok("release", "--agent", "claude")
	u.ok("availability", "set", "--agent", "claude", "--state", "auto")
	u.ok("import", old)
	assert.NotContains(t, u.ok("availability"), "rate-limited")
	assert.Equal(t, messages.RequestAnswered, u.requests()[last].State, "importing again undoes nothing")
	assert.Empty(t, decode[messages.Overview](u, "status").Conflicts)
}

func TestImportReportsDamageAndKeepsTheRest(t *testing.T) {
	t.Parallel()
	u := newUser(t, neverStale)
	old := oldHome(u)
	lines := strings.Split(strings.TrimSpace(u.read("old/inbox.jsonl")), "\n")
	lines[2] = `{"id": "msg-torn", "from": "cod` + lines[2]
	lines[5] += lines[6]
	lines[6] = ""
	lines[0] = strings.Replace(lines[0], "2027-01-02T07:22:15.065921+00:00", "2027-01-02 12:52:15+0530", 1)
	lines = append(lines, "not json", "[1]", `{"id": "msg-x", "summary": "from nobody"}`, `{"id": "msg-1798874535.065905", "from": "a", "to": "b", "summary": "same id"}`)
	u.write("old/inbox.jsonl", "\ufeff"+strings.Join(lines, "\r\n"))
	cutShort, _, _ := strings.Cut(u.read("old/claims.json"), `"scope": "guide"`)
	u.write("old/claims.json", cutShort)
	u.write("old/availability.json", "{\n  oops")

	report := decode[messages.ImportReport](u, "import", old)
	var places []string
	for _, damage := range report.Damaged {
		places = append(places, strings.Fields(damage)[0])
	}
	assert.Equal(t, []string{"inbox.jsonl:3:", "inbox.jsonl:23:", "inbox.jsonl:24:", "inbox.jsonl:25:", "inbox.jsonl:26:", "claims.json:37:", "availability.json:2:"}, places)
	assert.Equal(t, []int{23, 3}, []int{report.Messages, report.Claims})
	assert.Equal(t, oldRequests, requestLines(u))
	assert.Contains(t, u.ok("read", "--limit", "0", "--json"), `"2027-01-02T07:22:15Z"`)
	assert.Contains(t, u.exits(1, "import", u.UserHome).Stderr, "it has no inbox.jsonl")
}

func TestImportMatchesRepliesThatHaveNoIDs(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	var inbox string
	// The first task's requests were queued and all answered. The second's q3 failed.
	for entry := range strings.FieldsSeq("1q1 1q2 1a1 1a2 2q3 2q4 2a4 2q5 2a5") {
		parties := map[byte]string{'q': `"from":"codex","to":"hermes","role":"request"`, 'a': `"from":"hermes","to":"codex","role":"handoff"`}[entry[1]]
		inbox += fmt.Sprintf(`{"id":%q,"summary":%[1]q,"task":%q,%s,"timestamp":"2027-01-01T00:00:00Z"}`+"\n", entry[1:], entry[:1], parties)
	}
	u.write("old/inbox.jsonl", inbox)
	u.write("old/automation/hermes.json", `{"seen_ids":["q1","q2","q3","q4","q5"]}`)
	u.ok("import", filepath.Join(u.Root, "old"))
	for id, want := range map[string]string{"q1": "a1", "q2": "a2", "q3": "", "q4": "a4", "q5": "a5"} {
		assert.Equal(t, want, u.requests()[id].Reply, id)
	}
}
