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
	// edit, if it differs, is one that does so with leave to edit.
	edit model.Tool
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
		edit:  model.Tool{Name: "Write", Arguments: `{"file_path":"written.txt","content":"x"}`},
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
		edit:  model.Tool{Name: "write", Arguments: `{"filePath":"written.txt","content":"x"}`},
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

// tool returns a program that make installed.
func tool(t *testing.T, name string) string {
	path, err := filepath.Abs("../../.tools/bin/" + name)
	require.NoError(t, err)
	if _, err := os.Stat(path); err != nil {
		rig.Lacks(t, name+" from `make agents`")
	}
	return path
}

func withRealCLI(t *testing.T, name string, test func(u user, server *model.Server)) {
	withRealCLIs(t, []string{name}, func(u user, servers []*model.Server) { test(u, servers[0]) })
}

// withRealCLIs runs test in a namespace that has only loopback, with the named
// CLIs, and no others, on the user's PATH. Each has a model server of its own.
func withRealCLIs(t *testing.T, names []string, test func(u user, servers []*model.Server)) {
	t.Parallel()
	programs := []string{tool(t, "node"), needProgram(t, "bwrap")}
	for _, name := range names {
		programs = append(programs, tool(t, name))
	}
	if outsideNamespace(t) {
		return
	}
	var servers []*model.Server
	var urls []string
	for range names {
		scripted := &model.Server{}
		server := httptest.NewServer(scripted)
		t.Cleanup(server.Close)
		servers, urls = append(servers, scripted), append(urls, server.URL)
	}
	u := newUser(t, "")
	for _, program := range programs {
		require.NoError(t, u.Link(program))
	}
	for i, name := range names {
		u.Env = append(u.Env, clis[name].setUp(u, urls[i])...)
	}
	test(u, servers)
}
