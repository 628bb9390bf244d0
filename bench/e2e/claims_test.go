package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/messages"
)

func claimLines(u user, flags ...string) (lines []string) {
	for _, c := range decode[[]messages.Claim](u, append([]string{"claims", "--limit", "0"}, flags...)...) {
		lines = append(lines, fmt.Sprint(c.Agent, " ", c.Scope, " ", strings.Join(c.Files, ","), " ", c.State))
	}
	return lines
}

func claimArgs(agent, scope, files string, flags ...string) []string {
	return append([]string{"claim", "--agent", agent, "--scope", scope, "--summary", "work", "--files", files}, flags...)
}

func (u user) in(dir string, args ...string) rig.Result {
	cmd := u.Command(args...)
	cmd.Dir = dir
	return rig.Run(cmd)
}

func (u user) tryGit(dir string, args ...string) rig.Result {
	cmd := u.Program("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir = dir
	return rig.Run(cmd)
}

func (u user) git(dir string, args ...string) string {
	u.t.Helper()
	result := u.tryGit(dir, args...)
	require.NoError(u.t, result.Err())
	return result.Stdout
}

// sixteen runs do at once in sixteen goroutines, and counts the commands that exit 0.
func sixteen(do func(n int) []rig.Result) (succeeded int) {
	results := make([][]rig.Result, 16)
	var all sync.WaitGroup
	for n := range results {
		all.Go(func() { results[n] = do(n) })
	}
	all.Wait()
	for _, some := range results {
		for _, result := range some {
			if result.Status == 0 {
				succeeded++
			}
		}
	}
	return succeeded
}

func TestClaimsAndSessionsUnderContention(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	assert.Equal(t, 160, sixteen(func(n int) (results []rig.Result) {
		for i := range 10 {
			results = append(results, u.Run(claimArgs(fmt.Sprint("agent", n), fmt.Sprint("scope-", n, "-", i), fmt.Sprint("file-", n, "-", i))...))
		}
		return results
	}))
	assert.Len(t, claimLines(u), 160)

	assert.Equal(t, 1, sixteen(func(n int) []rig.Result {
		return []rig.Result{u.Run(claimArgs(fmt.Sprint("agent", n), fmt.Sprint("race-", n), "README.md")...)}
	}))
	assert.Len(t, claimLines(u), 161)

	assert.Equal(t, 16, sixteen(func(n int) []rig.Result {
		return []rig.Result{u.Run("session", "start", "--agent", fmt.Sprint("agent", n%4), "--scope", fmt.Sprint("scope ", n))}
	}))
	assert.Len(t, strings.Split(strings.TrimSpace(u.git(u.Repo, "worktree", "list")), "\n"), 17)
	assert.Empty(t, u.git(u.Repo, "status", "--short"))
}

func TestClaimsUnderstandPathsAndRepositories(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.write("repo/src/deep/a.go", "")
	require.NoError(t, u.in(filepath.Join(u.Repo, "src"), claimArgs("Codex", "code", "./deep, ../docs/*.{md,txt}")...).Err())
	assert.Equal(t, []string{"codex code src/deep/,docs/*.{md,txt} open"}, claimLines(u))
	for _, files := range []string{"src/deep/new.go", "./src", "**/*.go", "docs/a.txt", filepath.Join(u.Repo, "docs/x.md"), "."} {
		assert.Contains(t, u.exits(1, claimArgs("claude", "other", files)...).Stderr, "codex holds", files)
	}
	assert.Contains(t, u.exits(1, claimArgs("claude", "CODE", "free.go")...).Stderr, "the scope code")
	assert.Contains(t, u.exits(1, claimArgs("claude", "other", "../x")...).Stderr, "outside the repository")
	u.ok(claimArgs("claude", "other", "src/deeper.go,docs/a.png")...)

	worktree := decode[messages.Session](u, "session", "start", "--agent", "hermes", "--scope", "w").Path
	assert.Contains(t, u.in(worktree, claimArgs("hermes", "w", "src/deep/a.go")...).Stderr, "codex holds")
	other := filepath.Join(u.Root, "other")
	require.NoError(t, u.MakeRepo(other))
	u.ok(claimArgs("hermes", "code", "src/deep/a.go", "--repo", other)...)

	u.ok(claimArgs("hermes", "urgent", "docs/a.md", "--force")...)
	assert.Contains(t, u.ok("latest", "--agent", "codex"), "hermes took docs/*.{md,txt}")
	u.ok(claimArgs("hermes", "urgent", "src/deep/a.go", "--force")...)
	u.ok("resolve", "--agent", "claude", "--status", "completed", "--note", "Merged.")
	u.ok("release", "--agent", "hermes", "--repo", other)
	assert.Equal(t, []string{
		"codex code src/deep/ taken", "claude other src/deeper.go,docs/a.png completed",
		"hermes code src/deep/a.go released", "hermes urgent docs/a.md,src/deep/a.go open",
	}, claimLines(u, "--all"))
}

func TestClaimsLapseAndTheirHoldersAreTold(t *testing.T) {
	t.Parallel()
	u := newUser(t, "team: {claim_lease: 2s}\nagents:\n  busy: {command: [sleep, 1000]}\n")
	u.ok("up")
	u.send("busy", "work on")
	u.ok(claimArgs("busy", "at-work", "a")...)
	u.ok(claimArgs("gone", "silent", "b")...)
	u.ok(claimArgs("away", "long", "c", "--for", "1h")...)
	u.ok(claimArgs("busy", "short", "d", "--for", "1s")...)
	u.eventually("two claims to lapse", func() bool { return len(claimLines(u)) == 2 })
	assert.Equal(t, []string{"busy at-work a open", "gone silent b lapsed", "away long c open", "busy short d lapsed"}, claimLines(u, "--all"))
	assert.Contains(t, u.ok("read", "--agent", "gone"), `Your claim "silent" has lapsed`)
}

func TestGuardRunsBesideAnExistingHook(t *testing.T) {
	t.Parallel()
	for _, earlier := range []string{
		"#!/bin/sh\ntest \"$(basename \"$0\")\" = pre-commit && echo ran >> \"$RIG/earlier\"\n",
		"#!/usr/bin/env other-language\necho ran >> \"$RIG/earlier\"\n",
	} {
		testGuard(t, earlier)
	}
}

func testGuard(t *testing.T, earlier string) {
	u := newUser(t, "")
	u.script("other-language", `exec sh "$@"`)
	u.write("repo/.git/hooks/pre-commit", earlier)
	u.ok("claims", "guard", "install")
	u.ok("claims", "guard", "install")
	u.ok(claimArgs("codex", "docs", "*.md")...)

	u.write("repo/README.md", "changed")
	refused := u.tryGit(u.Repo, "commit", "-am", "trespass")
	assert.NotZero(t, refused.Status)
	assert.Regexp(t, `README.md +codex +docs`, refused.Stderr)

	u.write("repo/free.txt", "")
	u.git(u.Repo, "add", "free.txt")
	u.git(u.Repo, "commit", "-m", "free")
	own := decode[messages.Session](u, "session", "start", "--agent", "codex", "--scope", "docs").Path
	u.write(filepath.Join(own, "README.md"), "by the holder")
	u.git(own, "commit", "-am", "own")
	assert.Equal(t, "ran\nran\n", u.read("earlier"))

	u.ok("claims", "guard", "uninstall")
	assert.Equal(t, earlier, u.read("repo/.git/hooks/pre-commit"))
}
