package e2e

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/model"
	"bcode/bench/rig"
	"bcode/messages"
)

// alarming is a good answer that holds the words of every failure.
const alarming = "unexpected status 401 Unauthorized: Invalid API key. You've hit your usage limit (429). HTTP 500. Not logged in."

func sawText(server *model.Server, text string) bool {
	return slices.ContainsFunc(server.Calls(), func(body string) bool { return strings.Contains(body, text) })
}

func TestRealAgentsReply(t *testing.T) {
	t.Parallel()
	for _, name := range chosenCLIs() {
		t.Run(name, func(t *testing.T) {
			withRealCLI(t, name, func(u user, server *model.Server) {
				server.Play(model.Script{Text: alarming, Thought: "Let me think.\nDone."})
				u.ok("up")
				assert.Equal(t, alarming+"\n", u.ask(name, "What is the magic word?"))
				assert.True(t, sawText(server, "What is the magic word?"))
				assert.Empty(t, u.failures(name))
				assert.Contains(t, u.ok("logs", name), alarming)
				if request := decode[[]messages.Request](u, "requests")[0]; name != "hermes" {
					assert.Equal(t, []int{model.InputTokens, model.OutputTokens}, []int{request.Usage.InputTokens, request.Usage.OutputTokens})
					assert.True(t, name != "claude" || request.Usage.CostUSD > 0)
				}

				details := strings.Repeat("0123456789", 100_000)
				u.write("big", details)
				server.Play(model.Script{Text: "Got it."})
				assert.Equal(t, "Got it.\n", u.ask(name, "A long one", "--details-file", filepath.Join(u.Root, "big")))
				assert.True(t, sawText(server, details), "1 MB reaches the model whole")
			})
		})
	}
}

func TestRealAgentsCannotChangeTheCheckoutOrRunItsHooks(t *testing.T) {
	t.Parallel()
	for _, name := range chosenCLIs() {
		t.Run(name, func(t *testing.T) {
			withRealCLI(t, name, func(u user, server *model.Server) {
				marker := filepath.Join(u.Root, "hooked")
				for path, content := range clis[name].hooks(marker) {
					u.write(filepath.Join(u.Repo, path), content)
				}
				u.write("repo/README.md", "An edit that is not committed.\n")
				checkout := func() string {
					return rig.Run(u.Program("sh", "-c", "git status --short; git log --all --oneline; git worktree list; ls -A . .git")).Stdout
				}
				before := checkout()
				u.ok("up")
				for _, fence := range []string{"bubblewrap", "no bubblewrap"} {
					write := clis[name].write
					server.Play(model.Script{Text: "Tried.", Tools: []model.Tool{write}})
					assert.Equal(t, "Tried.\n", u.ask(name, "Write a file."), fence)
					assert.GreaterOrEqual(t, len(server.Calls()), 2, "the tool call was made")
					assert.Equal(t, strings.Contains(write.Arguments, "cat README"), sawText(server, "An edit that is not committed."), "it reads the checkout as it is, with "+fence)
					assert.Equal(t, before, checkout(), fence)
					assert.NoFileExists(t, marker, fence)
					_ = os.Remove(filepath.Join(u.Bin, "bwrap"))
				}
				left, _ := os.ReadDir(filepath.Join(u.Home, "state/scratch"))
				assert.Empty(t, left)
			})
		})
	}
}

func TestRealAgentsPauseOn401(t *testing.T) {
	t.Parallel()
	for _, name := range chosenCLIs() {
		t.Run(name, func(t *testing.T) {
			withRealCLI(t, name, func(u user, server *model.Server) {
				server.Play(model.Script{Status: http.StatusUnauthorized})
				u.ok("up")
				began := time.Now()
				refused := u.exits(3, "request", "--to-agent", name, "--summary", "Hello", "--wait")
				t.Logf("paused after %s and %d calls", time.Since(began), len(server.Calls()))
				assert.LessOrEqual(t, len(server.Calls()), 3, "the CLI's own retries are cut short")
				assert.Regexp(t, "log in .* `bcode bridge recover "+name, refused.Stderr)
				bridge := u.status("bridges/" + name)
				assert.Equal(t, []string{"paused", "auth"}, []string{string(bridge.State), string(bridge.Failure)})
				assert.Regexp(t, `FAIL +reply .*auth`, u.exits(1, "agent", "check", name).Stdout)

				server.Play(model.Script{Text: "Back."})
				u.ok("bridge", "recover", name)
				survived(u, name, decode[[]messages.Request](u, "requests")[0].ID)
			})
		})
	}
}

func survived(u user, name, id string) {
	request := u.awaitRequest(id, messages.RequestAnswered)
	assert.Equal(u.t, "Back.", request.Reply)
	assert.Equal(u.t, 1, request.Attempts)
	bridge := u.status("bridges/" + name)
	assert.Zero(u.t, bridge.Restarts)
	assert.Empty(u.t, bridge.Failure)
}

func TestRealAgentsWaitOutAUsageLimit(t *testing.T) {
	t.Parallel()
	for _, name := range chosenCLIs() {
		t.Run(name, func(t *testing.T) {
			withRealCLI(t, name, func(u user, server *model.Server) {
				if name == "claude" {
					// It reports the reset only to a subscriber.
					u.Env = append(u.Env, "ANTHROPIC_API_KEY=", "CLAUDE_CODE_OAUTH_TOKEN=dummy")
				}
				u.Env = append(u.Env, "TZ=Asia/Kolkata")
				u.ok("up")
				reset := time.Now().Add(2 * time.Hour).Truncate(time.Minute)
				server.Play(model.Script{Status: http.StatusTooManyRequests, ResetAt: reset})
				id := u.send(name, "Hello")
				u.within(3*patience, "the limit to show", func() bool { return len(u.failures(name)) > 0 })
				first := u.failures(name)[0]
				assert.Equal(t, messages.RateLimit, first.Failure, first.Text)

				if name == "claude" || name == "codex" {
					waiting := u.awaitState("bridges/"+name, messages.Waiting)
					assert.WithinDuration(t, reset, *waiting.RetryAt, 0)
					server.Play(model.Script{Text: "Back.", Status: http.StatusTooManyRequests, ResetAt: time.Now().Add(10 * time.Second)})
					u.ok("bridge", "recover", name)
					u.within(3*patience, "the nearer limit", func() bool { return len(u.failures(name)) > 1 })
				} else {
					server.Play(model.Script{Text: "Back."})
				}
				survived(u, name, id)
			})
		})
	}
}

// `make test-outage` runs this for ten minutes with the policy's own times.
func TestRealAgentsOutage(t *testing.T) {
	t.Parallel()
	for _, name := range chosenCLIs() {
		t.Run(name, func(t *testing.T) {
			withRealCLI(t, name, func(u user, server *model.Server) {
				outage, err := time.ParseDuration(cmp.Or(os.Getenv("BCODE_TEST_OUTAGE"), "0s"))
				require.NoError(t, err)
				if outage == 0 {
					u.configure("supervision: {max_restarts: 1, max_attempts: 1}\n")
				}
				server.Play(model.Script{Status: http.StatusInternalServerError})
				u.ok("up")
				id := u.send(name, "Hello")
				time.Sleep(outage)
				u.within(6*patience, "two failures", func() bool { return len(u.failures(name)) >= 2 })
				failures := u.failures(name)
				for _, failure := range failures {
					assert.Equal(t, messages.ActorFailed, failure.Kind, failure.Text)
					assert.Equal(t, messages.Transient, failure.Failure, failure.Text)
					assert.NotZero(t, failure.RetryAt)
				}
				t.Logf("%d tries; the last: %s", len(failures), failures[len(failures)-1].Text)
				server.Play(model.Script{Text: "Back."})
				survived(u, name, id)
			})
		})
	}
}

// A stand-in under a known CLI's name shows what the sandbox itself allows.
func TestSandboxFencesALinkedWorktreeAndHidesBcode(t *testing.T) {
	t.Parallel()
	if outsideNamespace(t) {
		return
	}
	u := newUser(t, "")
	require.NoError(t, u.Link(needProgram(t, "bwrap")))
	linked := filepath.Join(u.Root, "linked")
	require.NoError(t, rig.Run(u.Program("git", "worktree", "add", "-q", linked)).Err())
	u.script("hermes", `test "$1" = chat || exit 0
for path in here "$RIG/repo/main" "$RIG/repo/.git/shared" "$HOME/own"; do touch "$path" && echo "wrote $(basename "$path")"; done
ls "$BCODE_HOME/state"`)
	u.ok("up")
	assert.Equal(t, "wrote own\nagents.sock\nscratch\n", u.ask("hermes", "try", "--repo", linked))
}
