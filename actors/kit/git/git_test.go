package git

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
	"bcode/supervisors/proc"
)

// newRepo asks for the newest format, which an older git ignores. sh runs a script there, as the user would.
func newRepo(t *testing.T) (g Git, dir string, sh func(script string) string) {
	runner, err := proc.NewRunner(proc.NewOwner())
	require.NoError(t, err)
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	env := messages.Env{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_DEFAULT_REF_FORMAT=reftable"}
	dir = filepath.Join(home, "repo")
	require.NoError(t, os.Mkdir(dir, 0o700))
	sh = func(script string) string {
		out, err := runner.Output(t.Context(), proc.Spec{Path: "/bin/sh", Argv: []string{"sh", "-ec", script}, Dir: dir, Env: env})
		require.NoError(t, err)
		return strings.TrimSpace(out)
	}
	sh("git config --global user.name a; git config --global user.email a@example.com; git init -q; echo 1 >a; git add a; git commit -qm first")
	return Git{Runner: runner, Env: env}, dir, sh
}

func TestUnaimedDropsWhatGitCallsLocal(t *testing.T) {
	_, _, sh := newRepo(t)
	var env messages.Env
	for name := range strings.FieldsSeq(sh("git rev-parse --local-env-vars")) {
		env = env.With(name, "x")
	}
	assert.Equal(t, messages.Env{"GIT_CONFIG_PARAMETERS=x", "GIT_CONFIG_COUNT=x"}, Unaimed(env))
}

func TestNothingThatTheRepositoryNamesRuns(t *testing.T) {
	g, dir, sh := newRepo(t)
	sh(`printf '#!/bin/sh\ntouch ~/ran\n' >~/mark; chmod +x ~/mark; mkdir -p .git/hooks; cp ~/mark .git/hooks/reference-transaction
		echo 'a filter=f' >.gitattributes; git add .; git commit -qm second; rm ~/ran; git config filter.f.smudge ~/mark
		git config hook.named.event reference-transaction; git config hook.named.command ~/mark`)
	// As when bcode is run by an alias of git's.
	g.Env = g.Env.With("GIT_CONFIG", os.DevNull).With("GIT_CONFIG_PARAMETERS", "'core.hooksPath'='"+dir+"/.git/hooks'")
	require.NoError(t, g.AddWorktree(t.Context(), dir, dir+"/../tree", "work", "HEAD", true))
	_, err := g.Run(t.Context(), dir, "update-ref", "refs/heads/other", "HEAD")
	require.NoError(t, err)
	assert.NoFileExists(t, dir+"/../ran")
	assert.Contains(t, strings.Join(g.WithoutNamedHooks(t.Context(), dir, nil), " "), "hook.named.enabled GIT_CONFIG_VALUE_0=false")
}

func TestAnOldGitIsRefused(t *testing.T) {
	g, dir, sh := newRepo(t)
	sh(`printf '#!/bin/sh\necho git version 2.30.2\n' >git; chmod +x git`)
	g.Env = g.Env.With("PATH", dir)
	_, err := g.Run(t.Context(), dir, "status")
	assert.ErrorContains(t, err, "is version 2.30, and bcode needs 2.32")
}

func TestRefsAreReadInEitherFormat(t *testing.T) {
	g, dir, sh := newRepo(t)
	tree := filepath.Join(filepath.Dir(dir), "tree")
	require.NoError(t, g.AddWorktree(t.Context(), dir, tree, "work", "HEAD", true))
	assert.NoError(t, g.CheckBranch(t.Context(), tree, dir, "work"))
	assert.ErrorContains(t, g.CheckBranch(t.Context(), tree, dir, "other"), "no longer on the branch")

	assert.Empty(t, g.Unfinished(t.Context(), dir))
	sh("echo 2 >a; git commit -qam 2; echo 3 >a; git commit -qam 3; ! git revert HEAD~")
	assert.Equal(t, "revert", g.Unfinished(t.Context(), dir))
}

func TestASubmoduleIsAnEmptyBlob(t *testing.T) {
	g, dir, sh := newRepo(t)
	tree := sh("git update-index --add --cacheinfo 160000,$(git rev-parse HEAD | tr 0-9a-f 1),sub; git write-tree")
	texts, err := g.Blobs(t.Context(), dir, []string{tree + ":sub", tree + ":a"})
	require.NoError(t, err)
	assert.Equal(t, []string{"", "1\n"}, texts)
}
