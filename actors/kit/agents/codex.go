package agents

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"bcode/actors/kit/fault"
	"bcode/messages"
)

// codexMaxPrompt is the most characters that codex takes.
const codexMaxPrompt = 1 << 20

func codex() driver {
	return driver{
		invoke: invokeCodex, stdout: readCodex, exit: refusedToStart,
		safeInPlace: true, resumes: true, nests: true, state: []string{".codex"},
		folders: []folder{{"CODEX_HOME", ".codex", []string{"auth.json"}, []string{"config.toml", "AGENTS.md"}}}, variables: []string{"OPENAI_*", "CODEX_*"},
		login: "codex login", install: "npm install -g @openai/codex",
	}
}

func invokeCodex(in *invocation) error {
	in.args = []string{
		"exec", "--json", "-s", in.byReach("read-only", "workspace-write", "danger-full-access"), "-c", `approval_policy="never"`,
		// In a project that the user once trusted, codex would start the repository's MCP servers.
		"-c", "projects={" + quoted(in.dir) + `={trust_level="untrusted"}}`,
	}
	if in.contained {
		in.args = append(in.args, "--skip-git-repo-check")
	}
	if in.team != nil {
		// Without the approval it cancels each call, and by default it gives one a minute.
		in.args = append(in.args, "-c", fmt.Sprintf(`mcp_servers.%s={command=%s,args=%s,default_tools_approval_mode="approve",required=true,tool_timeout_sec=%d}`,
			serverName, quoted(in.team[0]), quoted(in.team[1:]), int(in.timeout.Seconds())+1))
	}
	if local := in.local; local != nil {
		in.env = in.env.With(tokenVariable, local.Token)
		in.args = append(in.args, "-m", local.name, "-c", `model_provider="bcode"`, "-c", fmt.Sprint("model_context_window=", local.context), "-c", `web_search="disabled"`,
			"-c", fmt.Sprintf(`model_providers.bcode={name="bcode",base_url="%s/v1",env_key=%q}`, local.URL, tokenVariable))
	}
	in.resumeWith("resume")
	in.args = append(in.args, "-")
	if utf8.RuneCountInString(in.prompt) <= codexMaxPrompt {
		return nil
	}
	return spill(in)
}

// spill moves the end of a prompt to a file, and says so in its place.
func spill(in *invocation) error {
	path := filepath.Join(in.scratch, "rest-of-request.txt")
	pointer := "\n\n[The request goes on in the file " + path + ". Read all of it before you answer.]\n"
	runes := []rune(in.prompt)
	cut := codexMaxPrompt - len(pointer)
	in.prompt = string(runes[:cut]) + pointer
	return os.WriteFile(path, []byte(string(runes[cut:])), 0o600)
}

type codexEvent struct {
	Type     string
	ThreadID string `json:"thread_id"`
	Message  string
	Error    struct{ Message string }
	Item     struct{ Type, Text, Message, Command, Tool string }
	Usage    struct {
		Input  int `json:"input_tokens"`
		Output int `json:"output_tokens"`
	}
}

func readCodex(t *transcript, line string) {
	e, ok := parse[codexEvent](t, line)
	if !ok {
		return
	}
	switch e.Type {
	case "thread.started":
		t.Conversation = e.ThreadID
	case "item.started":
		t.sayTool(e.Item.Type, []byte(cmp.Or(e.Item.Command, e.Item.Tool)))
	case "item.completed":
		t.say(cmp.Or(e.Item.Text, e.Item.Message))
		if e.Item.Type != "error" {
			t.signs = 0
		}
		if e.Item.Type == "agent_message" {
			t.Reply = e.Item.Text
		}
	case "error":
		t.say(e.Message)
		readCodexRetry(t, e.Message)
	case "turn.failed":
		t.fail(t.classify(0, e.Error.Message))
	case "turn.completed":
		t.Usage = messages.Usage{InputTokens: e.Usage.Input, OutputTokens: e.Usage.Output}
		t.answer(t.Reply)
	}
}

// readCodexRetry reads "Reconnecting... 1/5 (the cause)".
func readCodexRetry(t *transcript, message string) {
	_, cause, ok := strings.Cut(message, "(")
	if !ok || !strings.HasPrefix(message, "Reconnecting") {
		return
	}
	failure := t.classify(0, strings.TrimSuffix(cause, ")"))
	// When its WebSocket fails, codex falls back to HTTP, which may well work.
	if fault.Mentions(cause, "ws://", "wss://", "websocket") && failure.Class != messages.RateLimit && !fault.Mentions(cause, "status 401") {
		return
	}
	t.retrying(failure, fault.Mentions(cause, "disconnected", "connection failed"))
}
