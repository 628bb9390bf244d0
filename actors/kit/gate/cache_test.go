package gate

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/store/paths"
)

func TestOnlyIdleCachesArePruned(t *testing.T) {
	home := paths.Under(t.TempDir())
	kept := map[string]bool{"gate/a/0/cache": true, "gate/b/0/cache": false, "gate/b/1/cache": true, "tmp/old/x": false, "tmp/new/x": true,
		"index/old": false, "index/new": true, "servers/old/x": false}
	for name := range kept {
		require.NoError(t, os.MkdirAll(filepath.Join(home.Cache(), name), 0o700))
	}
	inUse := flock.New(filepath.Join(home.Cache(), "gate/b/1/lock"))
	require.NoError(t, inUse.Lock())
	defer inUse.Close()
	for _, name := range []string{"gate/b/0", "gate/b/1", "tmp/old", "index/old", "servers/old"} {
		require.NoError(t, os.Chtimes(filepath.Join(home.Cache(), name), time.Time{}, time.Now().AddDate(0, 0, -15)))
	}
	require.NoError(t, Prune(home))
	for name, want := range kept {
		_, err := os.Stat(filepath.Join(home.Cache(), name))
		assert.Equal(t, want, err == nil, name)
	}
}
