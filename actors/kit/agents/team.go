package agents

import (
	"encoding/json"
	"fmt"
)

// serverName is what the CLIs call bcode's MCP server.
const serverName = "bcode"

// quoted gives JSON, which for strings and lists of them is TOML and YAML too.
func quoted[T string | []string](value T) string {
	encoded, _ := json.Marshal(value) // strings always encode
	return string(encoded)
}

func serverJSON(argv []string) string {
	return fmt.Sprintf(`{%q: {"command": %s, "args": %s}}`, serverName, quoted(argv[0]), quoted(argv[1:]))
}

func serversJSON(argv []string) string { return `{"mcpServers": ` + serverJSON(argv) + `}` }

func openCodeJSON(argv []string) string {
	return fmt.Sprintf(`{"mcp": {%q: {"type": "local", "command": %s}}}`, serverName, quoted(argv))
}

// MCPSetup returns the settings that give an agent's interactive sessions the MCP
// server that argv runs, and the file that they go in.
func MCPSetup(agent string, argv []string) (file, settings string) {
	switch agent {
	case "claude":
		return "~/.claude.json, or a project's .mcp.json", serversJSON(argv)
	case "codex":
		return "~/.codex/config.toml", fmt.Sprintf("[mcp_servers.%s]\ncommand = %s\nargs = %s\ntool_timeout_sec = 1800", serverName, quoted(argv[0]), quoted(argv[1:]))
	case "gemini":
		return "~/.gemini/settings.json", serversJSON(argv)
	case "hermes":
		return "~/.hermes/config.yaml", "mcp_servers: " + serverJSON(argv)
	case "openclaw":
		return "~/.openclaw/openclaw.json", `{"mcp": {"servers": ` + serverJSON(argv) + `}}`
	case "opencode":
		return "~/.config/opencode/opencode.json", openCodeJSON(argv)
	}
	return "your agent's MCP settings", serversJSON(argv)
}
