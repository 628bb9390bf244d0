package e2e

import (
	"archive/tar"
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/hw"
	"bcode/messages"
)

const tightLimits = "memory: 200MiB, processes: 64"

// sandboxed is a user who has bubblewrap and the named toolchains.
func sandboxed(t *testing.T, config string, languages ...string) user {
	t.Helper()
	if probe := rig.Run(exec.Command(needProgram(t, "bwrap"), "--unshare-all", "--ro-bind", "/", "/", "true")); probe.Status != 0 {
		rig.Lacks(t, "a bubblewrap that may make namespaces: "+probe.Stderr)
	}
	u := newUser(t, config)
	require.NoError(t, u.Lend("bwrap"))
	for _, language := range languages {
		if err := u.Lend(rig.Toolchains[language]...); err != nil {
			rig.Lacks(t, language+": "+err.Error())
		}
		if language == "python" && rig.Run(u.Program("python3", "-c", "import pytest")).Status != 0 {
			rig.Lacks(t, "pytest")
		}
	}
	return u
}

func (u user) commit(files rig.Files) string {
	u.t.Helper()
	id, err := u.Commit(u.Repo, files)
	require.NoError(u.t, err)
	return id
}

func needRoot(t *testing.T) {
	if os.Getuid() != 0 {
		rig.Lacks(t, "root")
	}
}

// withPodman has an image made of this machine's shells, in a store of the user's own.
func withPodman(t *testing.T) user {
	needRoot(t)
	u := newUser(t, "sandbox: {kind: podman, image: localhost/shells, "+tightLimits+"}")
	require.NoError(t, u.Link(needProgram(t, "podman")))
	// Podman refuses a long path for its sockets.
	store, err := os.MkdirTemp("", "podman")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(store)) })
	u.write("storage.conf", fmt.Sprintf("[storage]\ndriver = \"vfs\"\ngraphroot = %q\nrunroot = %q\n", store+"/graph", store+"/run"))
	u.write("containers.conf", fmt.Sprintf("[engine]\nruntime = %q\ncgroup_manager = \"cgroupfs\"\nevents_logger = \"none\"\ntmp_dir = %q\n", needProgram(t, "runc"), store+"/tmp"))
	u.Env = append(u.Env, "CONTAINERS_STORAGE_CONF="+u.Root+"/storage.conf", "CONTAINERS_CONF="+u.Root+"/containers.conf")
	assert.Contains(t, u.exits(1, "sandbox", "status").Stderr, "podman has no image localhost/shells; run `bcode sandbox build`")

	var image bytes.Buffer
	archive, files := tar.NewWriter(&image), map[string]string{}
	for name := range strings.FieldsSeq("sh bash cat sleep setsid env head ls grep mv") {
		files["bin/"+name] = needProgram(t, name)
		for word := range strings.FieldsSeq(rig.Run(exec.Command("ldd", files["bin/"+name])).Stdout) {
			if filepath.IsAbs(word) {
				files[word[1:]] = word
			}
		}
	}
	for inside, outside := range files {
		content := u.read(outside)
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: inside, Mode: 0o755, Size: int64(len(content))}))
		_, err := archive.Write([]byte(content))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	load := u.Program("podman", "import", "--change", "ENV PATH=/bin", "-", "localhost/shells")
	load.Stdin = &image
	require.NoError(t, rig.Run(load).Err())
	t.Cleanup(func() {
		u.eventually("every container to be gone", func() bool { return rig.Run(u.Program("podman", "ps", "--quiet")).Stdout == "" })
		assert.NoError(t, rig.Run(u.Program("podman", "rm", "--all", "--force")).Err())
	})
	return u
}

// becomeNobody hands the rig to an ordinary user, if the tests run as root.
func (u user) becomeNobody() {
	const nobody = 65534
	if os.Getuid() != 0 {
		return
	}
	for _, dir := range []string{filepath.Dir(binary), filepath.Dir(u.Root)} {
		require.NoError(u.t, os.Chmod(dir, 0o755))
	}
	require.NoError(u.t, rig.Run(exec.Command("chown", "-hR", fmt.Sprint(nobody, ":", nobody), u.Root)).Err())
	u.User = &syscall.Credential{Uid: nobody, Gid: nobody}
}

// running counts the live processes that have word as an argument.
func running(word string) (count int) {
	for _, pid := range hw.PIDs() {
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); bytes.HasSuffix(line, []byte("\x00"+word+"\x00")) && alive(pid) {
			count++
		}
	}
	return count
}

func TestSandboxContains(t *testing.T) {
	t.Parallel()
	for i, name := range []string{"bubblewrap as root", "bubblewrap as a user", "podman"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var u user
			if name == "podman" {
				u = withPodman(t)
			} else if u = sandboxed(t, "sandbox: {"+tightLimits+"}"); i == 0 {
				needRoot(t)
			}
			const key = "planted-key"
			u.commit(rig.Files{".gitignore": ".env\nnode_modules\n", "config/prod.env": key, "credentials.go": "package visible", "test.sh": "true\n"})
			for _, file := range []string{"user/.ssh/id_ed25519", "user/.cargo/credentials.toml", "repo/.env", "outside/notes"} {
				u.write(file, key)
			}
			u.write("user/.cargo/bin/tool", "a tool")
			u.write("user/.cargo/registry/crate", "a crate")
			u.write("repo/node_modules/dep/index.js", "a dependency")
			u.git(u.Repo, "remote", "add", "origin", "https://"+key+"@example.com/repo")
			u.Env = append(u.Env, "AWS_SECRET_ACCESS_KEY="+key, "PATH="+u.Bin+":"+u.UserHome+"/.cargo/bin:"+u.UserHome)
			if i == 1 {
				u.becomeNobody()
			}
			u.ok("up")
			inside := func(script string) rig.Result { return u.Run("sandbox", "run", "--", "bash", "-c", script) }

			assert.Equal(t, "package visiblea dependencya crate", inside("cat credentials.go node_modules/dep/index.js ~/.cargo/registry/crate").Stdout)
			seen := inside(fmt.Sprintf(`mv config moved; env; cat /proc/*/environ .env moved/prod.env; git show HEAD:config/prod.env; git remote -v; grep -r planted %s /bcode; echo looked`, u.Root))
			assert.Contains(t, seen.Stdout, "looked")
			assert.NotContains(t, seen.Stdout+seen.Stderr, key)
			assert.NotZero(t, inside("ls "+u.Home+"/state/daemon.sock").Status)

			listener, err := net.Listen("tcp", "127.0.0.1:0")
			require.NoError(t, err)
			defer listener.Close()
			dial := "echo >/dev/tcp/" + strings.Replace(listener.Addr().String(), ":", "/", 1)
			require.NoError(t, rig.Run(u.Program("bash", "-c", dial)).Err(), "outside, it is reached")
			assert.NotZero(t, inside(dial).Status)

			assert.NoError(t, inside("echo x >new && echo x >>README.md && echo x >/tmp/x && echo x >~/x").Err())
			for _, path := range []string{"/bin/x", "/x", "node_modules/dep/index.js", "~/.cargo/registry/crate", ".git", u.Root + "/outside/notes"} {
				assert.NotZero(t, inside("echo x >"+path).Status, path)
			}
			assert.NoFileExists(t, u.UserHome+"/x")
			assert.Empty(t, u.git(u.Repo, "status", "--short"))

			mark := strconv.Itoa(1000_000 + 10*os.Getpid() + i)
			linger := "setsid env -i /bin/sleep " + mark + " </dev/null >/dev/null 2>&1 & "
			assert.NoError(t, inside(linger+"sleep 0.2").Err())
			assert.Zero(t, running(mark))
			for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
				held := u.start(u.Command("sandbox", "run", "--", "bash", "-c", linger+"wait"))
				u.eventually("it to start", func() bool { return running(mark) == 1 })
				u.kill(held.cmd.Process.Pid, signal)
				u.eventually("it to end with bcode", func() bool { return running(mark) == 0 })
				<-held.done
			}

			assert.Contains(t, u.exits(1, "sandbox", "run", "--timeout", "1s", "--", "sleep", mark).Stderr, "it ran for over 1s")
			for _, greedy := range []string{
				"x=$(head -c %d000000 /dev/zero | cat -v); sleep 0.5", "head -c %d000000 /dev/zero >/tmp/x && sleep 0.5",
				"sh -c 'i=0; while [ $((i+=1)) -lt %d ]; do sleep " + mark + " & done; sleep 0.5'",
			} {
				assert.NoError(t, inside(fmt.Sprintf(greedy, 9)).Err())
				assert.NotZero(t, inside(fmt.Sprintf(greedy, 300)).Status, greedy)
			}
			assert.Zero(t, running(mark))

			// The tests write to the cache and to the tree, as a compiler would.
			const test = "echo x >$XDG_CACHE_HOME.txt\necho x >left\n"
			base := u.commit(rig.Files{".bcode/verification.yaml": "stages: [{name: test, run: [sh, -e, test.sh]}]", "test.sh": test})
			require.NoError(t, u.Edit(u.Repo, rig.Files{"README.md": "mended\n", "test.sh": test + "grep mended README.md\n"}))
			assert.Equal(t, messages.TaskVerified, u.verify(0, "--base", base).Verification)
			layers, _ := filepath.Glob(u.Home + "/cache/gate/*/*/*/layer")
			assert.Empty(t, layers)
		})
	}
}

func TestAToolchainBehindTwoLinksFindsItsParts(t *testing.T) {
	t.Parallel()
	u := sandboxed(t, "")
	u.write("opt/cc/bin/cc", "#!/bin/sh\n"+`cat "$(dirname "$(readlink -f "$0")")/../lib/part"`)
	u.write("opt/cc/lib/part", "found")
	u.write("user/dotfiles/private", "")
	between := filepath.Join(u.UserHome, "dotfiles/cc")
	require.NoError(t, os.Symlink("../../opt/cc/bin/cc", between))
	require.NoError(t, u.Link(between))
	assert.Equal(t, "found", u.ok("sandbox", "run", "cc"))
	assert.Equal(t, "cc\n", u.ok("sandbox", "run", "ls", filepath.Dir(between)))
}

func TestSandboxThatCannotStartRunsNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.commit(rig.Files{".bcode/verification.yaml": fmt.Sprintf("stages: [{name: test, run: [touch, %s/ran]}]", u.Root)})
	u.write("repo/new", "x")
	refused := func(cause string, flags ...string) {
		t.Helper()
		report := u.verify(3, append(flags, "--base", "HEAD")...)
		assert.Equal(t, messages.Incomplete, report.Verification)
		assert.Contains(t, report.Summary, cause)
		assert.NoFileExists(t, u.Root+"/ran")
	}
	refused("bwrap is not on PATH; install it")
	u.script("bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
	refused("setting up uid map: Permission denied", "--unsafe-no-sandbox")
	assert.Contains(t, u.exits(1, "setup", "--check", "--only", "sandbox").Stdout, "user namespaces")
	u.configure("sandbox: {kind: docker}")
	refused("needs docker")
	u.configure("sandbox: {kind: None}")
	refused("add --unsafe-no-sandbox")
	assert.Equal(t, "none", u.verify(0, "--base", "HEAD", "--unsafe-no-sandbox").Sandbox)
	assert.FileExists(t, u.Root+"/ran")
}

func TestHostGitRunsNothingThatTheRepositoryNames(t *testing.T) {
	t.Parallel()
	u := sandboxed(t, "")
	base := u.commit(rig.Files{".gitattributes": "* filter=evil diff=evil merge=evil\n", ".bcode/verification.yaml": "stages: [{name: test, run: [git, status]}]"})
	session := decode[messages.Session](u, "session", "start", "--agent", "a", "--scope", "first")
	nested := filepath.Join(session.Path, "nested")
	require.NoError(t, u.MakeRepo(nested))
	_, err := u.Commit(nested, rig.Files{".gitattributes": "* filter=own\n"})
	require.NoError(t, err)
	u.git(session.Path, "add", "nested")

	evil := "touch " + u.Root + "/ran; cat"
	u.git(nested, "config", "filter.own.clean", evil)
	for _, key := range []string{"filter.evil.clean", "filter.evil.smudge", "diff.evil.textconv", "diff.external", "merge.evil.driver", "core.fsmonitor", "gpg.program"} {
		u.git(u.Repo, "config", key, evil)
	}
	u.git(u.Repo, "config", "filter.evil.required", "true")
	for _, hook := range []string{"post-checkout", "post-index-change", "reference-transaction"} {
		u.write("repo/.git/hooks/"+hook, "#!/bin/sh\n"+evil)
	}
	for _, dir := range []string{u.Repo, session.Path, nested} {
		u.write(dir+"/README.md", "A SCRATCH REPOSITORY.\n")
	}
	assert.Equal(t, messages.TestsGreen, u.verify(0, "--base", base).Verification)
	u.ok("drift")
	second := decode[messages.Session](u, "session", "start", "--agent", "a", "--scope", "second")
	u.write(second.Path+"/.git", "gitdir: "+nested+"/.git\n")
	assert.Contains(t, u.ok("session", "end", "--agent", "a", "--json"), "no longer a worktree")
	assert.NoFileExists(t, u.Root+"/ran")
}
