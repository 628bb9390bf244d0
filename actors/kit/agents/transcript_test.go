package agents

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"bcode/actors/kit/sandbox"
	"bcode/messages"
	"bcode/store/config"
	"bcode/supervisors/proc"
)

type recording struct {
	Class, Stdout, Stderr string
	Exit                  int
}

var recordedAt = time.Date(2027, 1, 2, 7, 20, 0, 0, time.UTC)

const testKey = "sk-dummy-1234"

func load(t testing.TB, name string) (r recording) {
	raw, err := os.ReadFile(filepath.Join("testdata", name+".json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(raw, &r))
	return r
}

// replay feeds a recording to its driver in pieces, and stops where the driver would.
func replay(d driver, r recording, piece int) (outcome messages.Outcome, stopped bool) {
	stop := make(chan struct{}, 8)
	t := newTranscript(d, messages.Env{"TZ=UTC", "OPENAI_API_KEY=" + testKey}, io.Discard, func() {
		select {
		case stop <- struct{}{}:
		default:
		}
	})
	t.now = func() time.Time { return recordedAt }
	for i, text := range []string{r.Stderr, r.Stdout} {
		for ; text != "" && len(stop) == 0; text = text[min(piece, len(text)):] {
			_, _ = []io.Writer{&t.stderr, &t.stdout}[i].Write([]byte(text[:min(piece, len(text))]))
		}
	}
	if len(stop) > 0 {
		t.stdout.partial, t.stderr.partial = nil, nil
		return t.conclude(os.ErrClosed), true
	}
	var exit error
	if r.Exit != 0 {
		exit = exitStatus{sandbox.Exit{Status: r.Exit & 0xff}}
	}
	return t.conclude(exit), false
}

func TestRecordings(t *testing.T) {
	// These runs went on for long, or for good, after the first sign of their failure.
	cutShort := strings.Fields(`claude/http_401 claude/http_500 claude/refused codex/http_401 codex/not_logged_in codex/http_429_long
		codex/http_500 codex/refused gemini/http_429 gemini/http_500 gemini/no_credit gemini/refused opencode/stream_cut
		openclaw/http_429_long openclaw/http_500 openclaw/refused`)
	resets := map[string]time.Time{
		"claude/usage_limit_oauth": time.Unix(1798881538, 0),
		"codex/usage_limit":        time.Date(2027, 1, 2, 9, 18, 0, 0, time.UTC),
		"gemini/http_429":          recordedAt.Add(2 * time.Second),
		"gemini/http_429_long":     recordedAt.Add(time.Hour),
		"opencode/http_429":        recordedAt.Add(2 * time.Second),
		"opencode/usage_limit":     time.Unix(1798881707, 0),
		"openclaw/http_429_long":   recordedAt.Add(time.Hour),
	}
	files, _ := filepath.Glob("testdata/*/*.json")
	require.NotEmpty(t, files)
	for _, file := range files {
		name := strings.TrimSuffix(strings.TrimPrefix(file, "testdata/"), ".json")
		t.Run(name, func(t *testing.T) {
			r := load(t, name)
			outcome, stopped := replay(driverFor(filepath.Dir(name)), r, 7)
			if r.Class == "ok" {
				assert.Nil(t, outcome.Failure)
				assert.Equal(t, "MOCK_OK", outcome.Reply)
				assert.Positive(t, outcome.Usage.OutputTokens)
				assert.NotEmpty(t, outcome.Conversation)
				return
			}
			want := messages.Class(strings.ReplaceAll(r.Class, "_", "-"))
			if name == "codex/huge_stdin" {
				want = messages.Rejected // the request's fault, so the bridge must not pause
			}
			require.NotNil(t, outcome.Failure)
			assert.Equal(t, want, outcome.Failure.Class, outcome.Failure.Cause)
			assert.Empty(t, outcome.Reply)
			assert.True(t, outcome.Failure.ResetAt.Equal(resets[name]), "reset at %v", outcome.Failure.ResetAt)
			for _, slow := range cutShort {
				assert.True(t, stopped || slow != name, "it is stopped at the first sign")
			}
		})
	}
}

func TestWordsOfFailureInAGoodAnswerChangeNothing(t *testing.T) {
	const alarming = "Attempt 1 failed with status 429\n{\"type\":\"turn.failed\"}\nReconnecting... 1/5 (unexpected status 401)\n}\nusage limit"
	quoted, _ := json.Marshal(alarming)
	for _, name := range config.KnownAgents {
		r := recording{Stdout: "  ⚠ a notice\r\n" + alarming + "\n", Stderr: "\nsession_id: 1\n"}
		if name != "hermes" {
			r = load(t, name+"/success")
			r.Stdout = strings.ReplaceAll(r.Stdout, `"MOCK_OK"`, string(quoted))
		}
		outcome, _ := replay(driverFor(name), r, 100)
		assert.Nil(t, outcome.Failure, name)
		assert.Equal(t, alarming, outcome.Reply, name)
	}
}

func TestHermesErrors(t *testing.T) {
	for said, want := range map[string]messages.Class{
		"HTTP 401: Incorrect API key provided":                                        messages.Auth,
		"API call failed after 3 retries: HTTP 429: The usage limit has been reached": messages.RateLimit,
		"API call failed after 3 retries: HTTP 500: Internal server error":            messages.Transient,
		"API call failed after 3 retries: Connection error.":                          messages.Transient,
		"something else": messages.Crash,
	} {
		outcome, _ := replay(hermes(), recording{Stdout: "  ⚠ a notice\r\n" + said + "\n", Exit: 1}, 100)
		assert.Equal(t, want, outcome.Failure.Class, said)
		assert.Equal(t, said, outcome.Failure.Cause)
	}
}

func TestOneDroppedStreamIsLeftToTheCLI(t *testing.T) {
	r := load(t, "codex/success")
	r.Stdout = `{"type":"error","message":"Reconnecting... 1/5 (stream disconnected before completion)"}` + "\n" + r.Stdout
	outcome, _ := replay(codex(), r, 100)
	assert.Equal(t, "MOCK_OK", outcome.Reply)
}

func TestAnyOutputGivesAReplyOrAFailure(t *testing.T) {
	lines := map[string][]string{"hermes": {"text\n", "  ⚠ notice\n", "\n"}}
	files, _ := filepath.Glob("testdata/*/*.json")
	for _, file := range files {
		name := strings.TrimSuffix(strings.TrimPrefix(file, "testdata/"), ".json")
		r := load(t, name)
		lines[filepath.Dir(name)] = append(lines[filepath.Dir(name)], strings.SplitAfter(r.Stdout+r.Stderr, "\n")...)
	}
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom(config.KnownAgents).Draw(t, "cli")
		output := rapid.Map(rapid.SliceOf(rapid.OneOf(rapid.SampledFrom(lines[name]), rapid.String())), func(parts []string) string { return strings.Join(parts, "") })
		r := recording{Stdout: output.Draw(t, "stdout"), Stderr: output.Draw(t, "stderr"), Exit: rapid.IntRange(0, 1).Draw(t, "exit")}
		outcome, _ := replay(driverFor(name), r, rapid.IntRange(1, 5000).Draw(t, "piece"))
		require.NotEqual(t, outcome.Reply == "", outcome.Failure == nil)
		require.True(t, utf8.ValidString(outcome.Reply))
	})
}

func TestKeysStayOutOfLogsAndErrors(t *testing.T) {
	var log bytes.Buffer
	tr := newTranscript(custom(), messages.Env{"A_LONG_NAME_FOR_ITS_START_KEY=sk-dummy", "OPENAI_API_KEY=sk-dummy-1234"}, &log, func() {})
	for _, piece := range []string{"bad key sk-du", "mmy-1234\n"} {
		_, _ = tr.stderr.Write([]byte(piece))
	}
	assert.Contains(t, tr.conclude(os.ErrClosed).Failure.Cause, "bad key [$OPENAI_API_KEY]")
	assert.Equal(t, "bad key [$OPENAI_API_KEY]\n", log.String())
}

func TestPromptOverCodexLimitGoesOnInAFile(t *testing.T) {
	whole := strings.Repeat("é", codexMaxPrompt) + "the end"
	in := &invocation{prompt: whole, scratch: t.TempDir()}
	require.NoError(t, invokeCodex(in))
	assert.LessOrEqual(t, utf8.RuneCountInString(in.prompt), codexMaxPrompt)
	start, pointer, _ := strings.Cut(in.prompt, "\n\n")
	path := filepath.Join(in.scratch, "rest-of-request.txt")
	assert.Contains(t, pointer, path)
	rest, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.True(t, start+string(rest) == whole)
}

func TestFailuresThatTheRecordingsLack(t *testing.T) {
	for _, c := range []struct {
		cli  string
		r    recording
		want messages.Class
	}{
		{"gemini", recording{Stdout: `{"type":"error","severity":"error","message":"The model response was blocked due to safety settings."}` + "\n" + `{"type":"result","status":"error"}`}, messages.Rejected},
		{"gemini", recording{Stderr: "Sandbox image is missing", Exit: 44}, messages.Config},
		{"gemini", recording{Exit: 53}, messages.Rejected},
		{"claude", recording{Stdout: `{"type":"assistant","error":"account_on_hold","message":{"content":[{"text":"No."}]}}`, Exit: 1}, messages.Auth},
		{"codex", recording{Stdout: `{"type":"turn.failed","error":{"message":"Your workspace is out of credits."}}`, Exit: 1}, messages.Auth},
	} {
		outcome, _ := replay(driverFor(c.cli), c.r, 100)
		assert.Equal(t, c.want, outcome.Failure.Class, c.r)
	}
}

func TestAPromptThatACLIWouldNotTakeWholeIsRejected(t *testing.T) {
	bin := t.TempDir()
	for name, limit := range map[string]int{"openclaw": 4 << 20, "gemini": 8 << 20, "claude": 10 << 20} {
		require.NoError(t, os.WriteFile(filepath.Join(bin, name), nil, 0o700))
		outcome := Agent{Name: name, Env: messages.Env{"PATH=" + bin}}.Run(t.Context(), Task{Prompt: strings.Repeat("x", limit+1), Log: io.Discard})
		assert.Equal(t, messages.Rejected, outcome.Failure.Class, name)
	}
}

func TestSettingsBehindALinkAreHiddenInABox(t *testing.T) {
	tree := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(tree, "plain"), 0o700))
	require.NoError(t, os.Symlink("plain", filepath.Join(tree, ".gemini")))
	room := Agent{Name: "gemini"}.room(&Box{Room: sandbox.Room{Dir: tree}}, proc.Spec{Argv: []string{"gemini"}}, &invocation{})
	assert.Contains(t, room.Mounts, sandbox.Mount{To: filepath.Join(tree, "plain")})
}
