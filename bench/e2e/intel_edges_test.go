package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/messages"
)

func TestCallersByOtherNamesAndOddPaths(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.edit(rig.Files{
		"pkg/__init__.py": "from .core import compute as calc\n", "pkg/core.py": "def compute(): pass\n", "app.py": "from pkg import calc\ndef run(): calc()\n",
		"ui/knob.ts": "export default function draw() {}\n", "ui/index.ts": "export { default as Knob } from './knob'\n",
		"ui/(auth)/page.ts": "import { Knob } from '..'\nfunction page() { Knob() }\nasync function later() { (await import('../knob')).default() }\n",
		"Cargo.toml":        "[package]\nname = \"my-crate\" # ours\n[[bin]]\nname = \"tool\"\n", "src/lib.rs": "pub fn r#match() {}\n", "src/bin/tool.rs": "fn main() { my_crate::r#match() }\n",
		"wide.py": "\xff\xfe" + strings.Join(strings.Split("def wide(): pass\n", ""), "\x00") + "\x00",
	})
	for _, c := range []struct {
		query, name string
		want        []string
	}{
		{"trace", "compute", []string{"caller run"}},
		{"trace", "draw", []string{"caller page", "caller later"}},
		{"trace", "match", []string{"caller main"}},
		{"snippet", "wide", []string{"wide"}},
		{"snippet", "ui/(auth)/page.ts:page", []string{"page"}},
		{"snippet", "./page.ts:3", []string{"later"}},
		{"snippet", u.Repo + "/app.py:2", []string{"run"}},
	} {
		assert.ElementsMatch(t, c.want, u.found(c.query, c.name), c.name)
	}
	u.exits(2, "intel", "trace", "draw", "--depth", "0")
	u.exits(2, "intel", "trace", "draw", "--root", ".", "-r", "repo")
}

func TestImpactOfDeletions(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	const method, function, statement = "func (T) Gone() {}\n", "def gone():\n    print(1)\n", "    print(2)\n"
	const goText, python = "package a\ntype T struct{}\nfunc Before() {}\n" + method + "func Use(t T) { t.Gone() }\n",
		"def before(): print(0)\n" + function + "def use(): gone()\ndef shorter():\n    pass\n" + statement
	u.commit(rig.Files{"a.go": goText, "a.py": python, "old.ts": "export function moved() {}\n", "b.ts": "import { moved } from './old'\nfunction mover() { moved() }\n"})
	u.edit(rig.Files{"a.go": strings.Replace(goText, method, "", 1), "a.py": strings.NewReplacer(function, "", statement, "").Replace(python), "old.ts": ""})
	assert.ElementsMatch(t, []string{"caller Use?", "caller use?", "caller mover?", "changed shorter"}, u.found("impact"))
	assert.Empty(t, u.index().Skipped)
}

func TestASnippetStartsAtItsDecorators(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	want := map[string]string{
		"a.py":   "@cache\n@route(\n    '/a')\ndef f(): pass\n",
		"a.ts":   "@Component({})\nexport class f {}\n",
		"a.rs":   "#[inline]\n// why\n#[must_use]\nfn f() {}\n",
		"A.java": "@Deprecated\nclass f {}\n",
	}
	for name, text := range want {
		u.edit(rig.Files{name: "\n" + regexp.MustCompile(`\bf\b`).ReplaceAllString(text, "g") + text})
	}
	got := map[string]string{}
	for _, symbol := range decode[[]messages.Symbol](u, "intel", "snippet", "f") {
		got[symbol.File] = symbol.Text
	}
	assert.Equal(t, want, got)
}

func TestSecretsReachNoAnswer(t *testing.T) {
	t.Parallel()
	u, token := newUser(t, ""), "ghp_"+"1a2B3c4D5e6F7g8H9i0J1k2L3m4N5o6P7q8R"
	u.commit(rig.Files{"settings.py": "LOGIN = '" + token + "'\n", "conf/a.py": "pass\n"})
	for _, query := range []string{"snippet", "symbol", "pack"} {
		out := u.ok("intel", query, "LOGIN", "--json")
		assert.Contains(t, out, "[redacted]", query)
		assert.NotContains(t, out, token, query)
	}
	// git still lists conf/a.py.
	u.edit(rig.Files{".ssh/a.py": "import os\nos.getenv('HIDDEN')\n"})
	require.NoError(t, cmp.Or(os.RemoveAll(filepath.Join(u.Repo, "conf")), os.Symlink(".ssh", filepath.Join(u.Repo, "conf"))))
	assert.Empty(t, decode[[]messages.ServiceEndpoint](u, "intel", "endpoints"))
}

func TestCommandsReadWhereTheUserStands(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	worktree, other := filepath.Join(u.Root, "worktree"), filepath.Join(u.Root, "other")
	u.git(u.Repo, "worktree", "add", "-q", "-b", "feature", worktree)
	require.NoError(t, cmp.Or(u.Edit(worktree, rig.Files{"sub/a.py": "import os\nos.getenv('ONLY_HERE')\ndef (\n"}), u.MakeRepo(other)))
	assert.Contains(t, u.in(worktree, "intel", "endpoints").Stdout, "ONLY_HERE")
	report := u.in(filepath.Join(worktree, "sub"), "index", ".", "--mode", "cross-repo-intelligence").Stdout
	assert.Contains(t, report, "sub/a.py")
	assert.Contains(t, report, "endpoints: 1;")

	u.ok("workspace", "add", other)
	u.ok("workspace", "disable", ".")
	for _, query := range []string{"search", "trace"} {
		assert.Contains(t, u.Run("intel", query, "anything").Stderr, "bcode workspace enable -w repo repo", query)
	}
}
