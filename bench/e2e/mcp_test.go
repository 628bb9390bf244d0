package e2e

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/messages"
)

func TestInspectorListsAndCallsEveryTool(t *testing.T) {
	t.Parallel()
	inspector, node := tool(t, "mcp-inspector"), tool(t, "node")
	if outsideNamespace(t) {
		return
	}
	u := newUser(t, "agents:\n  echo: {command: [cat]}\n")
	require.NoError(t, u.Link(node))
	u.commit(rig.Files{"a.py": "class Base: pass\nclass Child(Base): pass\ndef make(): return Child()\n"})
	u.edit(rig.Files{"b.py": "def added(): pass\n"})
	u.ok("up")
	var setup struct {
		Servers struct {
			Bcode struct {
				Command string
				Args    []string
			}
		} `json:"mcpServers"`
	}
	require.NoError(t, json.Unmarshal([]byte(u.ok("mcp", "config", "claude")), &setup))
	try := func(args ...string) rig.Result {
		return rig.Run(u.Program(inspector, slices.Concat([]string{"--cli", setup.Servers.Bcode.Command}, setup.Servers.Bcode.Args, args)...))
	}
	inspect := func(args ...string) string {
		result := try(args...)
		require.NoError(t, result.Err())
		return result.Stdout
	}

	earlier := u.send("echo", "asked earlier")
	calls := map[string]struct{ args, want string }{
		"ask":     {"to=echo summary=ping", `"reply": "ping"`},
		"claim":   {`scope=docs files=["README.md"]`, `"state": "open"`},
		"inbox":   {"limit=5", `"summary": "Re: ping"`},
		"release": {"scope=docs", `"state": "released"`},
		"send":    {"to=operator summary=hello", `"to": "operator"`},
		"team":    {"", `"why": "its bridge is up"`},
		"wait":    {"request_id=" + earlier, `"reply": "asked earlier"`},

		"code_architecture": {"", "python"},
		"code_impact":       {"", "added"},
		"code_impls":        {"name=Base", "Child"},
		"code_refs":         {"name=Child", "make"},
		"code_search":       {"query=chil", "a.py:2"},
		"code_snippet":      {"name=make", "return Child()"},
		"code_symbol":       {"name=Child", "class Child(Base)"},
		"code_trace":        {"name=make", "called by make"},
	}
	var listed struct{ Tools []struct{ Name string } }
	require.NoError(t, json.Unmarshal([]byte(inspect("--method", "tools/list")), &listed))
	require.Len(t, listed.Tools, len(calls))
	for _, name := range slices.Sorted(maps.Keys(calls)) {
		args := []string{"--method", "tools/call", "--tool-name", name}
		for arg := range strings.FieldsSeq(calls[name].args) {
			args = append(args, "--tool-arg", arg)
		}
		assert.Contains(t, inspect(args...), calls[name].want, name)
	}
	assert.Equal(t, "claude", decode[[]messages.Message](u, "latest")[0].From)
	refused := try("--method", "tools/call", "--tool-name", "ask", "--tool-arg", "to=nobody", "--tool-arg", "summary=x")
	assert.NotZero(t, refused.Status)
	assert.Contains(t, refused.Stdout, "the agents are")
}
