package workspace

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"bcode/messages"
)

func TestAnyFolderGetsOneWorkspaceWithASoundName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set, chosen := Set{&messages.Workspaces{}}, map[string]string{}
		folder := rapid.OneOf(rapid.StringMatching(`/[ab]/[aA .-]{1,2}`), rapid.Map(rapid.String(), func(name string) string { return "/" + name }))
		for _, path := range rapid.SliceOf(folder).Draw(t, "paths") {
			w, err := set.Choose("", path)
			require.NoError(t, err)
			require.NoError(t, checkName("workspace", w.Name))
			require.NoError(t, checkName("repository", w.Repos[0].Name))
			require.Equal(t, path, w.Repos[0].Path)
			chosen[strings.ToLower(w.Name)] = path
		}
		require.Len(t, set.All, len(chosen))
	})
}
