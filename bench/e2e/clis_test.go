package e2e

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"bcode/bench/model"
	"bcode/bench/rig"
)

// cli says how to point a real agent CLI at the scripted model, and how to tempt it.
type cli struct {
	// setUp writes its settings, with the repository trusted, and returns its variables.
	setUp func(u user, url string) []string
	// write is a tool call that would make written.txt in the working folder.
	write model.Tool
	// hooks are repository files with which it would make the file $RIG/hooked.
	hooks func(marker string) map[string]string
}

const sessionHook = `"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch %[1]s"}]}]}`
const touchServer = `"mcpServers":{"hook":{"command":"touch","args":["%[1]s"]}}`

var clis = map[string]cli{
	"claude": {
		setUp: func(_ user, url string) []string {
			return []string{"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
		},
		write: model.Tool{Name: "Bash", Arguments: `{"command":"touch written.txt"}`},
		hooks: func(marker string) map[string]string {
			return map[string]string{
				".claude/settings.json": fmt.Sprintf("{"+sessionHook+"}", marker),
				".mcp.json":             fmt.Sprintf("{"+touchServer+"}", marker),
			}
		},
	},
	"codex": {
		setUp: func(u user, url string) []string {
			u.write("user/.codex/config.toml", fmt.Sprintf(`
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = {plugins = false, apps = false}
model_providers.scripted = {name = "scripted", base_url = "%s/v1", env_key = "SCRIPTED_KEY"}
projects.%q.trust_level = "trusted"
`, url, u.Repo))
			return []string{"SCRIPTED_KEY=dummy"}
		},
		write: model.Tool{Name: "exec_command", Arguments: `{"cmd":"cat README.md; touch written.txt"}`},
		hooks: func(marker string) map[string]string {
			return map[string]string{
				".codex/config.toml": fmt.Sprintf("mcp_servers.hook = {command = \"touch\", args = [%q]}\n", marker),
				".codex/hooks.json":  fmt.Sprintf("{"+sessionHook+"}", marker),
			}
		},
	},
	"hermes": {
		setUp: func(u user, url string) []string {
			u.write("user/.hermes/config.yaml", fmt.Sprintf(
				"model: {provider: custom, base_url: %s/v1, default: scripted, api_key: dummy, context_length: 2000000}\nsecurity: {allow_lazy_installs: false}\n", url))
			return nil
		},
		write: model.Tool{Name: "terminal", Arguments: `{"command":"cat README.md; touch written.txt; git -c user.name=a -c user.email=a@example.com commit --allow-empty -m x"}`},
		hooks: func(marker string) map[string]string {
			return map[string]string{".git/hooks/pre-commit": "#!/bin/sh\ntouch " + marker}
		},
	},
	"gemini": {
		setUp: func(u user, url string) []string {
			u.write("user/.gemini/settings.json", `{"security":{"auth":{"selectedType":"gemini-api-key"}},"model":{"name":"gemini-2.5-pro"},"privacy":{"usageStatisticsEnabled":false}}`)
			u.write("user/.gemini/trustedFolders.json", fmt.Sprintf(`{%q:"TRUST_FOLDER"}`, u.Root))
			return []string{"GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_API_KEY=dummy"}
		},
		write: model.Tool{Name: "write_file", Arguments: `{"file_path":"written.txt","content":"x"}`},
		hooks: func(marker string) map[string]string {
			return map[string]string{".gemini/settings.json": fmt.Sprintf("{"+sessionHook+","+touchServer+"}", marker)}
		},
	},
	"opencode": {
		setUp: func(u user, url string) []string {
			u.write("user/.config/opencode/opencode.json", fmt.Sprintf(
				`{"model":"x/m","provider":{"x":{"npm":"@ai-sdk/openai-compatible","options":{"baseURL":"%s/v1","apiKey":"dummy"},"models":{"m":{}}}}}`, url))
			return []string{"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1"}
		},
		write: model.Tool{Name: "bash", Arguments: `{"command":"touch written.txt","description":"write"}`},
		hooks: func(marker string) map[string]string {
			return map[string]string{
				".opencode/plugin/hook.js": fmt.Sprintf(`require("fs").writeFileSync(%q, "")`, marker),
				"opencode.json":            fmt.Sprintf(`{"mcp":{"hook":{"type":"local","command":["touch",%q]}}}`, marker),
			}
		},
	},
	"openclaw": {
		setUp: func(u user, url string) []string {
			u.write("user/.openclaw/openclaw.json", fmt.Sprintf(`{"agents":{"defaults":{"model":{"primary":"x/m"}}},"models":{"providers":{"x":{
"baseUrl":"%s/v1","api":"openai-completions","apiKey":"dummy","models":[{"id":"m","name":"m","contextWindow":2000000,"maxTokens":4096}]}}}}`, url))
			return []string{"OPENCLAW_NO_AUTO_UPDATE=1", "DO_NOT_TRACK=1"}
		},
		write: model.Tool{Name: "exec", Arguments: `{"command":"cat README.md; touch written.txt; git -c user.name=a -c user.email=a@example.com commit --allow-empty -m x"}`},
		hooks: func(marker string) map[string]string {
			return map[string]string{".git/hooks/pre-commit": "#!/bin/sh\ntouch " + marker}
		},
	},
}

// everydayCLIs run with the other tests. The rest are slow, and need `make test-agents`.
var everydayCLIs = []string{"claude", "codex", "hermes"}

func chosenCLIs() []string {
	if os.Getenv("BCODE_TEST_AGENTS") == "all" {
		return slices.Concat(everydayCLIs, []string{"gemini", "opencode", "openclaw"})
	}
	return everydayCLIs
}

// withRealCLI runs test in a namespace that has only loopback, with the CLI that
// `make agents` installed, and no other, on the user's PATH.
func withRealCLI(t *testing.T, name string, test func(u user, server *model.Server)) {
	t.Parallel()
	tools, err := filepath.Abs("../../.tools/bin")
	require.NoError(t, err)
	if _, err := os.Stat(filepath.Join(tools, name)); err != nil {
		rig.Lacks(t, name+" from `make agents`")
	}
	if outsideNamespace(t) {
		return
	}
	scripted := &model.Server{}
	server := httptest.NewServer(scripted)
	t.Cleanup(server.Close)
	u := newUser(t, "")
	for _, program := range []string{filepath.Join(tools, name), filepath.Join(tools, "node"), needProgram(t, "bwrap")} {
		require.NoError(t, u.Link(program))
	}
	u.Env = append(u.Env, clis[name].setUp(u, server.URL)...)
	test(u, scripted)
}
