package agents

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"bcode/messages"
	"bcode/store/jsonfile"
)

func claude() driver {
	return driver{
		invoke: invokeClaude, stdout: readClaude, exit: refusedToStart, longestPrompt: 10 << 20,
		safeInPlace: true, resumes: true, state: []string{".claude", ".claude.json"},
		folders: []folder{{"CLAUDE_CONFIG_DIR", ".claude", []string{".credentials.json"}, []string{"settings.json", "CLAUDE.md"}}}, variables: []string{"ANTHROPIC_*", "CLAUDE_CODE_*"},
		keyIn: func(env messages.Env) messages.Env {
			// A file that is missing or damaged has no key.
			state, _ := jsonfile.Read[struct{ PrimaryAPIKey string }](filepath.Join(cmp.Or(env.Get("CLAUDE_CONFIG_DIR"), env.Get("HOME")), ".claude.json"))
			if state.PrimaryAPIKey == "" {
				return nil
			}
			return messages.Env{"ANTHROPIC_API_KEY=" + state.PrimaryAPIKey}
		},
		loginCheck: []string{"auth", "status"},
		loggedOut: func(output string) bool {
			var status struct{ LoggedIn *bool }
			return json.Unmarshal([]byte(output), &status) == nil && status.LoggedIn != nil && !*status.LoggedIn
		},
		login: "claude auth login", install: "npm install -g @anthropic-ai/claude-code",
	}
}

func invokeClaude(in *invocation) error {
	// The repository's hooks and servers stay off. With the local model so do the user's settings, which may name another provider or key.
	sources := "user"
	if in.local != nil {
		sources = ""
	}
	in.args = []string{
		"-p", "--output-format", "stream-json", "--verbose",
		"--setting-sources", sources, "--strict-mcp-config",
		"--permission-mode", in.byReach("dontAsk", "acceptEdits", "acceptEdits"),
		"--tools", "Read,Grep,Glob" + in.byReach("", ",Edit,Write", ",Edit,Write,Bash"),
	}
	if in.contained && in.edit {
		in.args = append(in.args, "--allowedTools", "Bash")
	}
	in.resumeWith("--resume")
	if local := in.local; local != nil {
		// --bare cuts the prompt to a tenth.
		in.env = in.env.Without("ANTHROPIC_AUTH_TOKEN").With("ANTHROPIC_API_KEY", local.Token)
		in.args = append(in.args, "--bare", "--model", local.name, "--settings", fmt.Sprintf(`{"env": {"ANTHROPIC_BASE_URL": %q,
"CLAUDE_CODE_USE_BEDROCK": "", "CLAUDE_CODE_USE_VERTEX": "", "CLAUDE_CODE_USE_FOUNDRY": "", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}}`, local.URL))
	}
	if in.team != nil {
		in.args = append(in.args, "--mcp-config", serversJSON(in.team), "--allowedTools", "mcp__"+serverName)
	}
	return nil
}

type claudeEvent struct {
	Type, Subtype string
	SessionID     string `json:"session_id"`
	// Error is a kind, such as rate_limit.
	Error          string
	ErrorStatus    int `json:"error_status"`
	APIErrorStatus int `json:"api_error_status"`
	Message        struct {
		Content []struct {
			Type, Text, Name string
			Input            json.RawMessage
		}
	}
	RateLimitInfo struct {
		Status   string
		ResetsAt int64
	} `json:"rate_limit_info"`
	IsError bool `json:"is_error"`
	Result  string
	Errors  []string
	Cost    float64 `json:"total_cost_usd"`
	Usage   struct {
		Input      int `json:"input_tokens"`
		CacheWrite int `json:"cache_creation_input_tokens"`
		CacheRead  int `json:"cache_read_input_tokens"`
		Output     int `json:"output_tokens"`
	}
}

func readClaude(t *transcript, line string) {
	e, ok := parse[claudeEvent](t, line)
	if !ok {
		return
	}
	t.Conversation = cmp.Or(e.SessionID, t.Conversation)
	switch {
	case e.Subtype == "api_retry":
		failure := claudeFailure(t, e.Error, e.ErrorStatus, "the provider answered "+describeStatus(e.ErrorStatus)+" ("+e.Error+")")
		if failure.Class == messages.Crash {
			failure = messages.Fail(messages.Transient, "cannot reach the provider (%s)", e.Error)
		}
		t.retrying(failure, failure.Class != messages.RateLimit)
	case e.Type == "rate_limit_event" && e.RateLimitInfo.Status == "rejected" && e.RateLimitInfo.ResetsAt > 0:
		t.resetAt = time.Unix(e.RateLimitInfo.ResetsAt, 0)
	case e.Type == "assistant" && e.Error != "" && len(e.Message.Content) > 0:
		t.Failure = claudeFailure(t, e.Error, e.APIErrorStatus, e.Message.Content[0].Text)
	case e.Type == "assistant":
		t.signs, t.Failure = 0, nil
		for _, block := range e.Message.Content {
			if t.say(block.Text); block.Type == "tool_use" {
				t.sayTool(block.Name, block.Input)
			}
		}
	case e.Type == "result":
		t.Usage = messages.Usage{InputTokens: e.Usage.Input + e.Usage.CacheWrite + e.Usage.CacheRead, OutputTokens: e.Usage.Output, CostUSD: e.Cost}
		if !e.IsError {
			t.answer(e.Result)
		} else if !t.ended {
			t.fail(cmp.Or(t.Failure, t.classify(e.APIErrorStatus, cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype))))
		}
	}
}

func claudeFailure(t *transcript, kind string, status int, text string) *messages.Failure {
	failure := t.classify(status, text)
	if failure.Class == messages.Rejected {
		return failure // llama-server may refuse a long prompt as its own error
	}
	switch kind {
	case "authentication_failed", "billing_error", "oauth_org_not_allowed", "account_on_hold", "verification_required", "cloud_credential_error":
		failure.Class = messages.Auth
	case "rate_limit":
		failure.Class = messages.RateLimit
	case "server_error", "overloaded":
		failure.Class = messages.Transient
	case "model_not_found":
		failure.Class = messages.Config
	}
	return failure
}
