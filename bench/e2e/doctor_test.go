package e2e

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/messages"
)

func TestDoctorGivesTheNextStep(t *testing.T) {
	t.Parallel()
	u := newUser(t, "services:\n  web: {command: [no-such-server]}\n")
	u.commit(rig.Files{".bcode/verification.yaml": "stagse: []"})
	u.ok("provider", "use", "openai")
	examine := func(status int) map[string]string {
		var findings []messages.Finding
		require.NoError(t, json.Unmarshal([]byte(u.exits(status, "doctor", "--json").Stdout), &findings))
		byCheck := map[string]string{}
		for _, f := range findings {
			byCheck[f.Check] = string(f.Verdict) + " " + f.Detail + " " + f.Hint
			assert.Equal(t, f.Verdict != messages.Pass, f.Hint != "", f)
		}
		return byCheck
	}
	found := examine(0)
	assert.Regexp(t, "^warn .*not on PATH.*export PATH=", found["bcode"])
	assert.Regexp(t, "^warn .*stagse", found["repository"])
	assert.Regexp(t, "^warn .*no key.*bcode provider key set", found["provider"])
	assert.Regexp(t, "^warn .*no-such-server", found["services.web"])
	assert.Regexp(t, "^warn not running", found["daemon"])

	require.NoError(t, u.Link(u.Bcode))
	require.NoError(t, rig.Run(u.Program("rm", filepath.Join(u.Bin, "git"))).Err())
	u.script("git", "echo git version 2.25.1")
	found = examine(1)
	assert.Regexp(t, "^ok", found["bcode"])
	assert.Regexp(t, "^fail .*2.32 or later", found["git"])
}

func TestBugReportIsRedacted(t *testing.T) {
	t.Parallel()
	u := newUser(t, `
supervision: {max_restarts: 1}
inference: {mode: external, external_url: "http://planted.invalid/v1", model: m}
services:
  web: {command: [sh, -c, "echo planted output; exit 1"], env: {DB_PASSWORD: planted-in-settings}}
`)
	u.Env = append(u.Env, "SOME_TOKEN=planted-in-shell")
	u.script("codex", "echo planted-in-shell planted-in-settings $HOME/x")
	u.Run("service", "start", "web")
	u.awaitState("services/web", messages.Paused)
	assert.Contains(t, u.ok("doctor"), "planted output")
	for _, report := range []string{u.ok("doctor", "--report"), u.ok("doctor", "--report", "--json")} {
		assert.Contains(t, report, "services/web: paused")
		assert.Contains(t, report, "[$SOME_TOKEN] [$DB_PASSWORD] ~/x")
		assert.NotContains(t, report, "planted")
		assert.NotContains(t, report, u.Root)
	}
}
