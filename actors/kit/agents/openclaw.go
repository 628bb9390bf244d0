package agents

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"bcode/messages"
)

func openclaw() driver {
	return driver{
		invoke: func(in *invocation) error {
			// Its own deadline is ten minutes, and ours must come first.
			deadline := strconv.Itoa(int(in.timeout.Seconds()) + 60)
			in.args = []string{"agent", "exec", "--message-file", "-", "--json", "--cwd", in.dir, "--timeout", deadline}
			in.env = in.env.With("TMPDIR", in.scratch)
			local, path := in.local, filepath.Join(in.scratch, "openclaw.json")
			if local == nil {
				return nil
			}
			in.env = in.env.With("OPENCLAW_CONFIG_PATH", path).With("OPENCLAW_STATE_DIR", filepath.Join(in.scratch, "state"))
			return os.WriteFile(path, fmt.Appendf(nil, `{"agents": {"defaults": {"model": {"primary": %s}}}, "models": {"providers": {"bcode": {
"baseUrl": "%s/v1", "api": "openai-completions", "apiKey": %q, "models": [{"id": %s, "name": %[4]s, "contextWindow": %d, "maxTokens": %d}]}}}}`,
				quoted("bcode/"+local.name), local.URL, local.Token, quoted(local.name), local.context, answerLimit(local.context)), 0o600)
		},
		stdout: readOpenClaw, stderr: readOpenClawRetry, exit: refusedToStart, longestPrompt: 4 << 20,
		hidden: []string{".openclaw", ".env"}, state: []string{".openclaw"},
		// Its logins are in a database with all its other state, so a box gets only its keys.
		folders:   []folder{{"OPENCLAW_STATE_DIR", ".openclaw", nil, []string{"openclaw.json", ".env"}}},
		variables: anyProvider("OPENCLAW_*"),
		login:     "openclaw models auth login", install: "npm install -g openclaw",
	}
}

type openClawResult struct {
	OK                       bool
	Status, Final, SessionID string
	Error                    struct{ Message string }
	CostUSD                  float64
	Usage                    struct {
		Input, Output, CacheRead, CacheWrite int
		Cost                                 struct{ Total float64 }
	}
}

// readOpenClaw gathers the one indented object that it prints at the end.
func readOpenClaw(t *transcript, line string) {
	if strings.HasPrefix(line, "{") {
		t.dropText()
	}
	_, _ = io.WriteString(&t.text, line)
	if indented := strings.HasPrefix(line, " "); indented || !strings.HasSuffix(strings.TrimSpace(line), "}") {
		return
	}
	r, ok := parse[openClawResult](t, t.text.String())
	if !ok {
		return
	}
	t.Conversation = r.SessionID
	t.Usage = messages.Usage{InputTokens: r.Usage.Input + r.Usage.CacheRead + r.Usage.CacheWrite, OutputTokens: r.Usage.Output, CostUSD: cmp.Or(r.CostUSD, r.Usage.Cost.Total)}
	if r.OK {
		t.say(r.Final)
		t.answer(r.Final)
	} else if !t.ended {
		t.fail(t.classify(0, cmp.Or(r.Error.Message, r.Status)))
	}
}

// readOpenClawRetry reads the two log lines that come before each of its retries.
func readOpenClawRetry(t *transcript, line string) {
	if _, cause, ok := strings.Cut(line, " error="); ok && strings.HasPrefix(line, "[agent/embedded] embedded run agent end") {
		cause, _, _ = strings.Cut(cause, " rawError=")
		t.lastFault = cause
	}
	if strings.HasPrefix(line, "[agent/embedded] transient same-model retry") {
		failure := t.classify(0, cmp.Or(t.lastFault, line))
		failure.Class = messages.Transient
		if strings.Contains(line, "reason=rate_limit") {
			failure.Class = messages.RateLimit
		}
		// It numbers its retries itself, and shows no progress between them.
		t.signs = 1
		if strings.Contains(line, "retry 1/") {
			t.signs = 0
		}
		t.retrying(failure, failure.Class == messages.Transient)
	}
}
