package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
)

func TestImportsPointDown(t *testing.T) {
	t.Parallel()
	layers := []string{"bench", "cmd", "ui", "actors", "supervisors", "hw", "store", "messages"}
	listed := rig.Run(exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "bcode/..."))
	require.NoError(t, listed.Err())
	for line := range strings.Lines(listed.Stdout) {
		packages := strings.Fields(line)
		from := strings.Split(packages[0], "/")
		require.Contains(t, layers, from[1])
		for _, imported := range packages[1:] {
			to := strings.Split(imported, "/")
			if to[0] != "bcode" {
				continue
			}
			harness := from[1] == "cmd" && slices.Contains([]string{"bcode/bench/suite", "bcode/bench/infra", "bcode/bench/soak"}, imported)
			upward := slices.Index(layers, to[1]) < slices.Index(layers, from[1]) && !harness
			otherActor := from[1] == "actors" && to[1] == "actors" && to[2] != "kit" && to[2] != from[2]
			pastClient := from[1] == "ui" && to[1] != "ui" && to[1] != "messages"
			assert.False(t, upward || otherActor || pastClient, "%s imports %s", packages[0], imported)
		}
	}
}
