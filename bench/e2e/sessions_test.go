package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
)

func (u user) session(verb, scope string, flags ...string) messages.Session {
	u.t.Helper()
	args := append([]string{"session", verb, "--agent", "codex", "--scope", scope}, flags...)
	if verb == "start" {
		return decode[messages.Session](u, args...)
	}
	return decode[[]messages.Session](u, args...)[0]
}

func TestEndingASessionLosesNoWork(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.write("repo/.git/hooks/post-checkout", "#!/bin/sh\ntouch \"$RIG/hooked\"\n")
	s := u.session("start", "Parser pass!")
	assert.Equal(t, []string{"bcode/codex/parser-pass", filepath.Join(u.Repo, ".worktrees/codex-parser-pass")}, []string{s.Branch, s.Path})
	assert.Contains(t, u.exits(1, "session", "start", "--agent", "codex", "--scope", "parser PASS!").Stderr, "already has")
	assert.Equal(t, "bcode/codex/parser-pass-2", u.session("start", "parser-pass").Branch)

	edit := func(name, text string) { u.write(filepath.Join(s.Path, name), text) }
	edit("committed", "1")
	u.git(s.Path, "add", ".")
	u.git(s.Path, "commit", "-m", "work")
	edit("README.md", "staged")
	u.git(s.Path, "add", ".")
	edit("README.md", "unstaged")
	edit("new dir/un tracked", "fresh")
	assert.Empty(t, u.git(u.Repo, "status", "--short"))

	printed := u.ok("session-end", "--agent", "codex", "--scope", "Parser pass!")
	ref := decode[[]messages.Session](u, "sessions", "--all")[0].SavedRef
	require.NotEmpty(t, ref)
	assert.Contains(t, printed, ref)
	assert.NoDirExists(t, s.Path)
	for object, want := range map[string]string{":README.md": "unstaged", "^2:README.md": "staged", ":new dir/un tracked": "fresh", ":committed": "1"} {
		assert.Equal(t, want, u.git(u.Repo, "show", ref+object))
	}

	again := u.session("start", "Parser pass!")
	assert.Equal(t, s.Branch, again.Branch)
	assert.FileExists(t, filepath.Join(again.Path, "committed"))
	assert.Empty(t, u.session("end", "Parser pass!").SavedRef, "a clean worktree needs no ref")
	assert.NoFileExists(t, filepath.Join(u.Root, "hooked"))
}

func TestWorktreesThatCannotBeSavedAreKept(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	nested := u.session("start", "nested", "--path", "inside/tree")
	assert.Empty(t, u.git(u.Repo, "status", "--short"))
	u.write(filepath.Join(nested.Path, ".gitignore"), "vendor/\n")
	require.NoError(t, u.MakeRepo(filepath.Join(nested.Path, "vendor")))
	assert.Contains(t, u.session("end", "nested").Kept, "repository of its own")
	assert.FileExists(t, filepath.Join(nested.Path, "vendor/README.md"))

	fresh := u.session("start", "fresh")
	u.git(fresh.Path, "init", "new")
	assert.Contains(t, u.session("end", "fresh").Kept, "new is a repository")

	cut := u.session("start", "cut")
	require.NoError(t, os.Remove(filepath.Join(cut.Path, ".git")))
	assert.Contains(t, u.session("end", "cut").Kept, "no longer a worktree")
	assert.FileExists(t, filepath.Join(cut.Path, "README.md"))

	detached := u.session("start", "detached")
	u.git(detached.Path, "checkout", "--detach")
	u.git(detached.Path, "commit", "--allow-empty", "-m", "on no branch")
	assert.Contains(t, u.git(u.Repo, "log", "-1", u.session("end", "detached").SavedRef), "on no branch")

	gone := u.session("start", "gone")
	require.NoError(t, os.RemoveAll(gone.Path))
	assert.Contains(t, u.ok("suggest"), "its worktree is gone")
	u.session("end", "gone")
	assert.DirExists(t, u.session("start", "gone").Path)

	for cause, flags := range map[string][]string{
		"no such commit": {"--base-ref", "--nope"}, "exists already": {"--branch", gone.Branch},
		"is there already": {"--path", u.UserHome}, "cannot make the worktree": {"--branch", "a..b"},
	} {
		assert.Contains(t, u.exits(1, append([]string{"session", "start", "--agent", "codex", "--scope", "bad"}, flags...)...).Stderr, cause)
	}
	assert.Len(t, decode[[]messages.Session](u, "sessions"), 1)
	assert.DirExists(t, u.UserHome)
}

func TestSessionStartOutlastsADaemonCrash(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	git, err := filepath.EvalSymlinks(filepath.Join(u.Bin, "git"))
	require.NoError(t, err)
	require.NoError(t, os.Remove(filepath.Join(u.Bin, "git")))
	u.script("git", git+` "$@" || exit; if test "$1 $2" = "worktree add" && mkdir "$RIG/once"; then sleep 1000; fi`)
	start := u.start(u.Command("session", "start", "--agent", "codex", "--scope", "work"))
	u.eventually("git to be at work", func() bool { _, err := os.Stat(filepath.Join(u.Root, "once")); return err == nil })
	u.kill(u.status(messages.Daemon).PID, syscall.SIGKILL)
	u.awaitExit(start, 0)
	assert.Len(t, decode[[]messages.Session](u, "sessions", "--all"), 1)
	assert.Equal(t, 1, strings.Count(u.git(u.Repo, "worktree", "list"), "bcode/codex/work"))
}

func TestDriftAndItsRemedies(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	s := u.session("start", "parser")
	drift := func() messages.Drift { return decode[[]messages.Drift](u, "drift", "--agent", "codex")[0] }
	remediate := func(status int, flags ...string) {
		u.exits(status, append([]string{"remediate", "--agent", "codex", "--scope", "parser"}, flags...)...)
	}
	change := func(names ...string) {
		for _, name := range names {
			u.write(filepath.Join(s.Path, name), name)
		}
	}
	u.write("repo/later.txt", "")
	u.git(u.Repo, "add", ".")
	u.git(u.Repo, "commit", "-m", "the base moves on")
	u.git(s.Path, "merge", "-q", s.BaseRef)
	assert.Equal(t, messages.DriftClean, drift().Status)

	u.ok(claimArgs("codex", "parser", "old.go")...)
	u.ok("release", "--agent", "codex")
	change("src/parse.go")
	assert.Equal(t, messages.DriftUnscoped, drift().Status, "a finished claim does not count")
	u.ok(claimArgs("codex", "parser", "src/*.go", "--for", "8h")...)
	assert.Equal(t, messages.DriftAligned, drift().Status)

	change("lex/lex.go")
	u.git(s.Path, "add", ".")
	u.git(s.Path, "commit", "-m", "committed drift")
	assert.Equal(t, []string{"lex/lex.go"}, drift().Outside)
	remediate(1, "--action", "handoff")
	remediate(0, "--dry-run")
	assert.Equal(t, "session-remediate", decode[messages.Chore](u, "ops-next").Kind)
	u.ok("ops-next", "--apply")
	assert.Equal(t, messages.DriftAligned, drift().Status)

	assert.NotZero(t, decode[[]messages.Claim](u, "claims")[0].ExpiresAt)

	change("a.sh", "b.sh", "c.sh")
	remediate(0, "--create-session")
	assert.Contains(t, claimLines(u), "codex parser-a-sh-b-sh a.sh,b.sh,c.sh open")
	assert.Len(t, decode[[]messages.Session](u, "sessions"), 2)

	u.ok(claimArgs("claude", "api", "api/")...)
	change("api/one.go", "api/two.go", "guide.md")
	remediate(0)
	remediate(0)
	told := decode[[]messages.Message](u, "read", "--agent", "claude")
	require.Len(t, told, 1, "it is said once")
	assert.Equal(t, []string{"api/one.go", "api/two.go"}, told[0].Files)
	assert.Contains(t, claimLines(u), "hermes parser-guide-md guide.md open")
}

func TestSessionWithAnOpenRequestIsNotEnded(t *testing.T) {
	t.Parallel()
	u := newUser(t, "agents:\n  codex: {command: [sh, -c, pwd]}\n")
	assert.Contains(t, u.exits(1, "request", "--to-agent", "codex", "--summary", "x", "--session", "work").Stderr, "bcode session start")
	s := u.session("start", "work")
	id := u.send("codex", "where?", "--session", "work")
	assert.Contains(t, u.exits(1, "session", "end", "--agent", "codex").Stderr, id)
	require.NoError(t, u.in(s.Path, "up").Err())
	assert.Equal(t, u.Repo, u.status("bridges/codex").Repo, "a bridge does not hang on a worktree")
	assert.Equal(t, s.Path, u.awaitRequest(id, messages.RequestAnswered).Reply)
	assert.Equal(t, s.Path+"\n", u.ok("request", "--reply-to", id, "--summary", "and now?", "--wait"))

	u.ok("bridge", "stop", "codex")
	id = u.send("codex", "too late", "--session", "work")
	u.ok("request", "cancel", id)
	u.session("end", "work")
	u.write(filepath.Join(s.Path, ".editor"), "")
	assert.Contains(t, u.exits(1, "request", "retry", id).Stderr, "no active session")
}

func TestSessionOfASubmodule(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	require.NoError(t, u.MakeRepo(filepath.Join(u.Root, "library")))
	u.git(u.Repo, "-c", "protocol.file.allow=always", "submodule", "add", "../library")
	s := u.session("start", "work", "--repo", "library")
	assert.Equal(t, filepath.Join(u.Repo, "library/.worktrees/codex-work"), s.Path)
	assert.Empty(t, u.session("end", "work", "--repo", "library").Kept)
}
