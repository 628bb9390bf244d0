package llama

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/store/paths"
	"bcode/supervisors/proc"
)

// The pinned checksums and commit cannot be matched by a stand-in, so this goes below the command.
func TestInstallAndBuild(t *testing.T) {
	r, err := rig.New("", t.TempDir())
	require.NoError(t, err)
	runner, err := proc.NewRunner(proc.NewOwner())
	require.NoError(t, err)
	host := Host{Runner: runner, Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.UserHome}, Home: paths.Under(r.Home), Known: &Answers{}}
	sh := func(script string) string {
		out, err := runner.Output(t.Context(), proc.Spec{Path: "/bin/sh", Argv: []string{"sh", "-ec", script}, Dir: r.Repo, Env: host.Env})
		require.NoError(t, err)
		return out
	}
	server := httptest.NewServer(http.FileServer(http.Dir(r.Root)))
	defer server.Close()
	install := func(script string) error {
		require.NoError(t, r.Write("repo/top/llama-server", "#!/bin/sh\n"+script))
		sh("echo a library >top/lib.so.1; ln -sf lib.so.1 top/lib.so; tar czf ../release.tar.gz top")
		packed, err := os.ReadFile(filepath.Join(r.Root, "release.tar.gz"))
		require.NoError(t, err)
		release := Release{Assets: server.URL, Archives: []Archive{{"release.tar.gz", fmt.Sprintf("%x", sha256.Sum256(packed))}}}
		return host.Install(t.Context(), release, io.Discard, func(_, _ uint64) {})
	}
	says := func(want string) {
		help, err := host.Help(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want+"\n", help)
	}
	require.NoError(t, install(`cat "$(dirname "$0")/lib.so"`))
	says("a library")
	require.ErrorContains(t, install("echo needs a newer libc; exit 1"), "needs a newer libc")
	says("a library")

	if _, err := exec.LookPath("cmake"); err != nil {
		rig.Lacks(t, "cmake")
	}
	require.NoError(t, r.Write("repo/main.c", "#include <stdio.h>\nint main(void) { puts(\"built\"); }\n"))
	require.NoError(t, r.Write("repo/CMakeLists.txt", "cmake_minimum_required(VERSION 3.14)\nproject(x C)\nset(CMAKE_RUNTIME_OUTPUT_DIRECTORY bin)\nadd_executable(llama-server main.c)\n"))
	commit := sh("git add .; git -c user.name=test -c user.email=test@example.com commit -qm source; git rev-parse HEAD")
	require.NoError(t, host.Build(t.Context(), Release{Source: r.Repo, Commit: strings.TrimSpace(commit)}, io.Discard))
	says("built")
}

func TestAServerIsAskedAgainOnlyOnceItHasChanged(t *testing.T) {
	runner, err := proc.NewRunner(proc.NewOwner())
	require.NoError(t, err)
	host := Host{Runner: runner, Known: &Answers{}}
	host.Settings.Server = filepath.Join(t.TempDir(), "server")
	help := func(script string) string {
		if script != "" {
			require.NoError(t, os.WriteFile(host.Settings.Server, []byte("#!/bin/sh\n"+script), 0o700))
		}
		said, err := host.Help(t.Context())
		require.NoError(t, err)
		return said
	}
	first := help("echo $$")
	assert.Equal(t, first, help(""))
	host.Known.Forget()
	assert.NotEqual(t, first, help(""))
	assert.Equal(t, "newer\n", help("echo newer"))
}
