package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/model"
	"bcode/messages"
	"bcode/messages/client"
)

const testKey = "sk-test-5f2c9a7d1e"

// provider is the scripted model behind a check of the key, which it quotes when it refuses.
type provider struct {
	model.Server
	limitedUntil atomic.Pointer[time.Time]
	early        atomic.Int32
	revoked      atomic.Bool
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") + r.Header.Get("X-Api-Key") + r.Header.Get("X-Goog-Api-Key")
	w.Header().Set("Content-Type", "application/json")
	refuse := func(status int, text string) {
		code := `"code":"refused"`
		if r.Header.Get("X-Goog-Api-Key") != "" {
			code = fmt.Sprintf(`"code":%d,"details":[{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"2s"}]`, status)
		}
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"error":{%s,"message":%q}}`, code, text)
	}
	switch until := p.limitedUntil.Load(); {
	case key != testKey || p.revoked.Load():
		refuse(http.StatusUnauthorized, "Incorrect API key provided: "+key)
	case until != nil && time.Now().Before(*until):
		p.early.Add(1)
		w.Header().Set("Retry-After", "2")
		refuse(http.StatusTooManyRequests, "Slow down.")
	case r.Method == http.MethodGet:
		fmt.Fprint(w, `{"data":[{"id":"m1"}],"models":[{"name":"models/m1","supportedGenerationMethods":["generateContent"]}]}`)
	default:
		p.Server.ServeHTTP(w, r)
	}
}

func TestProviders(t *testing.T) {
	t.Parallel()
	for name, path := range map[string]string{"openai": "/v1", "openai-compatible": "/v1", "anthropic": "", "gemini": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := &provider{}
			p.Play(model.Script{Text: "all done", Thought: "deep-thought", Tools: []model.Tool{{Name: "read", Arguments: `{"path":"a.go"}`}}, Cue: "use the tool"})
			server := httptest.NewServer(p)
			defer server.Close()
			u := newUser(t, "")
			u.ok("provider", "use", name, "--model", "m1", "--base-url", server.URL+path, "--input-price", "1000", "--output-price", "2000")
			assert.Contains(t, u.exits(1, "provider", "test").Stderr, "bcode provider key set "+name)
			require.NoError(t, u.feed(testKey+"\n", "provider", "key", "set").Err())
			assert.Contains(t, u.ok("provider", "models"), "m1")

			p.limitedUntil.Store(new(time.Now().Add(1900 * time.Millisecond)))
			answer := decode[messages.Answer](u, "provider", "test")
			assert.Equal(t, "all done", answer.Text)
			assert.InDelta(t, 0.02, answer.Usage.CostUSD, 1e-9)
			assert.LessOrEqual(t, p.early.Load(), int32(1), "it asked again before Retry-After")

			chat := messages.Chat{Caller: "task-1", System: "Be brief.", Turns: []messages.Turn{{Text: "use the tool"}},
				Tools: []messages.Tool{{Name: "read", Parameters: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}}}`)}}}
			answer, err := client.Chat(t.Context(), u.Client(), chat, nil)
			require.NoError(t, err)
			require.Len(t, answer.Calls, 1)
			assert.JSONEq(t, `{"path":"a.go"}`, answer.Calls[0].Arguments)
			chat.Turns = append(chat.Turns, answer.Turn, messages.Turn{Results: []messages.ToolResult{{Call: answer.Calls[0], Text: "package a"}}})
			streamed := ""
			_, err = client.Chat(t.Context(), u.Client(), chat, func(chunk messages.ChatChunk) { streamed += chunk.Text })
			require.NoError(t, err)
			assert.Equal(t, "all done", streamed)
			for _, carried := range []string{"deep-thought", "package a", "Be brief.", `"properties":{"path"`} {
				assert.Contains(t, p.Calls()[2], carried)
			}
			assert.Regexp(t, `task-1 +`+name+` +2 `, u.ok("provider", "show"))

			p.revoked.Store(true)
			refused := u.exits(1, "provider", "test")
			assert.Contains(t, refused.Stderr, "Incorrect API key")
			assert.NotContains(t, refused.String()+u.exits(1, "provider", "models").String()+u.ok("provider", "show", "--json"), testKey)
			u.assertKeyOnlyIn("credentials.json")
			u.ok("provider", "key", "delete")
			u.assertKeyOnlyIn("")
		})
	}
}

func TestKeyOverrideReachesNoAgent(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(&provider{})
	defer server.Close()
	u := newUser(t, "agents: {nosy: {command: [env]}}\nservices: {nosy: {command: [sh, -c, 'env; exec sleep 1000']}}")
	u.Env = append(u.Env, "BCODE_OPENAI_API_KEY="+testKey)
	u.ok("up")
	u.ok("provider", "use", "openai", "--model", "m1", "--base-url", server.URL)
	u.ok("provider", "test")
	assert.Contains(t, u.ask("nosy", "show"), "BCODE_HOME=")
	u.assertKeyOnlyIn("")
}

// assertKeyOnlyIn looks at every command line, the events, and each file of the home.
func (u user) assertKeyOnlyIn(file string) {
	assert.NotContains(u.t, u.ok("events", "--limit", "0", "--json"), testKey)
	for _, pid := range u.processes() {
		assert.NotContains(u.t, u.read(fmt.Sprintf("/proc/%d/cmdline", pid)), testKey)
	}
	u.ok("down")
	require.NoError(u.t, filepath.WalkDir(u.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			assert.Equal(u.t, entry.Name() == file, strings.Contains(u.read(path), testKey), path)
		}
		if info, err := os.Stat(path); err == nil && entry.Name() == file {
			assert.Equal(u.t, fs.FileMode(0o600), info.Mode())
		}
		return err
	}))
}
