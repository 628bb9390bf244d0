package sandbox

import (
	"os"
	"path/filepath"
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
