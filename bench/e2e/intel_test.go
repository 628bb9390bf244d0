package e2e

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"bcode/bench/rig"
	"bcode/messages"
	"bcode/messages/client"
	"bcode/store/paths"
	"bcode/supervisors/keeper"
)

// newCoder has a repository with a small program in each language. dress changes how the files are saved.
func newCoder(t *testing.T, config string, dress func(string) string) user {
	archive, err := txtar.ParseFile("testdata/languages.txtar")
	require.NoError(t, err)
	u, files := newUser(t, config), rig.Files{}
	for _, f := range archive.Files {
		files[f.Name] = dress(string(f.Data))
	}
	u.commit(files)
	return u
}

func plain(text string) string { return text }

func (u user) edit(files rig.Files) { require.NoError(u.t, u.Edit(u.Repo, files)) }

// found gives each symbol of an answer as its relation, its name, and a question mark if it is a guess.
func (u user) found(query ...string) (names []string) {
	u.t.Helper()
	for _, s := range decode[[]messages.Symbol](u, append([]string{"intel"}, query...)...) {
		name := strings.TrimSpace(string(s.Relation) + " " + s.FullName())
		if s.Guess {
			name += "?"
		}
		if s.Relation != messages.Subject {
			names = append(names, name)
		}
	}
	return names
}

func (u user) index() messages.IndexReport {
	u.t.Helper()
	return decode[[]messages.IndexReport](u, "index")[0]
}

func TestGraphOfEachLanguage(t *testing.T) {
	t.Parallel()
	for name, dress := range map[string]func(string) string{
		"clean": plain, "windows": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newCoder(t, "", dress)
			assert.Empty(t, u.index().Broken)
			for query, want := range map[string][]string{
				"trace Cart.Total":           {"callee Book.Price", "caller Checkout", "caller main"},
				"trace Book.Price":           {"caller Cart.Total", "caller Describe?", "caller Checkout"},
				"impls Priced":               {"Book?"},
				"trace Ledger.post":          {"callee check_amount", "caller Bank.pay", "caller anything?", "caller run"},
				"refs check_amount":          {"Ledger.post"},
				"impls Ledger":               {"AuditedLedger"},
				"trace Queue.drain":          {"caller Worker.work", "caller start", "caller App"},
				"trace padLeft":              {"caller label"},
				"trace Meter.reading":        {"callee round_off", "caller report", "caller main"},
				"impls Gauge":                {"Meter"},
				"trace Account.withdraw":     {"callee Account.check", "caller Teller.serve"},
				"impls Payable":              {"Account"},
				"search total cart":          {"Cart.Total"},
				"search checkamount":         nil,
				"trace shop/cart.go:Total":   {"callee Book.Price", "caller Checkout", "caller main"},
				"trace Cart.Total --depth 1": {"callee Book.Price", "caller Checkout"},
			} {
				assert.ElementsMatch(t, want, u.found(strings.Fields(query)...), query)
			}
			snippet := decode[[]messages.Symbol](u, "intel", "snippet", "check_amount")
			assert.Equal(t, "def check_amount(amount):\n    return amount > 0\n", snippet[0].Text)
			assert.Equal(t, []any{"bank/ledger.py", 1, "function"}, []any{snippet[0].File, snippet[0].Line, snippet[0].Kind})
			outline := decode[[]messages.Architecture](u, "intel", "architecture")[0]
			assert.Len(t, outline.Languages, 6)
			assert.Contains(t, outline.Folders, messages.Part{Name: "cmd", Files: 1, Lines: 5, Symbols: 1, Imports: []string{"shop"}})
		})
	}
}

func TestQueriesNeverAnswerFromAStaleFile(t *testing.T) {
	t.Parallel()
	u := newCoder(t, "", plain)
	u.edit(rig.Files{".gitignore": "*.log\nout/\n", "logs/a.log": "x", "out/built.go": "package out\nfunc Fresh0() {}\n"})
	require.NoError(t, os.MkdirAll(filepath.Join(u.Repo, "empty/deep"), 0o700))
	u.index()
	u.awaitState(messages.Indexer, messages.Sleeping)
	assert.Zero(t, u.index().Parsed)
	// Each has the size of the last, and follows it at once.
	for n := range 3 {
		u.edit(rig.Files{"empty/deep/a.go": fmt.Sprintf("package a\nfunc Fresh%d() {}\n", n+1)})
		assert.Equal(t, []string{fmt.Sprint("Fresh", n+1)}, u.found("search", "fresh"))
	}
	u.edit(rig.Files{"empty": "", "logs/b.go": "package b\nfunc Fresh4() {}\n"})
	assert.Equal(t, []string{"Fresh4"}, u.found("search", "fresh"))
	u.edit(rig.Files{".gitignore": "logs/\n"})
	assert.Equal(t, []string{"Fresh0"}, u.found("search", "fresh"))

	// The stored graph is used after a restart, and is not needed.
	u.ok("down")
	u.edit(rig.Files{"out/built.go": "package out\nfunc Fresh5() {}\n"})
	assert.Equal(t, 1, u.index().Parsed)
	stored, _ := filepath.Glob(filepath.Join(u.Home, "cache/index/*"))
	require.Len(t, stored, 1)
	for _, spoil := range []func() error{
		func() error {
			return os.WriteFile(stored[0], []byte(strings.ReplaceAll(u.read(stored[0]), "fresh5", "stale5")), 0o600)
		},
		func() error { return os.Truncate(stored[0], 300) },
		func() error { return os.RemoveAll(filepath.Dir(stored[0])) },
	} {
		u.ok("down")
		require.NoError(t, spoil())
		assert.Equal(t, []string{"Fresh5"}, u.found("search", "fresh"))
	}
}

func TestIndexSkipsWhatItMustAndKeepsTextAsText(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.write("outside.py", "def hidden_outside(): pass\n")
	u.edit(rig.Files{
		".env": "hidden=hunter2\n", ".ssh/keys.py": "def hidden_key(): pass\n", "blob.py": "def hidden_blob(): pass\n\x00",
		"big.py": "def hidden_big(): pass\n" + strings.Repeat("# filler\n", 1<<17), "gen.go": "// Code generated by x. DO NOT EDIT.\npackage x\nfunc hiddenGen() {}\n",
		"bad.go": "package x\nfunc Before() {}\nfunc (((\n", "bad.ts": "class {{{ (((", "odd \x1b[2J.py": "def shown():\n    return '\x1b]0;title\x07'\n",
	})
	require.NoError(t, cmp.Or(os.Symlink(".env", filepath.Join(u.Repo, "env.py")), os.Symlink("../outside.py", filepath.Join(u.Repo, "link.py"))))
	report := u.index()
	assert.Equal(t, map[string]int{"secret": 2, "binary": 1, "oversized": 1, "generated": 1, "unreadable": 2}, report.Skipped)
	assert.Equal(t, []string{"bad.go", "bad.ts"}, report.Broken)
	assert.Equal(t, "[]\n", u.ok("intel", "search", "hidden", "--json"))
	assert.Equal(t, []string{"Before"}, u.found("search", "before"))
	assert.Empty(t, decode[messages.Pack](u, "intel", "pack", "hidden hunter2").Files)
	for _, query := range []string{"snippet", "pack", "search"} {
		out := u.ok("intel", query, "shown")
		assert.Contains(t, out, "shown")
		assert.NotContains(t, out, "\x1b")
	}
	assert.Contains(t, u.exits(1, "intel", "trace", "nothing").Stderr, `nothing named "nothing"`)
	assert.Contains(t, u.exits(2, "intel", "search", strings.Repeat("x", 501)).Stderr, "1 to 500 bytes")
	assert.Contains(t, u.exits(2, "intel", "trace", "shown", "--depth", "11").Stderr, "1 to 10")
	assert.Contains(t, u.exits(1, "intel", "impact", "--base", "nope").Stderr, "no commit")
}

func TestIndexOutlastsItsParser(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.index()
	daemon := u.status(messages.Daemon).PID
	u.edit(rig.Files{"README.md": "A change wakes the child."})
	u.index()
	// A stopped child holds whatever it is sent, as one does that is about to crash.
	pid := u.status(messages.Indexer).PID
	u.kill(pid, syscall.SIGSTOP)
	u.edit(rig.Files{"a.py": "def survives(): pass\n", "b.py": "def survives_too(): pass\n"})
	asking := u.start(u.Command("index"))
	u.awaitOutput(asking, "repo: 0 of ")
	u.kill(pid, syscall.SIGKILL)
	u.awaitExit(asking, 0)
	assert.Equal(t, []string{"survives", "survives_too"}, u.found("search", "survives"))
	assert.Equal(t, daemon, u.status(messages.Daemon).PID)
	require.Len(t, u.failures(messages.Indexer), 1)
	assert.Zero(t, u.awaitState(messages.Indexer, messages.Sleeping).PID)
}

func TestImpactAndWorktrees(t *testing.T) {
	t.Parallel()
	u := newCoder(t, "", plain)
	assert.Empty(t, u.found("impact"))
	worktree := filepath.Join(u.Root, "work tree")
	u.git(u.Repo, "worktree", "add", "-q", "-b", "feature", worktree)
	cart := u.read(filepath.Join(u.Repo, "shop/cart.go"))
	_, err := u.Commit(worktree, rig.Files{"shop/cart.go": strings.Replace(cart, "sum +=", "sum -=", 1), "web/pad.js": "exports.other = 1\n"})
	require.NoError(t, cmp.Or(err, u.Edit(worktree, rig.Files{"new.py": "def untracked(): pass\n"})))
	assert.ElementsMatch(t, []string{"changed Cart.Total", "changed untracked", "caller Checkout", "caller main", "caller label?"}, u.found("impact", "--root", worktree))
	assert.Contains(t, u.in(worktree, "intel", "search", "untracked").Stdout, "new.py:1")
	assert.Empty(t, u.found("search", "untracked"))
	assert.Contains(t, u.in(worktree, "intel", "pack", "Cart.Total is wrong").Stdout, "sum -=")
}

func TestPacksKeepToTheirBudget(t *testing.T) {
	t.Parallel()
	u := newCoder(t, "", plain)
	for _, ranking := range []string{"by keyword", "by graph"} {
		for _, tokens := range []int{200, 60, 4000} {
			made := decode[messages.Pack](u, "intel", "pack", "check_amount lets a negative amount through", "--tokens", fmt.Sprint(tokens))
			require.NotEmpty(t, made.Files, ranking)
			assert.Equal(t, "bank/ledger.py", made.Files[0], ranking)
			assert.Contains(t, made.Text, "check_amount(amount)")
			assert.LessOrEqual(t, len(made.Text), 3*tokens)
		}
		u.index()
	}
}

func TestClaimWarnsOfCallers(t *testing.T) {
	t.Parallel()
	u := newCoder(t, "", plain)
	u.index()
	claim := func(agent, files string) rig.Result {
		return u.exits(0, "claim", "--agent", agent, "--scope", agent+"-work", "--files", files)
	}
	assert.Empty(t, claim("codex", "cmd/").Stderr)
	assert.Empty(t, claim("gemini", "bank/").Stderr)
	assert.Equal(t, "warning: codex holds cmd/main.go (scope \"codex-work\"), where line 5 calls Checkout in shop/cart.go\n", claim("claude", "shop/cart.go").Stderr)
	assert.NotContains(t, u.ok("claims", "--json"), "warnings")
}

func TestAgentSocketQueriesOnlyWhereARequestRuns(t *testing.T) {
	t.Parallel()
	u := newCoder(t, "agents:\n  slow: {command: [sleep, '60']}\n", plain)
	u.ok("up")
	search := func() (string, error) {
		return client.Do(t.Context(), client.New(func(ctx context.Context) (net.Conn, error) {
			return keeper.DialSocket(ctx, paths.Under(u.Home).AgentSocket())
		}, func(string) {}), messages.AskCode, messages.CodeQuestion{Dir: u.Repo, Kind: "search", Name: "Checkout"})
	}
	_, err := search()
	require.ErrorContains(t, err, "no request is running there")
	u.awaitRequest(u.send("slow", "work"), "running")
	text, err := search()
	require.NoError(t, err)
	assert.Contains(t, text, "shop/cart.go")
}
