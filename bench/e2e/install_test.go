package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/messages"
)

// copyProgram puts a new file at path, as an installer does. Written by this process, it might be held open by a fork, and not run.
func (u user) copyProgram(path string) {
	require.NoError(u.t, rig.Run(exec.Command("cp", binary, path+".new")).Err())
	require.NoError(u.t, os.Rename(path+".new", path))
}

func TestInstallFromThePackages(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	needProgram(t, "dpkg-deb")
	// Compressing the program takes many seconds, so the packages get a script that runs it.
	source := filepath.Join(u.Root, "source")
	u.write("source/bin/bcode", "#!/bin/sh\nexec "+binary+` "$@"`)
	pack := exec.Command("sh", "-c", `cp -R Makefile install.sh *.md docs examples messages "$0" && make -C "$0" -o build dist && tar -C "$0" -xf "$0"/dist/*.tar.gz`, source)
	pack.Dir, pack.Env = "../..", append(os.Environ(), u.Env...)
	require.NoError(t, rig.Run(pack).Err())
	unpacked := filepath.Join(source, "bcode-"+messages.Version+"-"+runtime.GOOS+"-"+runtime.GOARCH)
	u.copyProgram(unpacked + "/bin/bcode")

	debs, _ := filepath.Glob(source + "/dist/*.deb")
	require.Len(t, debs, 1)
	listing := rig.Run(exec.Command("dpkg-deb", "--contents", debs[0])).Stdout
	for _, path := range []string{"bin/bcode\n", "bin/boundedcode -> bcode", "man1/bcode.1.gz", "zsh/vendor-completions/_bcode", "doc/bcode/docs/security.md"} {
		assert.Contains(t, listing, path)
	}

	require.NoError(t, u.Lend("cp", "cmp", "chmod", "ln"))
	install := func(args ...string) string {
		result := rig.Run(u.Program(unpacked+"/install.sh", args...))
		require.NoError(t, result.Err())
		return result.Stdout
	}
	local := filepath.Join(u.UserHome, ".local")
	assert.Contains(t, install(), "not on your PATH")
	require.NoError(t, rig.Run(u.Program(local+"/bin/boundedcode", "init", "--install-wrappers", "--seed")).Err())
	install()
	assert.Empty(t, u.exits(0, "ps").Stderr, "the same build is no upgrade")
	assert.Contains(t, u.read(local+"/share/man/man1/bcode.1"), `bcode task create`)

	u.write(local+"/bin/bcode-mine", "mine")
	install("--uninstall")
	left := rig.Run(exec.Command("find", local, "!", "-type", "d"))
	assert.Equal(t, local+"/bin/bcode-mine\n", left.Stdout)
}

func TestUpMovesToANewBinaryAndLosesNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t, "agents:\n  echo: {command: [cat]}\n  slow: {command: [slow]}\n")
	u.script("slow", `echo $$ >>"$RIG/pids"; until test -e "$RIG/go"; do sleep 0.05; done; echo "$FIRST_SHELL"`)
	u.Bcode = filepath.Join(u.Root, "installed")
	u.copyProgram(u.Bcode)
	first := u.Command("up", "--foreground")
	first.Env = append(first.Env, "FIRST_SHELL=kept")
	up := u.start(first)
	u.awaitOutput(up, "bridges/slow")
	waiter := u.start(u.Command("request", "--to-agent", "slow", "--summary", "x", "--wait"))
	u.eventually("the run", func() bool { return len(u.pids("pids")) == 1 })
	old := u.status(messages.Keeper).PID

	u.copyProgram(u.Bcode)
	assert.Contains(t, u.exits(0, "ps").Stderr, "(since replaced)")
	assert.Contains(t, u.ok("doctor"), "run `bcode up`, which moves")
	assert.Contains(t, u.exits(0, "up", "--agents", "echo").Stderr, "Moving")
	moved := u.status(messages.Keeper).PID
	assert.NotEqual(t, old, moved)
	assert.Empty(t, u.exits(0, "up", "--agents", "echo").Stderr)
	assert.Equal(t, moved, u.status(messages.Keeper).PID)

	u.write("go", "")
	u.awaitExit(waiter, 0)
	assert.Contains(t, waiter.String(), "kept\n")
	assert.Zero(t, u.status(messages.Daemon).Restarts+u.status("bridges/slow").Restarts)

	u.kill(up.cmd.Process.Pid, syscall.SIGKILL)
	u.eventually("the tree to end with the command in the foreground", func() bool { return len(u.processes()) == 0 })
}

func TestAutostart(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	u := newUser(t, echoAndWeb)
	u.Env = append(u.Env, `XDG_DATA_HOME=/a "b" 100%`, "OPENAI_API_KEY=planted")
	const unit = "user/.config/systemd/user/bcode.service"
	u.write(unit, "mine")
	assert.Contains(t, u.exits(1, "autostart", "enable").Stderr, "did not write")
	require.NoError(t, os.Remove(filepath.Join(u.Root, unit)))
	u.ok("autostart", "enable")
	text := u.read("user/.config/systemd/user/default.target.wants/bcode.service")
	assert.Contains(t, text, `Environment="XDG_DATA_HOME=/a \"b\" 100%%"`)
	assert.NotContains(t, text, "planted")

	start := regexp.MustCompile(`ExecStart="(.*)" (.*)`).FindStringSubmatch(text)
	login := func() *background { return u.start(u.Program(start[1], strings.Fields(start[2])...)) }
	u.ok("up")
	u.awaitExit(login(), 0)
	u.killBoth()
	for range 2 {
		service := login()
		u.eventually("the tree to come back", func() bool { tree, _ := u.Ps(); return tree["services/web"].State == messages.Running })
		u.kill(service.cmd.Process.Pid, syscall.SIGTERM)
		u.awaitExit(service, 0)
		u.exits(1, "ps")
	}
	u.ok("down")
	u.awaitExit(login(), 0)
	u.exits(1, "ps")

	assert.Contains(t, u.ok("autostart", "disable"), "off")
	assert.Empty(t, u.read(unit))
	u.Env = append(u.Env, "XDG_DATA_HOME=/a\nExecStartPre=/bin/false")
	assert.Contains(t, u.exits(1, "autostart", "enable").Stderr, "XDG_DATA_HOME has a control character")
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	u := newUser(t, echoAndWeb)
	// offers has bash complete a line that is already split as bash would split it.
	offers := func(line string) string {
		const script = `source <("$0" completion bash); COMP_WORDS=(bcode "$@"); COMP_CWORD=$#; _bcode "$0"; echo "${COMPREPLY[*]}"`
		result := rig.Run(u.Program("bash", append([]string{"-c", script, u.Bcode}, strings.Split(line, " ")...)...))
		require.NoError(t, result.Err())
		return strings.TrimSpace(result.Stdout)
	}
	assert.Empty(t, offers("task diff "))
	u.exits(1, "ps")

	task := u.task(0, "create", "Mend it").ID
	model := decode[[]messages.Fit](u, "model", "list")[0].Name
	for line, want := range map[string]string{
		"autos":                         "autostart",
		"bridge-preset sa":              "save",
		"request --wa":                  "--wait",
		"request --to-agent e":          "echo",
		"request --to = e":              "echo",
		"up --agents codex e":           "echo",
		"task create --agent codex,b":   "codex,builtin",
		"service stop ":                 "web",
		"task apply ":                   task,
		"task apply " + task + " ":      "",
		"verify --full ":                task,
		"model use " + model:            model,
		"completion z":                  "zsh",
		"request --details-file READM":  "",
		"--home /nowhere service stop ": "",
	} {
		assert.Contains(t, strings.Split(offers(line), " "), want, line)
	}
}
