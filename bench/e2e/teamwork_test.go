package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/model"
	"bcode/messages"
)

func TestRealAgentsHandWorkToEachOtherThroughMCP(t *testing.T) {
	withRealCLIs(t, []string{"claude", "codex"}, func(u user, servers []*model.Server) {
		claude, codex := servers[0], servers[1]
		claude.Play(model.Script{Text: "Claude is done.", Cue: "Kick off", Tools: []model.Tool{
			{Name: "mcp__bcode__claim", Arguments: `{"scope":"docs","files":["./README.md"]}`},
			{Name: "mcp__bcode__ask", Arguments: `{"to":"codex","summary":"Take the code"}`},
		}})
		ofBcode := func(name, arguments string) model.Tool {
			return model.Tool{Namespace: "mcp__bcode", Name: name, Arguments: arguments}
		}
		codex.Play(model.Script{Text: "Codex is done.", Tools: []model.Tool{
			ofBcode("claim", `{"scope":"all","files":["*.md"]}`),
			ofBcode("claim", `{"scope":"code","files":["src/"]}`),
			ofBcode("ask", `{"to":"claude","summary":"Now!"}`),
			ofBcode("ask", `{"to":"claude","summary":"Review the code","wait":false}`),
		}})
		u.ok("up")
		assert.Equal(t, "Claude is done.\n", u.ask("claude", "Kick off"))
		assert.True(t, sawText(claude, "Codex is done."))
		assert.True(t, sawText(codex, "claude holds README.md"))
		assert.True(t, sawText(codex, "cycle of waits"))

		requests := decode[[]messages.Request](u, "requests")
		require.Len(t, requests, 3)
		handedBack := u.awaitRequest(requests[2].ID, messages.RequestAnswered)
		assert.Equal(t, []string{"codex", "claude", "Review the code"}, []string{handedBack.From, handedBack.To, handedBack.Summary})
		assert.Equal(t, []string{"claude docs README.md open", "codex code src/ open"}, claimLines(u))

		u.ok("bridge", "stop", "codex")
		u.eventually("codex's claim to lapse", func() bool { return len(claimLines(u)) == 1 })
	})
}

func TestRealAgentsContinueAConversation(t *testing.T) {
	t.Parallel()
	for _, name := range chosenCLIs() {
		t.Run(name, func(t *testing.T) {
			withRealCLI(t, name, func(u user, server *model.Server) {
				followUp := func(id string) messages.Request {
					server.Play(model.Script{Text: "Again."})
					request := decode[messages.Request](u, "request", "--reply-to", id, "--summary", "And then?", "--wait")
					assert.Equal(t, []string{name, "Again."}, []string{request.To, request.Reply})
					assert.True(t, sawText(server, "The word is plum") && sawText(server, "Noted: plum"))
					assert.Equal(t, request.Note != "", sawText(server, "Earlier, operator asked"))
					return request
				}
				server.Play(model.Script{Text: "Noted: plum"})
				u.ok("up")
				first := u.awaitRequest(u.send(name, "The word is plum"), messages.RequestAnswered)
				assert.Equal(t, name == "openclaw", followUp(first.ID).Note != "", "only openclaw keeps no conversation")

				for _, kept := range []string{".claude/projects", ".codex/sessions", ".codex/*.sqlite*", ".hermes/state.db*", ".hermes/sessions", ".gemini/tmp", ".local/share/opencode"} {
					paths, _ := filepath.Glob(filepath.Join(u.UserHome, kept))
					for _, path := range paths {
						require.NoError(t, os.RemoveAll(path))
					}
				}
				lost := followUp(first.ID)
				assert.Contains(t, lost.Note, "started afresh")
				assert.Equal(t, 1, lost.Attempts)
				assert.Empty(t, u.failures(name))
			})
		})
	}
}

func TestRealAgentsEditInASession(t *testing.T) {
	t.Parallel()
	for _, name := range chosenCLIs() {
		t.Run(name, func(t *testing.T) {
			withRealCLI(t, name, func(u user, server *model.Server) {
				u.ok("up")
				session := decode[messages.Session](u, "session", "start", "--agent", name, "--scope", "work")
				written := filepath.Join(session.Path, "written.txt")
				server.Play(model.Script{Text: "Edited.", Tools: []model.Tool{cmp.Or(clis[name].edit, clis[name].write)}})
				for _, fence := range []string{"bubblewrap", "no bubblewrap"} {
					assert.Equal(t, "Edited.\n", u.ask(name, "Write a file.", "--session", "work"), fence)
					assert.NoError(t, os.Remove(written), fence)
					assert.Empty(t, u.git(u.Repo, "status", "--short"), fence)
					_ = os.Remove(filepath.Join(u.Bin, "bwrap"))
				}
				if name == "opencode" {
					assert.True(t, sawText(server, "bcode_claim"), "it is offered the team's tools")
				}
			})
		})
	}
}
