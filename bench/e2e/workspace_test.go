package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/messages"
)

func TestWorkspaces(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	other := filepath.Join(u.Root, "the other")
	require.NoError(t, u.MakeRepo(other))
	require.NoError(t, u.Edit(other, rig.Files{"b.py": "def same_b(): pass\n"}))
	u.edit(rig.Files{"a.py": "def same_a(): pass\n"})
	refused := func(cause string, args ...string) { assert.Contains(t, u.exits(1, args...).Stderr, cause) }

	assert.Equal(t, "[]\n", u.ok("workspace", "list", "--json"))
	assert.Contains(t, u.in(u.UserHome, "index").Stderr, "cannot choose a workspace")
	own := messages.Repository{Name: "repo", Path: u.Repo, Enabled: true}
	assert.Equal(t, messages.Workspace{Name: "repo", Repos: []messages.Repository{own}}, decode[messages.Workspace](u, "workspace", "show"))
	u.eventually("the background index", func() bool {
		stored, _ := os.ReadDir(filepath.Join(u.Home, "cache/index"))
		return len(stored) == 1
	})

	u.ok("workspace", "create", "both")
	refused("it exists", "workspace", "create", "Both")
	refused("cannot name a workspace", "workspace", "create", "../up")
	refused("no enabled repository", "index", "-w", "both")
	refused("not a git repository", "workspace", "add", u.UserHome)
	u.ok("workspace", "add", ".")
	refused("another repository named repo", "workspace", "add", other, "--name", "repo")
	u.ok("workspace", "add", other)
	u.ok("down")
	assert.Equal(t, []string{"same_a", "same_b"}, u.found("search", "same"))
	assert.Equal(t, []string{"same_b"}, u.found("search", "same", "-r", "the-other"))
	assert.Equal(t, []string{"same_a"}, u.found("search", "same", "-w", "repo"))
	refused("it has: repo, the-other", "index", "third")

	u.ok("workspace", "disable", "the-other")
	assert.Equal(t, []string{"same_a"}, u.found("search", "same"))
	refused("is disabled", "index", "the-other")
	u.ok("workspace", "enable", "the-other")
	u.ok("workspace", "use", "repo")
	assert.Contains(t, u.in(other, "intel", "search", "same").Stdout, "same_b", "the current workspace does not hold this repository")

	require.NoError(t, os.RemoveAll(other))
	refused("is no longer at", "index", "-w", "both")
	assert.Equal(t, []messages.Repository{own}, decode[messages.Workspace](u, "workspace", "remove", "the-other", "-w", "both").Repos)
}
