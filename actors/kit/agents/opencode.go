package agents

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"bcode/actors/kit/fault"
	"bcode/messages"
)

func opencode() driver {
	return driver{
		invoke: func(in *invocation) error {
			// It reports its retries only in its log.
			in.args = []string{"run", "--pure", "--format", "json", "--title", "bcode", "--dir", in.dir, "--print-logs", "--log-level", "ERROR"}
			in.env = in.env.With("OPENCODE_PERMISSION", in.byReach(`{"edit":"deny","bash":"deny"}`, `{"edit":"allow","bash":"deny"}`, `{"edit":"allow","bash":"allow"}`)).With("TMPDIR", in.scratch)
			in.resumeWith("--session")
			if local := in.local; local != nil {
				in.args = append(in.args, "--model", "bcode/"+local.name)
				in.env = in.env.Without("OPENCODE_CONFIG").With(tokenVariable, local.Token).With("OPENCODE_CONFIG_CONTENT", fmt.Sprintf(
					`{"small_model": %s, "enabled_providers": ["bcode"], "provider": {"bcode": {"npm": "@ai-sdk/openai-compatible",
"options": {"baseURL": "%s/v1", "apiKey": "{env:%s}"}, "models": {%s: {"limit": {"context": %d, "output": %d}}}}}}`,
					quoted("bcode/"+local.name), local.URL, tokenVariable, quoted(local.name), local.context, answerLimit(local.context)))
			}
			return offerOpenCodeTeam(in)
		},
		stdout: readOpenCode, stderr: readOpenCodeRetry,
		exit: func(t *transcript, status int) {
			if status == 0 && !t.ended {
				t.answer(t.text.String())
			}
			refusedToStart(t, status)
		},
		resumes: true,
		// It imports a repository's plugins even with --pure.
		hidden: []string{".opencode", "opencode.json", "opencode.jsonc"},
		state:  []string{".local/share/opencode", ".local/state/opencode", ".cache/opencode", ".config/opencode"},
		folders: []folder{
			{"XDG_DATA_HOME", ".local/share", []string{"opencode/auth.json"}, nil},
			{"XDG_CONFIG_HOME", ".config", nil, []string{"opencode/opencode.json", "opencode/opencode.jsonc"}},
		},
		variables: anyProvider("OPENCODE_*"),
		login:     "opencode auth login", install: "npm install -g opencode-ai",
	}
}

// offerOpenCodeTeam uses whichever of its two ways to add settings the user has left free.
func offerOpenCodeTeam(in *invocation) error {
	switch {
	case in.team == nil:
	case in.env.Get("OPENCODE_CONFIG_CONTENT") == "":
		in.env = in.env.With("OPENCODE_CONFIG_CONTENT", openCodeJSON(in.team))
	case in.env.Get("OPENCODE_CONFIG") == "":
		path := filepath.Join(in.scratch, "team.json")
		in.env = in.env.With("OPENCODE_CONFIG", path)
		return os.WriteFile(path, []byte(openCodeJSON(in.team)), 0o600)
	}
	return nil
}

type openCodeEvent struct {
	Type, SessionID string
	Part            struct {
		Text, Reason, Tool string
		State              struct{ Input json.RawMessage }
		Cost               float64
		Tokens             struct {
			Input, Output, Reasoning int
			Cache                    struct{ Read, Write int }
		}
	}
	Error struct {
		Name string
		Data struct {
			Message, ResponseBody string
			StatusCode            int
			ResponseHeaders       map[string]string
		}
	}
}

func readOpenCode(t *transcript, line string) {
	e, ok := parse[openCodeEvent](t, line)
	if !ok {
		return
	}
	t.Conversation = cmp.Or(e.SessionID, t.Conversation)
	switch e.Type {
	case "step_start":
		t.dropText()
	case "text":
		t.say(e.Part.Text)
		_, _ = io.WriteString(&t.text, e.Part.Text+"\n")
	case "tool_use":
		t.sayTool(e.Part.Tool, e.Part.State.Input)
	case "step_finish":
		tokens := e.Part.Tokens
		t.Usage = t.Usage.Plus(messages.Usage{
			InputTokens: tokens.Input + tokens.Cache.Read + tokens.Cache.Write, OutputTokens: tokens.Output + tokens.Reasoning, CostUSD: e.Part.Cost,
		})
		if e.Part.Reason != "unknown" {
			t.signs = 0
			return
		}
		// Left alone, it asks again without pause or end.
		t.retrying(messages.Fail(messages.Transient, "the provider's stream keeps ending early"), true)
	case "error":
		t.fail(openCodeFailure(t, e))
	}
}

func openCodeFailure(t *transcript, e openCodeEvent) *messages.Failure {
	data := e.Error.Data
	failure := t.classify(data.StatusCode, cmp.Or(data.Message, e.Error.Name))
	var body struct {
		Error struct {
			ResetsAt int64 `json:"resets_at"`
		}
	}
	if json.Unmarshal([]byte(data.ResponseBody), &body) == nil && body.Error.ResetsAt > 0 {
		failure.ResetAt = time.Unix(body.Error.ResetsAt, 0)
	} else {
		header := http.Header{}
		for name, value := range data.ResponseHeaders {
			header.Set(name, value)
		}
		failure.ResetAt = cmp.Or(fault.RetryAfter(header, t.now()), failure.ResetAt)
	}
	switch {
	case e.Error.Name == "ProviderAuthError":
		failure.Class = messages.Auth
	case e.Error.Name == "UnknownError" && strings.HasPrefix(data.Message, "Unexpected server error"):
		// Its own server's error, for a model that its settings lack.
		failure = messages.Fail(messages.Config, "%s%s", data.Message, t.lastWords())
	}
	return failure
}

func readOpenCodeRetry(t *transcript, line string) {
	_, cause, ok := strings.Cut(line, " error.error=")
	if !ok || !strings.Contains(line, `message="stream error"`) || strings.Contains(line, "small=true") {
		return
	}
	failure := t.classify(0, strings.Trim(cause, "\"\n"))
	// It tries again only after a provider's passing fault, whatever the words.
	if failure.Class == messages.Crash {
		failure.Class = messages.Transient
	}
	t.retrying(failure, failure.Class != messages.RateLimit)
}
