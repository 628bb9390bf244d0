package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/bench/soak"
	"bcode/messages"
	"bcode/messages/client"
)

func soaker(t *testing.T) user {
	u := sandboxed(t, "")
	require.NoError(t, u.Lend("yes"))
	u.Env = append(u.Env, "TMPDIR="+u.Root)
	return u
}

// It runs alone, since its agent that hangs has a short timeout.
func TestSoakForAMinute(t *testing.T) {
	u := soaker(t)
	require.NoError(t, u.Link(tool(t, "llama-server")))
	report := decode[soak.Report](u, "soak", "--duration", "60s", "--seed", "1")
	assert.Empty(t, report.Breach)
	assert.True(t, report.RealModel)
	assert.Greater(t, report.Faults, 30)
	assert.Greater(t, report.Requests, 500)
	assert.Positive(t, report.Tasks)
	left, _ := filepath.Glob(filepath.Join(u.Root, "bcode-soak*"))
	assert.Empty(t, left)
}

// plants each put a fault after a line of the product, which acts in a binary of that name.
var plants = []struct{ name, file, after, code, breach string }{
	{"lost-write", "actors/board/post.go", "new(c.put(messages.Request{}, request))\n", "if m.Number%50 == 0 { return receipt, nil }", "cannot find a request"},
	{"doubled-reply", "actors/board/requests.go", "b.claimOnFiles(c, after)\n",
		"if after.Number%50 == 0 { c.send(messages.Message{From: after.To, To: after.From, Role: messages.RoleHandoff, RequestID: after.ID, Summary: report.Reply}) }", "it has 2 replies"},
	{"leaked-child", "supervisors/proc/proc.go", "func (p *Process) mayHaveSurvivors() bool {\n", "return false", "has outlived its actor"},
}

func TestTheSoakFindsPlantedFaults(t *testing.T) {
	u := soaker(t)
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for _, plant := range plants {
		original, err := filepath.Abs("../../" + plant.file)
		require.NoError(t, err)
		source := u.read(original)
		require.Equal(t, 1, strings.Count(source, plant.after), plant.file)
		source = strings.Replace(source, plant.after, plant.after+`if self, _ := planted.Executable(); self == "`+filepath.Join(u.Root, plant.name)+`" {`+plant.code+"}\n", 1)
		u.write(plant.name+".go", strings.Replace(source, "import (", `import (planted "os"`, 1))
		overlay.Replace[original] = filepath.Join(u.Root, plant.name+".go")
	}
	encoded, err := json.Marshal(overlay)
	require.NoError(t, err)
	u.write("overlay.json", string(encoded))
	planted := filepath.Join(u.Root, "planted")
	require.NoError(t, build(planted, "-overlay", filepath.Join(u.Root, "overlay.json")))

	for _, plant := range plants {
		require.NoError(t, os.Link(planted, filepath.Join(u.Root, plant.name)))
		result := rig.Run(u.Program(filepath.Join(u.Root, plant.name), "soak", "--duration", "8s", "--seed", "7", "--spare-daemon"))
		assert.Equal(t, 1, result.Status, plant.name)
		assert.Contains(t, result.Stderr, plant.breach)
		assert.Contains(t, result.Stderr, "bcode soak --seed 7")
	}
}

func TestAnOrdinaryDaemonHasNoFaultHooks(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.ok("requests")
	_, err := client.Do(t.Context(), u.Client(), messages.InjectPanic, messages.Panic{Actor: messages.Board})
	require.ErrorContains(t, err, "has no call")
	assert.Contains(t, u.exits(1, soak.ChildArg).Stderr, "by hand")
}
