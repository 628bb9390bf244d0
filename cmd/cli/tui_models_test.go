package cli

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/gguf"
	"bcode/bench/model"
	"bcode/bench/rig"
)

func TestInterfaceWizardForTheCloud(t *testing.T) {
	const key = "dummy-key-0123456789"
	scripted := &model.Server{}
	scripted.Play(model.Script{Text: "OK"})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+key:
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasSuffix(r.URL.Path, "/models"):
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"object":"list","data":[{"id":"small"},{"id":"large"}]}`)
		default:
			scripted.ServeHTTP(w, r)
		}
	}))
	defer server.Close()
	v := newViewer(t, "sandbox: {kind: none}\n")
	v.open()
	v.sees("First run")
	v.enters("/setup", "where does the model run", `RAM +\d`)
	v.looks("wizard-where")
	v.does("Down Enter", "which provider", "anthropic", "gemini")
	v.does("compat Enter", "Address")
	v.does("Enter", "Address is needed")
	v.enters(server.URL+"/v1", "Key for openai-compatible")
	v.Paste(key + "\n")
	v.sees(strings.Repeat("•", len(key)))
	v.looks("wizard-key")
	assert.NotContains(t, v.String(), key[:9])
	v.does("Enter", "which model", `small +not stated`)
	v.does("large Enter", "Context window")
	v.enters("64,000", "Set-up is complete")
	assert.Len(t, scripted.Calls(), 1)
	assert.Regexp(t, `(?s)Model +large.*Context +64,000`, v.ok("provider", "show"))
	v.does("Ctrl-U /clear Enter", "Describe a change, and")
	v.loses("First run")

	v.does("Esc J", "bcode provider key set openai-compatible ", "bcode provider test")
	log, err := os.ReadFile(filepath.Join(v.home().State, "tui.log"))
	require.NoError(t, err)
	assert.NotContains(t, v.String()+string(log), key[:9])

	v.does("8", "openai-compatible large · key: ", "config.yaml")
	v.does("K", "Remove the key")
	v.does("y", "key: none")
	v.does("K", "has no key")
	v.does("m", "where does the model run")
	v.does("Esc b", "Build the sandbox image")
	v.does("y", "There is no sandbox")
	require.NoError(t, os.Remove(v.home().Config))
	v.does("Esc i", "bcode setup --only config: done")
	assert.FileExists(t, v.home().Config)
	v.does("g Enter", `Result +warn`)
	v.does("Esc G Enter", `Result +ok`)
	v.does("Esc G", `✔ ok +daemon`)
}

// withHub adds the model parrot, which a server of the test's own has for download.
func (v *viewer) withHub() {
	source := filepath.Join(v.Root, "source")
	require.NoError(v.t, gguf.Parrot(source, []string{"hello"}, 64))
	content := v.read("source")
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/api/") {
			fmt.Fprintf(w, `{"sha":"c0ffee","tags":["license:mit"],"siblings":[{"rfilename":"p.gguf","lfs":{"size":%d,"sha256":"%x"}}]}`, len(content), sha256.Sum256([]byte(content)))
		} else {
			http.ServeFile(w, r, source)
		}
	}))
	v.t.Cleanup(hub.Close)
	v.Env = append(v.Env, "HF_ENDPOINT="+hub.URL)
	setEnvironment(v.Command().Env)
	v.ok("model", "add", "parrot", "hf:o/r/p.gguf")
}

func TestInterfaceModels(t *testing.T) {
	v := newViewer(t, "")
	v.withHub()
	v.open()
	v.does("Esc 5", `parrot +[\w ]+ +■[■·]{9} +\d+%`)
	v.does("G d", "parrot is to be downloaded", "Licence +mit")
	v.does("n", "that was left undone")
	v.does("d", "is to be downloaded")
	v.does("y", `parrot .* here`)
	v.does("u", `parrot .* in use`)
	v.does("m", "bcode model show parrot", "Arguments +-")
	v.does("Esc x", "Delete parrot")
	v.does("y", "bcode model remove parrot --yes: done")
	v.loses(`┃ parrot`)
}

func TestInterfaceServesALocalModel(t *testing.T) {
	server, err := filepath.Abs("../../.tools/bin/llama-server")
	if _, missing := exec.LookPath(server); err != nil || missing != nil {
		rig.Lacks(t, "llama-server, which `make agents-ci` installs")
	}
	v := newViewer(t, "inference: {context: 2048}\nsandbox: {kind: none}\n")
	require.NoError(t, v.Link(server))
	v.withHub()
	v.open()
	v.does("Esc 5 p", "where does the model run")
	v.does("Enter", "which local model", "experimental|validated")
	v.looks("wizard-models")
	v.does("parrot Enter", "install these", "parrot, to be downloaded", "Licence +mit", "Size +\\d")
	v.looks("wizard-install")
	v.does("y", "Set-up is complete", `parrot .* in use`)
	v.does("G s", `● serving +parrot · context 2,048 · .*managed`)
	v.loses("Nothing yet")
	v.looks("runtime-busy")
	v.does("l", "✔ bcode runtime logs")
	v.does("Esc S", "Stop the server")
	v.does("y", "○ stopped")
}
