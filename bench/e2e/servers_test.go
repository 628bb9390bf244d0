package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/messages"
)

func TestLanguageServers(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ actor, program, name, signature, caller, file, added, abstract, concrete string }{
		{"gopls", "gopls", "Cart.Total", "func (c *Cart) Total() int", "Checkout", "cmd/main.go", "func added() { new(shop.Cart).Total() }\n", "Priced", "Book"},
		{"pyright", "pyright-langserver", "Bank.pay", "def pay(", "run", "bank/app.py", "def added(b: Bank):\n    b.pay(2)\n", "Ledger", "AuditedLedger"},
		{"typescript", "typescript-language-server", "Worker.work", "Worker.work(): void", "start", "web/worker.ts", "function added(w: Worker) { w.work() }\n", "Source", "Queue"},
	} {
		t.Run(c.actor, func(t *testing.T) {
			t.Parallel()
			program, node := tool(t, c.program), tool(t, "node")
			needProgram(t, "bwrap")
			u, actor := newCoder(t, "", plain), "intel/"+c.actor
			refs := func() (places []string) {
				for _, s := range decode[[]messages.Symbol](u, "intel", "refs", c.name) {
					places = append(places, s.Name+" from "+s.Source)
				}
				return places
			}
			assert.Equal(t, []string{c.caller + " from graph"}, refs())
			assert.Contains(t, u.Run("intel", "refs", c.name).Stderr, c.program+" is not on PATH")

			require.NoError(t, u.Lend("go", "bwrap"))
			require.NoError(t, u.Link(program))
			require.NoError(t, u.Link(node))
			require.Equal(t, []string{c.caller + " from " + c.actor}, refs(), u.Run("intel", "refs", c.name))
			assert.Contains(t, decode[[]messages.Symbol](u, "intel", "symbol", c.name)[0].Signature, c.signature)
			assert.Equal(t, []string{c.concrete}, u.found("impls", c.abstract))

			pid := u.status(actor).PID
			command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
			assert.Contains(t, string(command), "--ro-bind\x00"+u.Repo+"\x00")
			assert.NotContains(t, string(command), "--share-net")
			u.edit(rig.Files{c.file: u.read(filepath.Join(u.Repo, c.file)) + c.added})
			want := []string{c.caller + " from " + c.actor, "added from " + c.actor}
			assert.ElementsMatch(t, want, refs())
			assert.Equal(t, pid, u.status(actor).PID, "an edit needs no new server")

			u.kill(pid, syscall.SIGKILL)
			u.eventually("the crash to be seen", func() bool { return len(u.failures(actor)) == 1 })
			u.configure("intel: {server_idle: 100ms}")
			u.ok("up")
			assert.ElementsMatch(t, want, refs())
			assert.Zero(t, u.awaitState(actor, messages.Sleeping).PID)
		})
	}
}
