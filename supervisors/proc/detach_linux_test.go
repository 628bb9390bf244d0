package proc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A keeper with a child's mark would be ended with that child.
func TestADetachedProcessNeverGetsAChildsMark(t *testing.T) {
	const tries = 30
	runner, err := NewRunner(NewOwner())
	require.NoError(t, err)
	seen := filepath.Join(t.TempDir(), "limits")
	tell := Spec{Path: "/bin/sh", Argv: []string{"sh", "-c", `grep "file locks" /proc/self/limits >>"$0"`, seen}, Env: os.Environ()}
	var busy sync.WaitGroup
	busy.Go(func() {
		for range 3 * tries {
			assert.NoError(t, runner.Run(t.Context(), Spec{Path: "/bin/sh", Argv: []string{"sh", "-c", ":"}}))
		}
	})
	for range tries {
		require.NoError(t, Detach(tell, false))
	}
	busy.Wait()
	require.NoError(t, Detach(tell, false))

	var lines []string
	require.Eventually(t, func() bool {
		text, _ := os.ReadFile(seen)
		lines = slices.Collect(strings.Lines(string(text)))
		return len(lines) == tries+1
	}, 10*time.Second, 10*time.Millisecond)
	for _, line := range lines {
		assert.Equal(t, lines[tries], line)
	}
}
