package agents

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"bcode/messages"
	"bcode/store/config"
)

func FuzzTranscript(f *testing.F) {
	add := func(cli string, r recording) {
		f.Add(uint8(slices.Index(config.KnownAgents, cli)), r.Stdout, r.Stderr, uint8(r.Exit), uint8(7))
	}
	files, _ := filepath.Glob("testdata/*/*.json")
	for _, file := range files {
		// Whole recordings are mostly stack traces and lists of tools, which would take up the mutations.
		r := load(f, strings.TrimSuffix(strings.TrimPrefix(file, "testdata/"), ".json"))
		r.Stdout, r.Stderr = r.Stdout[max(0, len(r.Stdout)-3000):], r.Stderr[:min(len(r.Stderr), 1000)]
		add(filepath.Base(filepath.Dir(file)), r)
	}
	add("hermes", recording{Stdout: "  ⚠ a notice\r\nHTTP 401: " + testKey + "\n", Stderr: "\nsession_id: 1\n", Exit: 1})
	add("hermes", recording{Stdout: "reply", Stderr: "session_id: a\x00b\n"})
	add("claude", recording{Stdout: `{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1798881538000}}`, Exit: 1})
	add("opencode", recording{Stdout: strings.Repeat(`{"type":"step_finish","part":{"cost":1e308,"tokens":{"input":-5}}}`+"\n", 2)})

	f.Fuzz(func(t *testing.T, cli uint8, stdout, stderr string, exit, piece uint8) {
		d := driverFor(config.KnownAgents[int(cli)%len(config.KnownAgents)])
		r := recording{Stdout: stdout, Stderr: stderr, Exit: int(exit)}
		outcome, stopped := replay(d, r, int(piece)+1)
		require.NotEqual(t, outcome.Reply == "", outcome.Failure == nil, "there is a reply or a failure")
		require.True(t, utf8.ValidString(outcome.Reply))
		_, err := json.Marshal(outcome)
		require.NoError(t, err, "an outcome is stored")
		require.GreaterOrEqual(t, min(outcome.Usage.CostUSD, float64(outcome.Usage.InputTokens), float64(outcome.Usage.OutputTokens)), 0.0)
		if outcome.Conversation != "" {
			require.NoError(t, messages.CheckLabel("id", outcome.Conversation), "it becomes an argument")
		}
		if outcome.Failure != nil {
			require.NotContains(t, outcome.Failure.Cause, testKey)
			require.NotEmpty(t, outcome.Failure.Cause)
		}
		if !stopped {
			whole, _ := replay(d, r, len(stdout)+len(stderr)+1)
			require.Equal(t, whole, outcome, "it does not matter where a pipe cuts the output")
		}
	})
}
