package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/gguf"
	"bcode/bench/rig"
)

func (u user) feed(input string, args ...string) rig.Result {
	cmd := u.Command(args...)
	cmd.Stdin = strings.NewReader(input)
	return rig.Run(cmd)
}

func TestModelDownloads(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	require.NoError(t, gguf.Parrot(filepath.Join(u.Root, "source"), []string{"hi"}, 4096))
	content := u.read("source")
	half := len(content) / 2
	var stall atomic.Bool
	var ranges sync.Map
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer hf_test":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/api/models/o/r/revision/main":
			file := func(name string, size int, of string) string {
				return fmt.Sprintf(`{"rfilename":%q,"lfs":{"size":%d,"sha256":"%x"}}`, name, size, sha256.Sum256([]byte(of)))
			}
			fmt.Fprintf(w, `{"sha":"c0ffee","tags":["license:mit"],"siblings":[%s,%s,%s]}`,
				file("a b.gguf", len(content), content), file("wrong.gguf", len(content), "other"), file("huge.gguf", 1<<55, ""))
		case !strings.HasPrefix(r.URL.Path, "/o/r/resolve/c0ffee/"):
			http.NotFound(w, r)
		case stall.Swap(false):
			fmt.Fprint(w, content[:half])
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		default:
			ranges.Store(r.Header.Get("Range"), true)
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
		}
	}))
	t.Cleanup(hub.Close)
	u.Env = append(u.Env, "HF_ENDPOINT="+hub.URL)

	assert.Contains(t, u.exits(1, "model", "add", "good", "hf:o/r/a b.gguf").Stderr, "bcode model token set")
	require.NoError(t, u.feed("\ufeffhf_test\r\n", "model", "token", "set").Err())
	u.ok("model", "add", "Good", "https://huggingface.co/o/r/blob/main/a%20b.gguf")
	assert.Regexp(t, `(?s)Size +\d.* MiB.*Licence +mit.*Go ahead`, u.exits(3, "model", "fetch", "good").Stderr)

	stall.Store(true)
	first := u.start(u.Command("model", "fetch", "good", "--yes"))
	u.eventually("half of it", func() bool { return len(u.read("bcode/models/good.gguf.part")) == half })
	assert.Contains(t, u.exits(1, "model", "fetch", "good", "--yes").Stderr, "another command is downloading it")
	u.kill(first.cmd.Process.Pid, syscall.SIGKILL)
	u.awaitExit(first, -1)
	assert.NoFileExists(t, filepath.Join(u.Home, "models", "good.gguf"))
	require.NoError(t, u.feed("y\n", "model", "use", "good").Err())
	assert.Equal(t, sha256.Sum256([]byte(content)), sha256.Sum256([]byte(u.read("bcode/models/good.gguf"))))
	_, resumed := ranges.Load(fmt.Sprintf("bytes=%d-", half))
	assert.True(t, resumed)

	u.ok("model", "add", "wrong", "hf:o/r/wrong.gguf")
	assert.Contains(t, u.exits(1, "model", "use", "wrong", "--yes").Stderr, "nothing was installed")
	assert.Contains(t, u.ok("model", "show"), "good")
	u.ok("model", "remove", "good", "--yes")
	left, err := os.ReadDir(filepath.Join(u.Home, "models"))
	require.NoError(t, err)
	assert.Empty(t, left)

	u.ok("model", "add", "huge", "hf:o/r/huge.gguf")
	assert.Contains(t, u.exits(1, "model", "fetch", "huge", "--yes").Stderr, "the disk of")
	assert.NotContains(t, u.ok("model", "list"), "laguna")
	assert.Contains(t, u.exits(1, "model", "fetch", "laguna-xs-2.1", "--yes").Stderr, "under review")
}

func TestSetup(t *testing.T) {
	t.Parallel()
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "not the release") }))
	defer mirror.Close()
	u := newUser(t, "")
	u.Env = append(u.Env, "BCODE_LLAMA_MIRROR="+mirror.URL, "HF_ENDPOINT="+mirror.URL)
	assert.Contains(t, u.exits(1, "setup", "--check").Stderr, "still open: config, inference, model")
	assert.NoDirExists(t, u.Home)
	u.exits(3, "setup", "--only", "inference")
	assert.Contains(t, u.exits(1, "setup", "--only", "inference", "--yes").Stdout, "nothing was installed")
	assert.NoDirExists(t, filepath.Join(u.Home, "llama.cpp"))
	assert.Contains(t, u.exits(1, "setup", "--only", "inference", "--force", "--yes").Stdout, "without cmake")

	u.useParrot(greeting, 8)
	u.ok("setup")
	assert.Contains(t, u.ok("setup", "--check"), filepath.Join(u.Bin, "llama-server"))
	u.ok("up")
}

func TestProbesThatMisbehave(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	for script, want := range map[string]string{
		"echo 'Card A, 24564, 24000'; echo 'Card B, 8192, 8000'": `(?s)Card A, 23 GiB free of 24 GiB.*Card B`,
		"echo 'GB10, [N/A], [N/A]'":                              `GB10.*shared with the RAM`,
		"echo 'Card, 10, 99999'":                                 `(?s)none found.*nvidia-smi was skipped: cannot read`,
		"echo no driver; exit 9":                                 `nvidia-smi was skipped: .*no driver`,
		"sleep 1000":                                             `nvidia-smi was skipped: no answer`,
	} {
		u.script("nvidia-smi", script)
		assert.Regexp(t, want, u.ok("hw"))
	}
	u.script("nvidia-smi", "echo 'Card A, 24564, 24000'")
	assert.NotContains(t, u.ok("model", "fit", "qwen3.5-4b"), "--n-gpu-layers 0")
	require.NoError(t, u.Link(tool(t, "llama-server")))
	onCPUOnly := u.exits(0, "model", "fit", "qwen3.5-4b")
	assert.Contains(t, onCPUOnly.Stdout, "--n-gpu-layers 0")
	assert.Contains(t, onCPUOnly.Stderr, "cannot use the GPU")
}
