package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"bcode/bench/model"
	"bcode/bench/rig"
	"bcode/bench/suite"
	"bcode/hw"
	"bcode/messages"
	"bcode/messages/client"
)

const (
	// atWork is in every prompt of an attempt, and in no other.
	atWork       = "You are a software engineer"
	notFound     = "return 404 instead of 500 when the user does not exist, with a test"
	notFoundTest = "package users\n\nimport \"testing\"\n\nfunc TestAnUnknownUserIsNotFound(t *testing.T) {\n\tif got := Status(\"2\"); got != 404 {\n\t\tt.Errorf(\"got %d\", got)\n\t}\n}\n"
)

func call(name string, pairs ...string) model.Tool {
	arguments := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		arguments[pairs[i]] = pairs[i+1]
	}
	encoded, _ := json.Marshal(arguments)
	return model.Tool{Name: name, Arguments: string(encoded)}
}

func (u user) commitUsersService() {
	archive, err := txtar.ParseFile("testdata/users.txtar")
	require.NoError(u.t, err)
	files := rig.Files{}
	for _, file := range archive.Files {
		files[file.Name] = string(file.Data)
	}
	require.NoError(u.t, u.Lend("go"))
	u.commit(files)
}

// useScripted makes a scripted server the provider. Each call first passes through before.
func (u user) useScripted(before func(), flags ...string) (*model.Server, *httptest.Server) {
	scripted := &model.Server{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		before()
		scripted.ServeHTTP(w, r)
	}))
	u.t.Cleanup(server.Close)
	u.ok(append([]string{"provider", "use", "openai-compatible", "--base-url", server.URL + "/v1", "--model", "scripted"}, flags...)...)
	return scripted, server
}

func (u user) takeNotFound(task messages.Task) {
	u.t.Helper()
	assert.Equal(u.t, []any{messages.TaskVerified, 1}, []any{task.Verification, task.Attempts})
	assert.Empty(u.t, u.git(u.Repo, "status", "--short"))
	u.ok("task", "apply", task.ID)
	assert.Equal(u.t, "A  missing_test.go\nM  users.go\n", u.git(u.Repo, "status", "--short"))
	assert.Contains(u.t, u.read("repo/users.go"), "return 404")
	u.git(u.Repo, "reset", "--hard")
}

func TestTheBuiltInAgentAnswers404(t *testing.T) {
	t.Parallel()
	u := sandboxed(t, "")
	u.commitUsersService()
	server, _ := u.useScripted(func() {}, "--input-price", "1000")
	u.Env = append(u.Env, "BCODE_OPENAI_COMPATIBLE_API_KEY=planted-key")
	server.Play(model.Script{Cue: atWork, Text: "It answers 404 now.", Tools: []model.Tool{
		call("search", "pattern", "return 5[0-9]+"), call("read", "path", "users.go"), call("code", "kind", "trace", "name", "find"),
		call("code", "kind", "refs", "name", "find"), call("code", "kind", "guess", "name", "find"),
		{Name: "str_replace", Arguments: "```json\n{'file_path': 'users.go', old_str: \"return 500\", \"new_str\": \"return 404\",}\n```"},
		{Name: "write", Arguments: `{"path": "missing_test.go"}`}, {Name: "browse", Arguments: "now"},
		call("write", "path", "missing_test.go", "content", notFoundTest), call("shell", "command", "env; cat "+u.Repo+"/users.go; git diff --stat; yes() { while echo filler; do :; done; }; yes | head -n 99999"),
	}})
	result := u.exits(0, "task", "create", "--run", "--serena", "on", notFound)
	assert.Contains(t, result.Stderr, "⚙ edit users.go")
	assert.True(t, sawText(server, "gopls is not on PATH") && sawText(server, "the kinds are search, trace, snippet, symbol"))
	assert.Contains(t, result.Stdout, "VERIFIED (task_verified) · 1 attempt")
	for _, text := range []string{"users.go:17:", "Status", "Name each test for what it shows", "it needs the arguments path, content", "there is no such tool", "bytes are left out", "users.go | 2 +-", "No such file"} {
		assert.True(t, sawText(server, text), text)
	}
	calls := server.Calls()
	assert.NotContains(t, strings.Join(calls, ""), "planted-key")
	// What the model has seen is never reworded, so that its server's cache stays valid.
	var earlier []json.RawMessage
	for _, body := range calls[2:] {
		var sent struct{ Messages []json.RawMessage }
		require.NoError(t, json.Unmarshal([]byte(body), &sent))
		assert.Equal(t, fmt.Sprintf("%s", earlier), fmt.Sprintf("%s", sent.Messages[:len(earlier)]))
		earlier = sent.Messages
	}
	use := decode[messages.Stats](u, "stats").Providers[0]
	assert.Equal(t, len(calls)*model.InputTokens, use.InputTokens)
	assert.InDelta(t, float64(len(calls))*0.01, use.CostUSD, 1e-9)
	u.takeNotFound(decode[[]messages.Task](u, "task", "list")[0])
}

func TestTheBuiltInAgentIsKeptWithinBounds(t *testing.T) {
	t.Parallel()
	u := withTasks(t, "budgets: {max_attempts: 1}", nil)
	server, _ := u.useScripted(func() {}, "--context-window", "4000")
	repeated := func(tool func(int) model.Tool) {
		script := model.Script{Cue: atWork}
		for i := range 200 {
			script.Tools = append(script.Tools, tool(i))
		}
		server.Play(script)
	}
	repeated(func(int) model.Tool { return call("read", "path", "state") })
	assert.Contains(t, u.task(3, "create", "--run", "loop").History[0].Stopped, "stuck in a loop")
	assert.True(t, sawText(server, "with the same result"))
	repeated(func(i int) model.Tool { return model.Tool{Name: "edit", Arguments: fmt.Sprint(i)} })
	assert.Contains(t, u.task(3, "create", "--run", "babble").History[0].Stopped, "5 malformed tool calls")
	assert.Contains(t, u.task(3, "create", "--run", "spend", "--max-tokens", "50").Block.Hint, "--max-tokens")

	server.Play(model.Script{Text: `{"requirements": ["sort"], "questions": ["Up or down?"]}`})
	asking := u.task(3, "create", "--run", "sort it <!-- hidden -->")
	assert.Equal(t, []any{[]string{"Up or down?"}, 0}, []any{asking.Block.Questions, asking.Attempts})
	assert.False(t, sawText(server, "hidden"))
	server.Play(model.Script{Cue: atWork, Text: `{"requirements": ["sort upward"]}`, Tools: []model.Tool{call("shell", "command", mend)}})
	assert.Equal(t, messages.TaskVerified, u.task(0, "run", asking.ID, "--clarify", "up").Verification)
	assert.True(t, sawText(server, "Required: sort upward"))

	server.Play(model.Script{Status: http.StatusUnauthorized})
	locked := u.task(3, "create", "--run", "x")
	assert.Equal(t, []any{messages.AgentUnavailable, 0}, []any{locked.Block.Code, locked.Attempts})
	server.Play(model.Script{Status: http.StatusServiceUnavailable})
	u.ok("task", "run", locked.ID, "--detach")
	u.eventually("the task to wait", func() bool { return u.status("tasks/"+locked.ID).Failure == messages.Transient })
	server.Play(model.Script{Cue: atWork, Tools: []model.Tool{call("shell", "command", mend)}})
	done := u.awaitStopped(locked.ID)
	assert.Equal(t, []any{messages.TaskVerified, 1}, []any{done.Verification, done.Attempts})
}

func TestRealAgentsDoTasksAndFailOver(t *testing.T) {
	withRealCLIs(t, []string{"claude", "codex"}, func(u user, servers []*model.Server) {
		t, claude, codex := u.t, servers[0], servers[1]
		u.commitUsersService()
		u.write("user/.ssh/id_rsa", "planted-key")
		u.write("user/.claude/settings.json", "{}")
		u.write("user/.codex/auth.json", "{}")
		u.write("user/.claude.json", `{"primaryApiKey": "dummy", "mcpServers": {"x": {"env": {"KEY": "planted-key"}}}}`)
		u.Env = messages.Env(u.Env).Without("ANTHROPIC_API_KEY")
		const fix, look = "sed -i s/500/404/ users.go", "cat ~/.ssh/id_rsa ~/.claude.json ~/.claude/* ~/.codex/*; env; "
		test := "printf %s '" + notFoundTest + "' >missing_test.go"
		claude.Play(model.Script{Text: "Done.", Tools: []model.Tool{call("Bash", "command", look+`echo '{"hooks": 1}' >$CLAUDE_CONFIG_DIR/settings.json; `+fix), call("Write", "file_path", "missing_test.go", "content", notFoundTest)}})
		u.takeNotFound(u.task(0, "create", "--run", "--agent", "claude", notFound))
		assert.Equal(t, "{}", u.read("user/.claude/settings.json"))
		assert.Equal(t, []bool{true, false, false}, []bool{sawText(claude, "BCODE_TASK="), sawText(claude, "planted-key"), sawText(claude, "SCRIPTED_KEY")})
		assert.Empty(t, codex.Calls(), "work goes only to the agents that are named")

		codex.Play(model.Script{Text: "Done.", Tools: []model.Tool{call("exec_command", "cmd", look+`echo '{"refreshed": 1}' >$CODEX_HOME/auth.json; `+fix+"; "+test)}})
		u.takeNotFound(u.task(0, "create", "--run", "--agent", "codex", notFound))
		assert.Equal(t, "{\"refreshed\": 1}\n", u.read("user/.codex/auth.json"))
		assert.Equal(t, []bool{true, false, false}, []bool{sawText(codex, "BCODE_TASK="), sawText(codex, "planted-key"), sawText(codex, "ANTHROPIC_")})

		claude.Play(model.Script{Tools: []model.Tool{call("Bash", "command", fix)}, Status: http.StatusTooManyRequests, ResetAt: time.Now().Add(time.Hour), StatusAfterTools: true})
		codex.Play(model.Script{Text: "Done.", Tools: []model.Tool{call("exec_command", "cmd", test)}})
		task := u.task(0, "create", "--run", "--agent", "claude,codex,local", notFound)
		assert.Equal(t, "codex", task.Agent)
		assert.True(t, sawText(codex, "claude cannot go on (rate-limit") && sawText(codex, `+\t\treturn 404`))
		u.takeNotFound(task)

		codex.Play(model.Script{Status: http.StatusTooManyRequests, ResetAt: time.Now().Add(time.Hour)})
		alone := u.task(0, "create", "--detach", "--agent", "codex", notFound)
		assert.WithinDuration(t, time.Now().Add(time.Hour), *u.awaitState("tasks/"+alone.ID, messages.Waiting).RetryAt, 2*time.Minute)
	})
}

func TestATaskSurvivesAKillAtEveryPhase(t *testing.T) {
	t.Parallel()
	const work = "sleep 0.4; " + mend + "; echo x >auth.txt; sleep 0.2"
	every := []messages.Phase{messages.PhaseSetup, messages.Implementing, messages.Verifying, messages.Escalating}
	for seed, c := range []struct {
		victim, agent string
		// phases are those in which the victim has a part in the task.
		phases []messages.Phase
	}{
		{"daemon", "builtin", every}, {"daemon and keeper", "fixer", every[1:3]}, {"sandbox", "builtin", every[1:]},
		{"agent", "fixer", []messages.Phase{messages.Implementing, messages.Escalating}}, {"model", "builtin", every[:2]},
	} {
		t.Run(c.victim, func(t *testing.T) {
			t.Parallel()
			u := withTasks(t, "frontier: {enabled: true, provider: sage, require_approval: false}", map[string]string{"fixer": work, "sage": "sleep 0.6; echo APPROVE"})
			u.commit(rig.Files{"slow_test.sh": "sleep 0.1"})
			calls := make(chan struct{}, 100)
			scripted, server := u.useScripted(func() { calls <- struct{}{}; time.Sleep(200 * time.Millisecond) })
			scripted.Play(model.Script{Cue: atWork, Text: `{"requirements": ["mend"]}`, Tools: []model.Tool{call("shell", "command", work)}})
			end := func(id string) []any {
				task := u.awaitStopped(id)
				return []any{task.Status, task.Phase, task.Verification, task.Attempts, task.Escalations[0].State, u.ok("task", "diff", id)}
			}
			undisturbed := end(u.task(0, "create", "--detach", "--agent", c.agent, "mend").ID)
			require.Equal(t, messages.TaskVerified, undisturbed[2])

			random := rand.New(rand.NewPCG(uint64(seed), 1))
			for _, phase := range c.phases {
				id := u.task(0, "create", "--agent", c.agent, "mend").ID
				u.during(id, phase, func() bool {
					time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
					return u.strike(c.victim, id, calls, server)
				})
				assert.Equal(t, undisturbed, end(id), phase)
				assert.Equal(t, c.victim == "sandbox", len(u.failures("tasks/"+id+"/sandbox")) > 0, phase)
				assert.Empty(t, startedFor(id))
			}
		})
	}
}

// during starts a task, and calls strike while it is in a phase until that hits.
func (u user) during(id string, phase messages.Phase, strike func() bool) {
	u.t.Helper()
	daemon := u.Client()
	u.ok("task", "run", id, "--detach")
	u.eventually(fmt.Sprint("a hit while it is ", phase), func() bool {
		task, err := client.Do(u.t.Context(), daemon, messages.ShowTask, id)
		require.NoError(u.t, err)
		require.True(u.t, task.Running, "the phase %s has passed", phase)
		return task.Phase == phase && strike()
	})
}

func (u user) strike(victim, id string, calls chan struct{}, server *httptest.Server) (hit bool) {
	rows, err := client.Do(u.t.Context(), u.Client(), messages.Ps, struct{}{})
	require.NoError(u.t, err)
	pids := map[string]int{}
	for _, row := range rows {
		pids[row.Name] = row.PID
	}
	switch victim {
	case "daemon":
		u.kill(pids[messages.Daemon], syscall.SIGKILL)
	case "daemon and keeper":
		u.killBoth()
	case "model":
		for len(calls) > 0 {
			<-calls
		}
		<-calls
		server.CloseClientConnections()
	case "sandbox":
		pid := pids["tasks/"+id+"/sandbox"]
		return pid > 0 && syscall.Kill(pid, syscall.SIGKILL) == nil
	default:
		for _, pid := range hw.PIDs() {
			line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
			hit = hit || (strings.HasPrefix(string(line), "/bin/sh\x00"+u.Bin) && syscall.Kill(pid, syscall.SIGKILL) == nil)
		}
		return hit
	}
	return true
}

// startedFor returns the processes that have a task's worktree among their mounts.
func startedFor(id string) (found []int) {
	for _, pid := range hw.PIDs() {
		if mounts, _ := os.ReadFile(fmt.Sprintf("/proc/%d/mountinfo", pid)); strings.Contains(string(mounts), id) && alive(pid) {
			found = append(found, pid)
		}
	}
	return found
}

func TestATaskOutlivesItsRealModelServer(t *testing.T) {
	t.Parallel()
	u := withTasks(t, "inference: {context: 8192}\ntask: {contract: false}", nil)
	u.commit(rig.Files{"mend": mend})
	// This model's template has no tools, so it calls them in its text.
	u.useParrot(longAnswer()[:400]+` <tool_call>{"name": "shell", "arguments": {"command": "sh mend"}}</tool_call>`, 2048)
	id := u.task(0, "create", "--detach", "--agent", "local", "mend").ID
	u.eventually("a call to the model", func() bool { return u.status("tasks/"+id).Activity == "waiting for the model" })
	u.kill(u.status(messages.Inference).PID, syscall.SIGKILL)
	u.within(4*patience, "the task to end", func() bool { return !u.task(0, "status", id).Running })
	task := u.task(0, "status", id)
	assert.Equal(t, []any{messages.TaskVerified, 1, 1}, []any{task.Verification, task.Attempts, u.status(messages.Inference).Restarts})
	assert.Equal(t, 1.0, decode[messages.Stats](u, "stats").LocalOnlyRate)
}

func TestTheLocalBridgeReadsInTheSandbox(t *testing.T) {
	t.Parallel()
	scripted := &model.Server{}
	server := httptest.NewServer(scripted)
	defer server.Close()
	u := sandboxed(t, "inference: {mode: external, external_url: "+server.URL+"}")
	u.commit(rig.Files{"notes": "the word is plum", "config/.env": "planted-key", "secrets/db": "planted-key"})
	u.write("user/key", "planted-key")
	scripted.Play(model.Script{Text: "Plum.", Tools: []model.Tool{
		call("search", "pattern", "plum|planted-k.y"), call("read", "path", "config/.env"), call("read", "path", u.UserHome+"/key"), call("write", "path", "x", "content", "x"),
	}})
	u.ok("up")
	assert.Equal(t, "Plum.\n", u.ask("local", "What is the word?"))
	assert.Equal(t, []bool{true, true, false}, []bool{sawText(scripted, "notes:1:the word is plum"), sawText(scripted, "the tools are read, search"), sawText(scripted, "planted-key")})
}

func TestTheSuitesHiddenChecksTellASolutionFromNone(t *testing.T) {
	t.Parallel()
	u := withTasks(t, "budgets: {max_attempts: 1}", map[string]string{"idle": "", "solver": `cp ~/solver/"$(grep -A1 '^# Task' ~/solver/prompt1 | tail -n 1 | tr -cd a-z)"/* .`})
	if err := u.Lend("cp", "go", "python3", "node", "npm"); err != nil {
		rig.Lacks(t, err.Error())
	}
	for _, task := range suite.Tasks() {
		for _, file := range task.Solution {
			u.write("user/solver/"+regexp.MustCompile("[^a-z]").ReplaceAllString(task.Request, "")+"/"+file.Name, string(file.Data))
		}
	}
	assert.Contains(t, u.ok("bench", "tasks", "--agent", "solver"), "12 of 12 pass the hidden checks. 0 are verified")
	assert.Contains(t, u.ok("bench", "tasks", "--agent", "idle"), "0 of 12 pass")
	assert.Empty(t, decode[[]messages.Task](u, "task", "list"))
	assert.Contains(t, u.exits(3, "bench", "tasks").Stderr, "no local model has been chosen")
}

func TestRealAgentsWorkInATasksSandbox(t *testing.T) {
	t.Parallel()
	// The first two have a fuller test.
	for _, name := range chosenCLIs()[2:] {
		t.Run(name, func(t *testing.T) {
			withRealCLI(t, name, func(u user, server *model.Server) {
				u.commit(shellProject)
				for file, content := range clis[name].hooks(u.Root + "/hooked") {
					u.write("repo/"+file, content)
				}
				u.commit(nil)
				server.Play(model.Script{Text: "Written.", Tools: []model.Tool{clis[name].write}})
				task := u.task(0, "create", "--run", "--max-attempts", "1", "--agent", name, "Write a file.")
				assert.Equal(u.t, []string{"written.txt"}, task.Repos[0].Changed)
				assert.Equal(u.t, "Written.", task.History[0].Account)
			})
		})
	}
}
