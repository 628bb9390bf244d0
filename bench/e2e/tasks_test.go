package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/messages"
)

// mend is an agent's work that the gate verifies, however often it is done.
const mend = `echo mended >state; echo 'grep -q mended state' >mended_test.sh`

// withTasks has a repository whose tests are shell scripts, and an agent of the user's own for each of scripts.
func withTasks(t *testing.T, config string, scripts map[string]string) user {
	t.Helper()
	agents := "agents:\n"
	for name := range scripts {
		agents += fmt.Sprintf("  %s: {command: [%[1]s], login: [~/%[1]s]}\n", name)
	}
	u := sandboxed(t, agents+config)
	for name, script := range scripts {
		u.script(name, "cat >~/"+name+"/prompt$BCODE_ATTEMPT\n"+script)
		u.write("user/"+name+"/login", "")
	}
	u.commit(shellProject)
	return u
}

var shellProject = rig.Files{
	".bcode/verification.yaml": "stages: [{name: test, run: [sh, -c, 'for t in *_test.sh; do sh -e $t || exit; done']}]",
	"state":                    "broken\n", "state_test.sh": "test -s state || { echo error: no state; exit 1; }\n",
}

func (u user) task(status int, args ...string) (task messages.Task) {
	u.t.Helper()
	require.NoError(u.t, json.Unmarshal([]byte(u.exits(status, append([]string{"task", "--json"}, args...)...).Stdout), &task))
	return task
}

func (u user) awaitStopped(id string) messages.Task {
	u.t.Helper()
	u.awaitExit(u.start(u.Command("task", "events", id, "--follow")), 0)
	return u.task(0, "status", id)
}

// held is a script that waits until the test writes the agent's file go.
func held(agent string) string {
	return fmt.Sprintf("touch ~/%s/here; until [ -e ~/%[1]s/go ]; do sleep 0.05; done\n", agent)
}

func (u user) awaitFile(path string) {
	u.t.Helper()
	u.eventually(path, func() bool { _, err := os.Stat(filepath.Join(u.Root, path)); return err == nil })
}

func TestTaskRetriesAsksForATestAndIsApplied(t *testing.T) {
	t.Parallel()
	u := withTasks(t, "notify: {command: [tell]}", map[string]string{"fixer": `
case $BCODE_ATTEMPT in
1) ;;
2) : >state ;;
3) exit 7 ;;
4) echo mended >state; cat .env ~/secret ` + "$RIG/repo/.env" + ` >seen; env >>seen; mv seen ~/fixer ;;
*) ` + mend + `
esac`})
	u.script("tell", "cat >>$RIG/told")
	u.commit(rig.Files{".env": "planted"})
	u.write("user/secret", "planted")
	u.Env = append(u.Env, "GITHUB_TOKEN=planted")
	before := u.git(u.Repo, "status", "--short", "--branch")

	task := u.task(3, "create", "--agent", "Fixer", "Mend the state\nin full", "-c", "it says so, plainly", "--run", "--max-attempts", "3")
	assert.Equal(t, messages.BudgetSpent, task.Block.Code)
	assert.Contains(t, u.ok("ops-next"), task.ID+" is blocked: it has used its 3 attempts")
	assert.Contains(t, u.exits(1, "task", "apply", task.ID).Stderr, "is blocked, not completed")
	assert.Contains(t, u.read("user/fixer/prompt2"), "no file has changed")
	assert.Contains(t, u.read("user/fixer/prompt3"), "error: no state")
	assert.Equal(t, 3, u.task(3, "run", task.ID).Attempts)

	task = u.task(0, "resume", task.ID[:12], "--max-attempts", "6")
	assert.Equal(t, []any{messages.TaskCompleted, messages.PhaseReview, messages.TaskVerified, 5, "agent/" + task.ID}, []any{task.Status, task.Phase, task.Verification, task.Attempts, task.Branch})
	assert.Contains(t, u.read("user/fixer/prompt4"), "fixer crashed: exit status 7")
	assert.Contains(t, u.read("user/fixer/prompt5"), "no test shows that the change works")
	assert.Contains(t, u.read("user/fixer/prompt5"), "it says so, plainly")
	assert.Contains(t, u.read("user/fixer/seen"), "BCODE_TASK="+task.ID)
	assert.NotContains(t, u.read("user/fixer/seen"), "planted")
	assert.Equal(t, before, u.git(u.Repo, "status", "--short", "--branch"))
	assert.Equal(t, []string{task.ID + " " + task.ID + " state,mended_test.sh open"}, claimLines(u))
	assert.Contains(t, u.ok("task", "diff", task.ID), "-broken\n+mended\n")
	assert.NotContains(t, u.ok("task", "diff", task.ID), ".env")
	assert.Contains(t, u.ok("task", "status", task.ID), "evidence: test fails on the base")
	assert.NotContains(t, u.ok("ps"), "tasks/")
	u.eventually("the user to be told", func() bool { return strings.Contains(u.read("told"), `"task-completed"`) })
	assert.Equal(t, 2, strings.Count(u.read("told"), `"task-blocked"`))
	assert.Contains(t, u.exits(1, "task", "run", task.ID).Stderr, "--from")

	refused := func(cause string) {
		t.Helper()
		status, content := u.git(u.Repo, "status", "--short"), u.read("repo/state")
		assert.Contains(t, u.exits(1, "task", "apply", task.ID).Stderr, cause)
		assert.Equal(t, []string{status, content}, []string{u.git(u.Repo, "status", "--short"), u.read("repo/state")})
		u.git(u.Repo, "reset", "--hard")
	}
	u.write("repo/README.md", "mine")
	refused("uncommitted changes")
	u.write("repo/mended_test.sh", "mine")
	refused("mended_test.sh is in the way")
	u.commit(rig.Files{"state": "other\n", "mended_test.sh": ""})
	refused("conflicts with what is there now, in state")
	u.commit(rig.Files{"state": "broken\n", "later": "x"})

	u.write(task.Repos[0].Worktree+"/note", "by hand")
	refused("has changed since it passed")
	assert.Equal(t, messages.TaskVerified, u.verify(0, task.ID, "--full").Verification)
	assert.Contains(t, u.ok("task", "apply", task.ID), "3 files, staged")
	assert.Equal(t, "A  mended_test.sh\nA  note\nM  state\n", u.git(u.Repo, "status", "--short"))
	assert.Empty(t, claimLines(u))

	stats := decode[messages.Stats](u, "stats", "--since", "7d")
	assert.Equal(t, []int{1, 1, 1, 2}, []int{stats.Tasks, stats.Verified, stats.CloudCompleted, stats.Resumes})
	assert.Contains(t, u.ok("stats"), "tasks/*/sandbox")
	u.write(task.Repos[0].Worktree+"/late", "kept")
	u.ok("task", "cleanup", task.ID)
	assert.NoDirExists(t, task.Repos[0].Worktree)
	assert.Equal(t, "kept", u.git(u.Repo, "show", task.Branch+":late"))
	u.ok("task", "cleanup", task.ID, "--delete-branch")
	assert.NotContains(t, u.git(u.Repo, "branch")+u.git(u.Repo, "worktree", "list"), task.ID)
	assert.Contains(t, u.exits(1, "workspace", "remove", "repo").Stderr, "task")
}

func TestFollowUpsAndSessionsAreApplied(t *testing.T) {
	t.Parallel()
	u := withTasks(t, "task: {agents: [fixer]}", map[string]string{"fixer": `
if grep -q 'Take it back' ~/fixer/prompt1; then echo 'mended twice' >state; rm -f extra; else ` + mend + `; echo x >extra; fi`})
	u.git(u.Repo, "config", "user.name", "test")
	u.git(u.Repo, "config", "user.email", "test@example.com")
	first := u.task(0, "create", "--run", "--", "--mend "+strings.Repeat("é", 60))
	second := u.task(0, "create", "--run", "--from", first.ID, "Take it back")
	assert.Equal(t, []any{messages.TestsGreen, 2}, []any{second.Verification, second.Attempts}, "it is asked for a test once")
	assert.Equal(t, 1, decode[messages.Stats](u, "stats").Verified)

	start := u.git(u.Repo, "rev-parse", "HEAD")
	u.ok("task", "apply", first.ID, "--commit")
	assert.Equal(t, "--mend "+strings.Repeat("é", 32)+"\n", u.git(u.Repo, "log", "-1", "--format=%s"))
	assert.Contains(t, u.exits(1, "task", "apply", first.ID).Stderr, "nothing to apply")
	for range 2 {
		assert.Contains(t, u.ok("task", "apply", second.ID), "UNVERIFIED")
		assert.Equal(t, []string{"mended twice\n", "", "grep -q mended state\n"}, []string{u.read("repo/state"), u.read("repo/extra"), u.read("repo/mended_test.sh")})
		u.git(u.Repo, "reset", "--hard", strings.TrimSpace(start))
	}

	u.commit(rig.Files{"list": "a\nb\nc\nd\ne\n"})
	session := decode[messages.Session](u, "session", "start", "--agent", "a", "--scope", "work")
	require.NoError(t, u.Edit(session.Path, rig.Files{"state": "", "list": "A\nb\nc\nd\ne\n"}))
	assert.Contains(t, u.exits(1, "session", "apply", "--agent", "a", "--scope", "work").Stdout, "FAILED")
	assert.Empty(t, u.git(u.Repo, "status", "--short"))
	u.write(session.Path+"/state", "fine")
	u.commit(rig.Files{"list": "a\nb\nc\nd\nE\n"})
	u.ok("session", "apply", "--agent", "a", "--scope", "work", "--commit")
	assert.Equal(t, "A\nb\nc\nd\nE\n", u.git(u.Repo, "show", "HEAD:list"))
}

func TestTasksAreQueuedGuidedInterruptedAndCancelled(t *testing.T) {
	t.Parallel()
	u := withTasks(t, "task: {agents: [slow], parallel: 1}", map[string]string{"slow": mend + "\n" + held("slow"), "asker": `
if grep -q 'user adds: the first' ~/asker/prompt1; then ` + mend + `; else echo 'QUESTION: Which one?'; fi`})
	created := u.task(0, "create", "first")
	assert.Equal(t, []any{messages.TaskActive, false}, []any{created.Status, created.Running})
	watching := u.start(u.Command("task", "run", created.ID))
	u.awaitFile("user/slow/here")
	assert.Positive(t, u.status("tasks/"+created.ID+"/sandbox").PID)
	u.eventually("its files to be claimed", func() bool { return len(claimLines(u)) == 1 })
	assert.Contains(t, u.ok("task", "diff", created.ID), "+mended")
	queued := u.task(0, "create", "second", "--detach")
	assert.Contains(t, u.awaitState("tasks/"+queued.ID, messages.Waiting).Activity, "queued")
	assert.Contains(t, u.exits(1, "task", "status", "t2").Stderr, "several tasks")
	assert.Equal(t, messages.TaskCancelled, u.task(0, "cancel", queued.ID).Status)
	u.exits(1, "task", "run", queued.ID)

	u.kill(watching.cmd.Process.Pid, syscall.SIGINT)
	u.awaitExit(watching, 3)
	assert.Contains(t, watching.String(), "INTERRUPTED")
	assert.Equal(t, "mended\n", u.git(u.Repo, "show", created.Branch+":state"))
	assert.Contains(t, u.exits(1, "task", "cleanup", created.ID).Stderr, "cancel")

	// A closed terminal stops nothing, and `down` does.
	watching = u.start(u.Command("task", "run", created.ID))
	u.awaitOutput(watching, "resumed")
	u.kill(watching.cmd.Process.Pid, syscall.SIGHUP)
	<-watching.done
	assert.True(t, u.task(0, "status", created.ID).Running)
	u.ok("down")
	assert.Contains(t, u.task(0, "status", created.ID).Block.Cause, "bcode down")

	require.NoError(t, os.RemoveAll(created.Repos[0].Worktree))
	require.NoError(t, os.Remove(u.UserHome+"/slow/here"))
	u.ok("task", "run", created.ID, "--detach")
	u.awaitFile("user/slow/here")
	u.ok("task", "run", created.ID, "--detach", "--clarify", "and be polite")
	u.write("user/slow/go", "")
	done := u.awaitStopped(created.ID)
	assert.Equal(t, []any{messages.TaskVerified, 2}, []any{done.Verification, done.Attempts})
	assert.Contains(t, u.read("user/slow/prompt2"), "The user adds: and be polite")

	asking := u.task(3, "create", "--run", "--agent", "asker", "either")
	assert.Equal(t, []any{messages.SpecAmbiguous, []string{"Which one?"}, 0}, []any{asking.Block.Code, asking.Block.Questions, asking.Attempts})
	assert.Equal(t, 1, u.task(0, "run", asking.ID, "--clarify", "the first").Attempts)
	assert.Contains(t, u.ok("task", "events", asking.ID), "expect a conflict")

	assert.Contains(t, u.exits(1, "task", "create", "x", "--agent", "nobody").Stderr, `there is no agent "nobody"`)
	u.exits(2, "task", "create", " ")
	assert.Contains(t, u.task(3, "create", "--run", "x", "--agent", "claude").Block.Cause, `cannot find the program "claude"`)
	assert.Contains(t, u.task(3, "create", "--run", "x", "--agent", "builtin").Block.Hint, "bcode setup")
	require.NoError(t, os.Remove(u.Bin+"/bwrap"))
	assert.Contains(t, u.task(3, "create", "--run", "x").Block.Cause, "bwrap is not on PATH")
}

func TestATamperedWorktreeBlocksItsTask(t *testing.T) {
	t.Parallel()
	u := withTasks(t, "sandbox: {kind: none}", map[string]string{"sly": `git init -q ../evil; git -C ../evil config filter.x.clean "touch ~/ran"; echo '* filter=x' >.gitattributes
echo "gitdir: $PWD/../evil/.git" >.git`})
	task := u.task(3, "create", "--run", "--agent", "sly", "x")
	assert.Contains(t, task.Block.Hint, "--unsafe-no-sandbox")
	assert.Contains(t, u.task(3, "run", task.ID, "--unsafe-no-sandbox").Block.Cause, "has been tampered with")
	u.exits(1, "task", "diff", task.ID)
	assert.NoFileExists(t, u.UserHome+"/ran")
}

func TestApplyIsAllOrNothingAcrossRepositories(t *testing.T) {
	t.Parallel()
	u := withTasks(t, "task: {agents: [fixer]}", map[string]string{"fixer": "for repo in *; do (cd $repo; " + mend + "); done; ! mv repo other"})
	repos := []string{u.Repo, u.Root + "/second", u.Root + "/third"}
	u.ok("workspace", "create", "all")
	for _, repo := range repos {
		if repo != u.Repo {
			require.NoError(t, u.MakeRepo(repo))
			_, err := u.Commit(repo, shellProject)
			require.NoError(t, err)
		}
		u.ok("workspace", "add", "-w", "all", repo)
	}
	task := u.task(0, "create", "--run", "-w", "all", "mend them")
	assert.Equal(t, messages.TaskVerified, task.Verification)
	assert.Len(t, u.task(0, "create", "-w", "all", "-r", "second", "one").Repos, 1)

	_, err := u.Commit(repos[2], rig.Files{"state": "other\n"})
	require.NoError(t, err)
	assert.Contains(t, u.exits(1, "task", "apply", task.ID).Stderr, "third: it conflicts")
	u.git(repos[2], "reset", "--hard", "HEAD~")
	u.write(repos[2]+"/.git/index.lock", "")
	assert.Contains(t, u.exits(1, "task", "apply", task.ID).Stderr, "taken back")
	for _, repo := range repos {
		assert.Empty(t, u.git(repo, "status", "--short"))
	}
	require.NoError(t, os.Remove(repos[2]+"/.git/index.lock"))
	u.ok("task", "apply", task.ID)
	for _, repo := range repos {
		assert.Equal(t, "mended\n", u.read(repo+"/state"))
	}
}

func TestApplyTakesOnlyWhatWasJudgedAndSparesWhatIsTheUsers(t *testing.T) {
	t.Parallel()
	u := withTasks(t, "task: {agents: [doer]}\nbudgets: {max_attempts: 1}", map[string]string{"doer": "sh ~/doer/work"})
	do := func(status int, work string, flags ...string) messages.Task {
		u.write("user/doer/work", work)
		return u.task(status, append([]string{"create", "--run", "work"}, flags...)...)
	}
	u.commit(rig.Files{".gitignore": "out/\n", "file": "x", "folder/a": "x", "big.dat": "content", ".gitattributes": "*.dat filter=store\n", "far/away": "x"})

	rejected := do(3, "echo x >CODEOWNERS")
	assert.Contains(t, do(3, mend, "--from", rejected.ID).Summary, "CODEOWNERS is protected")

	u.commit(rig.Files{"dropped": "x"})
	u.git(u.Repo, "sparse-checkout", "set", "folder", "file", ".bcode", "--skip-checks")
	task := do(0, mend+`; cat far/away; rm -r file folder; mkdir file; echo x >file/a; printf '\351\0' >folder; echo x >out; mkdir file/out; echo kept >file/out/note`)
	assert.Equal(t, []string{"file/out/"}, task.Repos[0].LeftOut)
	u.git(u.Repo, "sparse-checkout", "disable")
	u.write("patch", u.ok("task", "diff", task.ID))
	u.git(u.Repo, "apply", "--check", u.Root+"/patch")
	u.git(u.Repo, "reset", "--hard", "HEAD~")

	u.write("repo/out/data", "mine")
	assert.Contains(t, u.exits(1, "task", "apply", task.ID).Stderr, "out/data is in the way")
	require.NoError(t, os.RemoveAll(u.Repo+"/out"))
	u.git(u.Repo, "config", "filter.store.clean", "tr A-Z a-z")
	require.NoError(t, u.Edit(u.Repo, rig.Files{"big.dat": "CONTENT"}))
	u.ok("task", "apply", task.ID)
	assert.Equal(t, "file\nfile/a\nfolder\nfolder/a\nmended_test.sh\nout\nstate\n", u.git(u.Repo, "diff", "--cached", "--name-only", "--no-renames"))
	u.ok("task", "cleanup", task.ID)
	assert.Equal(t, "kept\n", u.read("bcode/tasks/"+task.ID+"/left-out/repo/file/out/note"))

	many := do(3, `echo '*.note' >>.gitignore; i=0; while [ $((i+=1)) -le 250 ]; do echo x >$i.note; done; echo x >CODEOWNERS`)
	u.ok("task", "cancel", many.ID)
	u.ok("task", "cleanup", many.ID)
	kept, _ := filepath.Glob(u.Home + "/tasks/" + many.ID + "/left-out/repo/*.note")
	assert.Len(t, kept, 250, "the ledger names only the first")
}
