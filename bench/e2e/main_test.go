// Package e2e tests bcode through its built binary.
package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/hw"
	"bcode/messages"
)

// builtVariable hands the binary to a test that runs again inside a namespace.
const builtVariable = "BCODE_TEST_BINARY"

// patience is how long a test waits for something that should come at once.
const patience = 30 * time.Second

var (
	buildFlags []string
	binary     = os.Getenv(builtVariable)
)

func TestMain(m *testing.M) {
	if binary != "" {
		m.Run()
		return
	}
	dir, err := os.MkdirTemp("", "bcode-e2e")
	if err == nil {
		defer os.RemoveAll(dir)
		binary = filepath.Join(dir, "bcode")
		err = build(binary)
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

func build(output string, flags ...string) error {
	args := append(append([]string{"build", "-o", output}, buildFlags...), flags...)
	return rig.Run(exec.Command("go", append(args, "../../cmd/bcode")...)).Err()
}

// user is a rig whose failures fail the test.
type user struct {
	*rig.Rig
	t *testing.T
}

// newUser also checks, when the test ends, that `down` leaves no process and that
// the race detector saw nothing.
func newUser(t *testing.T, config string) user {
	t.Helper()
	r, err := rig.New(binary, t.TempDir())
	require.NoError(t, err)
	u := user{r, t}
	u.Env = []string{"GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(u.Root, "race")}
	if config != "" {
		u.configure(config)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(u.Run("ps"), "\n", u.Run("logs", "-n", "12"))
		}
		u.ok("down")
		u.eventually("every process to be gone", func() bool { return len(u.processes()) == 0 })
		races, _ := filepath.Glob(filepath.Join(u.Root, "race.*"))
		for _, report := range races {
			t.Error(u.read(report))
		}
	})
	return u
}

func (u user) configure(yaml string) { require.NoError(u.t, u.Configure(yaml)) }

func (u user) write(path, content string) { require.NoError(u.t, u.Write(path, content)) }

// script puts a shell script on PATH. In it, $RIG is the rig's root.
func (u user) script(name, body string) { u.write("bin/"+name, "#!/bin/sh\n"+body+"\n") }

// read returns "" for a file that does not exist.
func (u user) read(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(u.Root, path)
	}
	content, _ := os.ReadFile(path)
	return string(content)
}

func (u user) exits(status int, args ...string) rig.Result {
	u.t.Helper()
	result := u.Run(args...)
	require.Equal(u.t, status, result.Status, result.String())
	return result
}

func (u user) ok(args ...string) string {
	u.t.Helper()
	return u.exits(0, args...).Stdout
}

func decode[T any](u user, args ...string) T {
	u.t.Helper()
	value, err := rig.JSON[T](u.Run(append(args, "--json")...))
	require.NoError(u.t, err)
	return value
}

func (u user) status(actor string) messages.Status {
	u.t.Helper()
	tree, err := u.Ps()
	require.NoError(u.t, err)
	return tree[actor]
}

func (u user) eventually(what string, holds func() bool) {
	u.t.Helper()
	u.within(patience, what, holds)
}

func (u user) within(limit time.Duration, what string, holds func() bool) {
	u.t.Helper()
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(20 * time.Millisecond) {
		require.True(u.t, time.Now().Before(deadline), "waited %s for %s", limit, what)
	}
}

func (u user) awaitState(actor string, state messages.State) (status messages.Status) {
	u.t.Helper()
	u.eventually(fmt.Sprint(actor, " to be ", state), func() bool {
		status = u.status(actor)
		return status.State == state
	})
	return status
}

func (u user) send(agent, summary string, flags ...string) string {
	u.t.Helper()
	return decode[messages.Request](u, append([]string{"request", "--to-agent", agent, "--summary", summary}, flags...)...).ID
}

func (u user) ask(agent, summary string, flags ...string) string {
	u.t.Helper()
	return u.ok(append([]string{"request", "--to-agent", agent, "--summary", summary, "--wait", "--timeout", "3m"}, flags...)...)
}

func (u user) requests() map[string]messages.Request {
	u.t.Helper()
	byID := map[string]messages.Request{}
	for _, request := range decode[[]messages.Request](u, "requests", "--limit", "0") {
		require.NotContains(u.t, byID, request.ID)
		byID[request.ID] = request
	}
	return byID
}

func (u user) awaitRequest(id string, state messages.RequestState) (request messages.Request) {
	u.t.Helper()
	u.within(3*patience, fmt.Sprint(id, " to be ", state), func() bool {
		request = u.requests()[id]
		return request.State == state
	})
	return request
}

// failures returns an actor's failure events, oldest first.
func (u user) failures(actor string) (failures []messages.Event) {
	u.t.Helper()
	for _, event := range decode[[]messages.Event](u, "events", "--agents", actor, "--limit", "0") {
		if event.Failure != "" {
			failures = append(failures, event)
		}
	}
	return failures
}

func (u user) kill(pid int, sig syscall.Signal) {
	u.t.Helper()
	require.Positive(u.t, pid)
	require.NoError(u.t, syscall.Kill(pid, sig))
}

// killBoth freezes the keeper and the daemon first, so that neither reacts to the other's death.
func (u user) killBoth() {
	u.t.Helper()
	keeper, daemon := u.status(messages.Keeper).PID, u.status(messages.Daemon).PID
	for _, sig := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		u.kill(keeper, sig)
		u.kill(daemon, sig)
	}
	u.eventually("both to die", func() bool { return !alive(keeper) && !alive(daemon) })
}

// pids reads a file to which processes append their pids.
func (u user) pids(file string) (pids []int) {
	for field := range strings.FieldsSeq(u.read(file)) {
		pid, err := strconv.Atoi(field)
		require.NoError(u.t, err)
		pids = append(pids, pid)
	}
	return pids
}

// processes finds what still runs with the rig's environment, on systems that show it.
func (u user) processes() (found []int) {
	for _, pid := range hw.PIDs() {
		environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		if bytes.Contains(environ, []byte("RIG="+u.Root+"\x00")) && alive(pid) {
			found = append(found, pid)
		}
	}
	return found
}

func alive(pid int) bool {
	process, ok := hw.ReadProcess(pid)
	return ok && !process.Zombie
}

// background is a command that runs while the test goes on.
type background struct {
	cmd    *exec.Cmd
	mu     sync.Mutex
	output bytes.Buffer
	done   chan struct{}
}

func (u user) start(cmd *exec.Cmd) *background {
	b := &background{cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = b, b
	require.NoError(u.t, cmd.Start())
	go func() {
		_ = cmd.Wait() // tests read the status
		close(b.done)
	}()
	u.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-b.done
	})
	return b
}

func (b *background) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.output.Write(data)
}

func (b *background) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.output.String()
}

func (u user) awaitOutput(b *background, text string) {
	u.t.Helper()
	u.eventually(fmt.Sprintf("the output %q", text), func() bool { return strings.Contains(b.String(), text) })
}

func (u user) awaitExit(b *background, status int) {
	u.t.Helper()
	select {
	case <-b.done:
		require.Equal(u.t, status, b.cmd.ProcessState.ExitCode(), b.String())
	case <-time.After(patience):
		u.t.Fatalf("%v did not end; it printed: %s", b.cmd.Args, b)
	}
}

func needProgram(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		rig.Lacks(t, name)
	}
	return path
}

// outsideNamespace runs the calling test again with only a loopback network and its
// own mounts. It returns true in the outer run, which then has nothing more to do.
func outsideNamespace(t *testing.T) bool {
	t.Helper()
	if os.Getenv(builtVariable) != "" {
		return false
	}
	sandbox := []string{"--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"}
	if probe := rig.Run(exec.Command(needProgram(t, "bwrap"), append(sandbox, "true")...)); probe.Status != 0 {
		rig.Lacks(t, "a bubblewrap that may make namespaces: "+probe.Stderr)
	}
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.Command("bwrap", append(sandbox, "--size", strconv.Itoa(smallDiskBytes), "--tmpfs", smallDisk(), os.Args[0], "-test.v", "-test.run", only)...)
	cmd.Env = append(os.Environ(), builtVariable+"="+binary)
	output, err := cmd.CombinedOutput()
	t.Log("\n" + string(output))
	require.NoError(t, err)
	require.Contains(t, string(output), "--- PASS: "+t.Name())
	return true
}

const smallDiskBytes = 256 << 20

// smallDisk is a file system of its own inside outsideNamespace's run.
func smallDisk() string { return filepath.Join(filepath.Dir(binary), "disk") }
