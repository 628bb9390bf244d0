package agents

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// hermesMaxQuery keeps the prompt under the kernel's limit on one argument.
const hermesMaxQuery = 100 << 10

// hermes has no structured output and no read-only mode, and takes no prompt on stdin.
func hermes() driver {
	return driver{
		invoke: invokeHermes, stdout: readHermes, exit: readHermesExit,
		stderr: func(t *transcript, line string) {
			if id, ok := strings.CutPrefix(line, "session_id: "); ok {
				t.Conversation = strings.TrimSpace(id)
			}
		},
		resumes: true, hidden: []string{".hermes"}, state: []string{".hermes"},
		folders: []folder{{"HERMES_HOME", ".hermes", []string{"auth.json", ".anthropic_oauth.json"}, []string{"config.yaml", ".env"}}}, variables: anyProvider("HERMES_*"),
		login: "hermes setup", install: "pip install hermes-agent",
	}
}

func invokeHermes(in *invocation) error {
	query := in.prompt
	if len(query) > hermesMaxQuery || strings.Contains(query, "\x00") {
		type message struct {
			Role    string `json:"role"`
			Content string `json:"content"`
		}
		earlier, err := json.Marshal([]message{{"user", query}})
		if err != nil {
			return err
		}
		path := filepath.Join(in.scratch, "request.json")
		if err := os.WriteFile(path, earlier, 0o600); err != nil {
			return err
		}
		in.env, query = in.env.With("HERMES_PREFILL_MESSAGES_FILE", path), "Answer the request above."
	}
	in.args, in.prompt = []string{"chat", "-Q", "--source", "tool", "--no-restore-cwd", "--query=" + query}, ""
	if local := in.local; local != nil {
		// A home of its own, since the user's settings may name other providers to fall back on.
		in.env = in.env.With("HERMES_HOME", in.scratch)
		return os.WriteFile(filepath.Join(in.scratch, "config.yaml"), fmt.Appendf(nil,
			"model: {provider: custom, base_url: %s/v1, default: %s, api_key: %s, context_length: %d}\nsecurity: {allow_lazy_installs: false}\n",
			local.URL, quoted(local.name), local.Token, local.context), 0o600)
	}
	in.resumeWith("--resume")
	return nil
}

// readHermes drops the notices, diffs and reasoning that it shows before the reply.
// They come from its terminal library, which ends lines in CRLF; the reply does not.
func readHermes(t *transcript, line string) {
	t.say(line)
	isNotice := strings.TrimSpace(line) == "" || strings.HasSuffix(line, "\r\n")
	if t.text.String() != "" || !isNotice {
		_, _ = io.WriteString(&t.text, line)
	}
}

// readHermesExit treats stdout as an error only when the exit status says that it is one.
func readHermesExit(t *transcript, status int) {
	switch said := t.text.String(); {
	case status == 0:
		t.answer(said)
	case status == 1 && !strings.Contains(t.complaint.String(), "Traceback"):
		t.fail(t.classify(0, cmp.Or(said, t.complaint.String(), "exit status 1")))
	default:
		refusedToStart(t, status)
	}
}
