package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUbuntusRestrictionIsNamed(t *testing.T) {
	sysctls := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(sysctls, "kernel"), 0o700))
	assert.NotContains(t, whyNoNamespaces(sysctls), "AppArmor")
	require.NoError(t, os.WriteFile(filepath.Join(sysctls, "kernel/apparmor_restrict_unprivileged_userns"), []byte("1\n"), 0o600))
	assert.Contains(t, whyNoNamespaces(sysctls), "AppArmor")
}

func TestStatusObjectsOfALaterBubblewrapAreIgnored(t *testing.T) {
	var pids []int
	started := func(pid int) { pids = append(pids, pid) }
	assert.True(t, readStatus(strings.NewReader(`{"new": 1} {"child-pid": 7, "mnt-namespace": 1} {"new": 2} {"exit-code": 0} {"new": 3}`), started))
	assert.False(t, readStatus(strings.NewReader(`{"child-pid": 8}`), started))
	assert.Equal(t, []int{7, 8}, pids)
}
