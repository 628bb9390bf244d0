package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

const sample = `agents:
  reviewer:
    command: [my-agent, --quiet]   # a comment
    timeout: 30m
  claude:
services:
  db: &db
    command: [pg, -p, 010, 1.50, true]
    env: {Path_Style: 0x10}
    ready: 5432
  web:
    command:
      - npm
    depends_on: [db]
    ready: {http: "http://localhost:3000", timeout: 90}
    max_restarts: 2
  replica:
    <<: *db
supervision: {cool_off: 1m}
inference: {mode: managed}
sandbox: {kind: auto}
`

func TestSample(t *testing.T) {
	c, err := Parse("config.yaml", sample)
	require.NoError(t, err)
	assert.Equal(t, Agent{Command: []string{"my-agent", "--quiet"}, Timeout: Duration(30 * time.Minute)}, c.Agents["reviewer"])
	assert.Contains(t, c.Agents, "claude")
	db := Service{Command: []string{"pg", "-p", "010", "1.50", "true"}, Env: map[string]string{"Path_Style": "0x10"}, Ready: Ready{TCP: "5432"}}
	assert.Equal(t, db, c.Services["db"])
	assert.Equal(t, db, c.Services["replica"])
	assert.Equal(t, Ready{HTTP: "http://localhost:3000", Timeout: Duration(90 * time.Second)}, c.Services["web"].Ready)
	assert.Equal(t, Count(2), *c.Services["web"].MaxRestarts)
	want := DefaultSupervision()
	want.CoolOff = Duration(time.Minute)
	assert.Equal(t, want, c.Supervision)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want, err := Parse("", sample)
	require.NoError(t, err)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for name, text := range map[string]string{
		"CRLF":        strings.ReplaceAll(sample, "\n", "\r\n"),
		"BOM":         "\ufeff" + sample,
		"UTF-16":      utf16,
		"blank lines": "\n---\n" + strings.ReplaceAll(sample, "\n", "  \n\n"),
		"no last EOL": strings.TrimSpace(sample),
		"letter case": strings.NewReplacer("agents", "Agents", "reviewer", "Reviewer", "command", "COMMAND", "[db]", "[DB]", "30m", "30M").Replace(sample),
	} {
		path := filepath.Join(t.TempDir(), "config.yaml")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		got, err := Load(path)
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
	for _, empty := range []string{"", "# nothing\n", "---\n", "agents:\nservices:\nsupervision:\n"} {
		got, err := Parse("", empty)
		require.NoError(t, err, empty)
		assert.Equal(t, DefaultSupervision(), got.Supervision, empty)
	}
}

func TestErrorsGiveLineAndCause(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 20; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	const service = "services:\n  web:\n    command: [x]\n    "
	for text, want := range map[string]string{
		"\nagent: {}": `:2: unknown key "agent"`,
		"just text":   ":1: expected keys and values",
		"agents:\n  a:\n    command: my-agent -q":               ":3: expected a list",
		"agents:\n  a:\n    command: [x\n":                      ":3: ",
		"agents:\n\ta: {}":                                      ":2: it is indented with a tab",
		"agents:\n  a:\n    command: [x]\n    timeout:\u00a01m": ":4: it has a no-break space",
		"agents:\n  a: {timeout: 1m}":                           ":2: agents.a: needs a command",
		"agents:\n  ../a: {command: [x]}":                       ":2: agents.../a: a name has",
		"agents:\n  a: {command: [x]}\n  A: {command: []}":      `:3: "a" is already set on line 2`,
		"agents:\n  codex:\n    timeout: soon":                  `:3: cannot read "soon" as a length of time`,
		"supervision:\n  cool_off: 0":                           ":2: a length of time must be more than zero",
		"supervision:\n  max_restarts: many":                    ":2: expected a whole number",
		"supervision:\n  max_restarts: 1.5":                     ":2: expected a whole number",
		"sandbox:\n  kind: jail":                                ":2: sandbox.kind: must be one of",
		service + "depends_on: [db]":                            `:4: services.web.depends_on: there is no service "db"`,
		service + "depends_on: [web]":                           ":4: services.web.depends_on: the services wait for each other: web → web",
		service + "ready: {url: x}":                             `:4: unknown key "url"`,
		service + "ready: curl localhost":                       ":4: services.web.ready.tcp: expected a port",
		service + "ready: httpx://localhost":                    ":4: services.web.ready.http: expected a URL",
		service + "max_restarts: -1":                            ":4: expected a whole number, 0 or more",
		"agents: {}\n---\nservices: {}":                         ":3: the file holds a second YAML document",
		"a: " + strings.Repeat("[", 100_000):                    ":1: it nests deeper",
		bomb:                                                    ":6: it has over 50000 entries",
	} {
		_, err := Parse("config.yaml", text)
		assert.ErrorContains(t, err, "config.yaml"+want, "%.60q", text)
	}
}

func TestDamagedFilesNeverPanic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := sample
		for range rapid.IntRange(1, 5).Draw(t, "edits") {
			at := rapid.IntRange(0, len(text)).Draw(t, "at")
			insert := rapid.SampledFrom([]string{"", ":", "[", "{", "*db", "&x ", "\n", "- ", "\"", "? ", "!", "~", "|", "<<: "}).Draw(t, "insert")
			text = text[:at] + insert + text[min(at+rapid.IntRange(0, 12).Draw(t, "cut"), len(text)):]
		}
		if _, err := Parse("config.yaml", text); err != nil {
			require.Regexp(t, `config\.yaml:\d+: .`, err.Error())
		}
	})
}

func TestAnEmptySectionKeepsItsDefaults(t *testing.T) {
	empty, err := Parse("config.yaml", "sandbox:\ntask:\nbudgets: {}\nbuiltin:\nfrontier:\n  # later\nescalation:\nsupervision:\n")
	require.NoError(t, err)
	none, _ := Parse("config.yaml", "")
	assert.Equal(t, none, empty)
}

func TestYAMLThatTheLibraryAloneMisreads(t *testing.T) {
	c, err := Parse("config.yaml", `%YAML 1.2
---
services:
  a: &a {command: [ls, ~, null], dir: /a}
  b: {<<: *a, dir: /b}
  c:
    dir: /c
    <<: *a
`)
	require.NoError(t, err)
	for _, name := range c.ServiceNames() {
		assert.Equal(t, Service{Command: []string{"ls", "~", "null"}, Dir: "/" + name}, c.Services[name])
	}
}
