package sandbox

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
	"bcode/store/paths"
)

func TestAVirtualenvBehindALinkedFolderIsShownWithItsPython(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	at := func(path string) string { return filepath.Join(root, path) }
	for _, folder := range []string{"tools/venv/bin", "tools/venv/lib", "python/bin", "python/lib"} {
		require.NoError(t, os.MkdirAll(at(folder), 0o700))
	}
	for _, file := range []string{"tools/venv/pyvenv.cfg", "tools/venv/bin/agent", "python/bin/python3"} {
		require.NoError(t, os.WriteFile(at(file), nil, 0o700))
	}
	require.NoError(t, os.Symlink("tools", at("linked")))
	require.NoError(t, os.Symlink("python3", at("tools/venv/bin/python")))
	require.NoError(t, os.Symlink(at("python/bin/python3"), at("tools/venv/bin/python3")))

	home := paths.Paths{State: at("home"), Data: at("home"), Config: at("home/config.yaml")}
	s := Sandbox{Host: Host{Env: messages.Env{"PATH=" + at("linked/venv/bin")}, Home: home}}
	var shown []string
	for _, m := range outermost(s.installations([]string{"agent"})) {
		shown = append(shown, m.To)
	}
	assert.Equal(t, []string{at("linked/venv"), at("python"), at("tools/venv")}, shown)
}
