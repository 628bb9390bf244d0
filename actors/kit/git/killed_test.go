package git

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
	"bcode/supervisors/proc"
)

func TestAKilledGitGivesNoAnswerAndLeavesNoLock(t *testing.T) {
	program, err := exec.LookPath("git")
	require.NoError(t, err)
	runner, err := proc.NewRunner(proc.NewOwner())
	require.NoError(t, err)
	repo, bin := t.TempDir(), t.TempDir()
	// A file named for a command has its next run killed, with the lock that the file names.
	script := "#!/bin/sh\nif [ -e $HOME/$1 ]; then : >\"$(cat $HOME/$1)\"; rm $HOME/$1; kill -9 $$; fi\nexec " + program + " \"$@\"\n"
	require.NoError(t, os.WriteFile(filepath.Join(bin, "git"), []byte(script), 0o700))
	g := Git{Runner: runner, Env: messages.Env{"HOME=" + bin, "PATH=" + bin + ":/usr/bin:/bin"}}
	for _, args := range [][]string{{"init", "-q"}, {"-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "first"}, {"branch", "work"}} {
		_, err := g.Run(t.Context(), repo, args...)
		require.NoError(t, err)
	}

	require.NoError(t, os.WriteFile(filepath.Join(bin, "rev-parse"), []byte(os.DevNull), 0o600))
	assert.NotEmpty(t, g.Commit(t.Context(), repo, "work"))

	require.NoError(t, os.WriteFile(filepath.Join(bin, "branch"), []byte(".git/packed-refs.lock"), 0o600))
	require.True(t, Killed(g.DeleteBranch(t.Context(), repo, "work")))
	require.NoError(t, g.DeleteBranch(t.Context(), repo, "work"))
	assert.Empty(t, g.Commit(t.Context(), repo, "work"))
	assert.NoFileExists(t, filepath.Join(repo, ".git/packed-refs.lock"))
}
