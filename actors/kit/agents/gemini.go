package agents

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"

	"bcode/messages"
)

func gemini() driver {
	return driver{
		invoke: func(in *invocation) error {
			// Headless, the default approval mode leaves out the tools that write or run.
			in.args = []string{"--skip-trust", "--approval-mode", in.byReach("default", "auto_edit", "yolo"), "-o", "stream-json"}
			in.resumeWith("--resume")
			in.env = in.env.With("TMPDIR", in.scratch)
			return nil
		},
		stdout: readGemini, stderr: readGeminiRetry, exit: readGeminiExit, longestPrompt: 8 << 20,
		resumes: true, hidden: []string{".gemini", ".env"}, state: []string{".gemini"},
		folders:   []folder{{"GEMINI_CLI_HOME", "", []string{".gemini/oauth_creds.json", ".gemini/google_accounts.json"}, []string{".gemini/settings.json", ".gemini/.env"}}},
		variables: []string{"GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_GEMINI_*", "GOOGLE_GENAI_*", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"},
		login:     "gemini", install: "npm install -g @google/gemini-cli",
	}
}

type geminiEvent struct {
	Type, Role, Content, Status, Message string
	SessionID                            string `json:"session_id"`
	ToolName                             string `json:"tool_name"`
	Parameters                           json.RawMessage
	Error                                struct{ Message string }
	Stats                                struct {
		Input  int `json:"input_tokens"`
		Output int `json:"output_tokens"`
	}
}

func readGemini(t *transcript, line string) {
	e, ok := parse[geminiEvent](t, line)
	switch {
	case !ok:
	case e.Type == "init":
		t.Conversation = e.SessionID
	case e.Type == "message" && e.Role == "assistant":
		t.signs = 0
		t.say(e.Content)
		_, _ = io.WriteString(&t.text, e.Content)
	case e.Type == "tool_use":
		t.signs = 0
		t.sayTool(e.ToolName, e.Parameters)
		t.dropText()
	case e.Type == "error":
		t.say(e.Message)
		t.lastFault = e.Message
	case e.Type == "result":
		t.Usage = messages.Usage{InputTokens: e.Stats.Input, OutputTokens: e.Stats.Output}
		if e.Status == "success" {
			t.answer(t.text.String())
		} else if !t.ended {
			// What follows the bracket is stock advice about quotas.
			cause, _, _ := strings.Cut(strings.TrimPrefix(e.Error.Message, "[API Error: "), "]\n")
			// For an empty or a blocked answer, only the event before says why.
			t.fail(t.classify(0, cmp.Or(strings.TrimSuffix(cause, "]"), t.lastFault)))
		}
	}
}

// readGeminiRetry reads "Attempt 1 failed with status 500. Retrying with backoff... the cause".
func readGeminiRetry(t *transcript, line string) {
	if strings.HasPrefix(line, "Attempt ") && strings.Contains(line, " failed") {
		failure := t.classify(0, line)
		t.retrying(failure, failure.Class == messages.Transient)
	}
}

// readGeminiExit uses the exit status, which is mostly the HTTP status modulo 256.
func readGeminiExit(t *transcript, status int) {
	const noLogin, badSandbox, badSettings, outOfTurns, untrusted = 41, 44, 52, 53, 55
	switch status {
	case noLogin:
		t.fail(messages.Fail(messages.Auth, "%s", t.complaint.String()))
	case badSandbox, badSettings, untrusted:
		t.fail(messages.Fail(messages.Config, "%s", t.complaint.String()))
	case outOfTurns:
		t.fail(messages.Fail(messages.Rejected, "it used all the turns that model.maxSessionTurns in its settings allows"))
	}
	for _, http := range []int{401, 403, 429, 500, 502, 503, 504, 529} {
		if status == http%256 && t.Failure != nil && t.Failure.Class == messages.Crash {
			t.Failure = t.classify(http, t.Failure.Cause)
		}
	}
	refusedToStart(t, status)
}
