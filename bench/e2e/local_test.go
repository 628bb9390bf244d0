package e2e

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/gguf"
	"bcode/bench/model"
	"bcode/bench/rig"
	"bcode/messages"
)

const greeting = "Hello from the local model."

// useParrot gives the user real llama-server, and a model that always says text.
func (u user) useParrot(text string, hidden int) (file string) {
	file = filepath.Join(u.Root, "parrot.gguf")
	require.NoError(u.t, u.Link(tool(u.t, "llama-server")))
	require.NoError(u.t, gguf.Parrot(file, strings.Fields(text), hidden))
	u.ok("model", "add", "parrot", file)
	u.ok("model", "use", "parrot")
	return file
}

func longAnswer() string {
	var words []string
	for i := range 300 {
		words = append(words, fmt.Sprintf("w%d.", i))
	}
	return strings.Join(words, " ")
}

func TestLocalAnswersThroughAKill(t *testing.T) {
	t.Parallel()
	u := newUser(t, "inference: {context: 2048}")
	u.useParrot(longAnswer(), 4096)
	u.Env = append(u.Env, "LLAMA_ARG_CTX_SIZE=256", "LLAMA_API_KEY=stray")
	assert.Regexp(t, `inference +sleeping`, u.ok("up"))

	asking := u.start(u.Command("request", "--to-agent", "local", "--summary", "count", "--wait"))
	u.eventually("the answer to begin", func() bool { return strings.Contains(u.read("bcode/logs/bridges/local.log"), "w3.") })
	u.kill(u.status(messages.Inference).PID, syscall.SIGKILL)
	u.awaitExit(asking, 0)
	assert.Equal(t, longAnswer()+"\n", asking.String())
	assert.Contains(t, u.ok("logs", "local"), "it answers again")
	assert.Equal(t, 1, u.status(messages.Inference).Restarts)
	assert.Zero(t, u.status("bridges/local").Restarts)

	server := u.status(messages.Inference).PID
	u.kill(u.status(messages.Daemon).PID, syscall.SIGKILL)
	u.eventually("the server to go with the daemon", func() bool { return !alive(server) })
	assert.Equal(t, longAnswer()+"\n", u.ask("local", "again"))
}

func TestLocalSleepsAndIsNotWokenByWatching(t *testing.T) {
	t.Parallel()
	u := newUser(t, "inference: {idle_after: 1s, context: 2048}")
	file := u.useParrot(greeting, 64)
	u.ok("up")
	_, shows := u.terminal("dashboard", "--view", "ops")
	shows(`inference +sleeping`)
	runtime := decode[messages.Runtime](u, "runtime", "start")
	assert.Equal(t, "serving", runtime.State)
	asleep := u.awaitState(messages.Inference, messages.Sleeping)
	assert.False(t, alive(runtime.Actor.PID))
	shows(`inference +sleeping`)
	for range 5 {
		for _, command := range []string{"ps", "status", "runtime status", "runtime logs", "dashboard --view ops --once", "doctor", "model list", "up"} {
			u.ok(strings.Fields(command)...)
		}
	}
	assert.Equal(t, asleep, u.status(messages.Inference))
	assert.Equal(t, 1, strings.Count(u.ok("runtime", "logs", "-n", "0"), "loading parrot"))

	assert.Equal(t, greeting+"\n", u.ask("local", "wake up"))
	u.ok("runtime", "stop")
	assert.Equal(t, "stopped", decode[messages.Runtime](u, "runtime", "status").State)
	assert.Equal(t, greeting+"\n", u.ask("local", "first use"))
	assert.Equal(t, "serving", decode[messages.Runtime](u, "runtime", "restart").State)
	assert.Zero(t, u.status(messages.Inference).Restarts)

	u.ok("model", "remove", "parrot")
	assert.FileExists(t, file)
	assert.Regexp(t, `inference +stopped`, u.ok("up"))
}

func TestLocalFitsWhatItShows(t *testing.T) {
	t.Parallel()
	u := newUser(t, "inference: {context: 1024}")
	u.useParrot(greeting, 64)
	u.ok("up")
	u.write("repo/big.txt", strings.Repeat("0123456789", 100_000))
	assert.Equal(t, greeting+"\n", u.ask("local", "read it", "--files", "big.txt,README.md"))
	tooLong := u.awaitRequest(u.send("local", "long", "--details", strings.Repeat("9", 5000)), messages.RequestFailed)
	assert.Contains(t, tooLong.Error, messages.ContextExceeded)
	assert.Equal(t, greeting+"\n", u.ask("local", "short"))
}

func TestLocalPausesWithTheFix(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	assert.Contains(t, u.exits(3, "runtime", "start").Stdout, "bcode setup --only model")
	file := u.useParrot(greeting, 64)
	whole := u.read(file)
	u.ok("up")

	require.NoError(t, os.Remove(file))
	id := u.send("local", "hello")
	assert.Contains(t, u.awaitState("bridges/local", messages.Paused).Error, "parrot.gguf is missing")
	for _, content := range []string{"JUNK" + whole[4:], whole[:len(whole)-100], whole[:200], ""} {
		u.write(file, content)
		assert.Contains(t, u.exits(3, "runtime", "start").Stdout, "cannot use "+file)
		assert.Contains(t, u.exits(1, "model", "add", "bad", file).Stderr, "cannot use "+file)
	}
	u.write(file, whole)
	u.configure("inference: {args: [--no-such-flag]}")
	u.awaitState(messages.Inference, messages.Paused)
	assert.Contains(t, u.exits(3, "runtime", "start").Stdout, "--no-such-flag")
	u.configure("")
	u.ok("runtime", "start")
	u.awaitRequest(id, messages.RequestAnswered)

	require.NoError(t, gguf.Parrot(file, strings.Fields(strings.Repeat("a ", 4000)), 8))
	u.configure("inference: {context: 16000000, cache_type: f32}")
	assert.Contains(t, u.exits(3, "runtime", "start").Stdout, "too large for this machine")
}

func TestLocalStepsDownWhenOutOfMemory(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.useParrot(longAnswer(), 8)
	// The KV cache alone takes 640 MiB at this context.
	u.script("tight", `ulimit -d 500000; exec llama-server "$@"`)
	u.configure("inference: {server: tight, context: 262144}")
	runtime := decode[messages.Runtime](u, "runtime", "start")
	assert.Less(t, runtime.Fit.Context, 262144)
	assert.Contains(t, runtime.Fit.Why, "ran out of memory")
	steps := strings.Count(u.ok("runtime", "logs", "-n", "0"), "trying a smaller placement")

	u.ok("down")
	assert.Equal(t, runtime.Fit.Args, decode[messages.Runtime](u, "runtime", "start").Fit.Args)
	assert.Equal(t, steps, strings.Count(u.ok("runtime", "logs", "-n", "0"), "trying a smaller placement"))
	u.script("tight", `exec llama-server "$@"`)
	assert.NotContains(t, decode[messages.Runtime](u, "runtime", "start", "--afresh").Fit.Why, "ran out of memory")
}

func TestAnotherProcessesKillForMemoryDoesNotCutTheContext(t *testing.T) {
	t.Parallel()
	u := sandboxed(t, "inference: {context: 8192, idle_after: 8s}")
	u.useParrot(greeting, 8)
	u.ok("down")
	u.write("vmstat", "oom_kill 0\n")
	require.NoError(t, rig.Run(u.Program(needProgram(t, "bwrap"), "--dev-bind", "/", "/", "--bind", filepath.Join(u.Root, "vmstat"), "/proc/vmstat", "--tmpfs", "/sys/fs/cgroup", binary, "up")).Err())
	contextAfterKill := func() int {
		u.kill(u.status(messages.Inference).PID, syscall.SIGKILL)
		u.ask("local", "hello")
		return decode[messages.Runtime](u, "runtime", "status").Fit.Context
	}

	u.ask("local", "hello")
	u.write("vmstat", "oom_kill 1\n")
	// The server's health is checked four times in its idle time.
	for until := time.Now().Add(5 * time.Second); time.Now().Before(until); time.Sleep(200 * time.Millisecond) {
		u.ask("local", "hello")
	}
	assert.Equal(t, 8192, contextAfterKill())

	u.kill(u.status(messages.Inference).PID, syscall.SIGSTOP)
	u.write("vmstat", "oom_kill 2\n")
	assert.Equal(t, 4096, contextAfterKill())
}

func TestExternalServerAndFallback(t *testing.T) {
	t.Parallel()
	scripted := &model.Server{}
	scripted.Play(model.Script{Text: "from outside"})
	server := httptest.NewServer(scripted)
	defer server.Close()
	u := newUser(t, fmt.Sprintf("inference: {mode: external, external_url: %s/v1/}\nagents: {cloud: {command: [cloud]}}", server.URL))
	u.script("cloud", "echo from the cloud")
	u.ok("up")
	u.write("secret.txt", "outside the repository")
	require.NoError(t, os.Symlink("../secret.txt", filepath.Join(u.Repo, "link.txt")))
	assert.Equal(t, "from outside\n", u.ask("local", "look", "--files", "README.md,link.txt"))
	assert.Contains(t, scripted.Calls()[0], "A scratch repository.")
	assert.NotContains(t, scripted.Calls()[0], "outside the repository")

	assert.Equal(t, "cloud", decode[messages.Routing](u, "route", "--summary", "anything").Agent)
	require.NoError(t, os.Remove(filepath.Join(u.Bin, "cloud")))
	u.exits(3, "bridge", "restart", "cloud")
	assert.Contains(t, u.ok("dispatch", "--summary", "anything", "--wait"), "from outside")
}

func TestRealAgentsOnTheLocalModel(t *testing.T) {
	t.Parallel()
	tool(t, "llama-server")
	for _, name := range chosenCLIs() {
		if name == "gemini" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			withRealCLI(t, name, func(u user, cloud *model.Server) {
				u.configure(fmt.Sprintf("agents: {%s: {model: local}}\ninference: {context: 131072}", name))
				u.useParrot(greeting, 8)
				u.ok("up")
				assert.Equal(u.t, greeting+"\n", u.ask(name, "hello"))
				assert.Empty(u.t, cloud.Calls())
				assert.Regexp(u.t, name+` +local +\d`, u.ok("provider", "show"))
			})
		})
	}
}
