package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/messages"
)

const fixerConfig = "task: {agents: [fixer]}\nagents:\n  fixer: {command: [fixer]}\n  oracle: {command: [oracle]}\n"

// newFixer has an agent that adds a word and its test. Asked to dawdle, it waits for a file first.
// It runs on the host, so that these tests need no sandbox.
func newFixer(t *testing.T, config string) *viewer {
	v := newViewer(t, fixerConfig+"sandbox: {kind: none}\n"+config)
	require.NoError(t, v.Write("awkward", awkward+"\n"))
	v.script("oracle", "cat >/dev/null; echo 'Mind the gap.'")
	v.script("fixer", `prompt=$(cat); rig=`+v.Root+`; echo "$prompt" >>$rig/prompts
case $prompt in *dawdle*) until test -e $rig/go; do sleep 0.05; done; esac
word=word$(wc -l <README.md)
echo $word >>README.md; cat $rig/awkward >notes; echo "grep -q $word README.md" >>test.sh
echo "Added $word."`)
	_, err := v.Commit(v.Repo, rig.Files{".bcode/verification.yaml": "stages: [{name: unit, run: [sh, test.sh]}]", "test.sh": "set -e\ngrep -q scratch README.md\n"})
	require.NoError(t, err)
	return v
}

func (v *viewer) tasks() []messages.Task {
	tasks, err := rig.JSON[[]messages.Task](v.Run("task", "list", "--json"))
	require.NoError(v.t, err)
	return tasks
}

func (v *viewer) read(path string) string {
	content, _ := os.ReadFile(filepath.Join(v.Root, path))
	return string(content)
}

// runs sends a message, and agrees to the run on the host.
func (v *viewer) runs(message string, patterns ...string) {
	v.t.Helper()
	v.enters(message, "┏ No sandbox")
	v.does("y", patterns...)
}

func TestInterfaceChat(t *testing.T) {
	v := newFixer(t, "frontier: {enabled: true, provider: oracle}\n")
	v.open()
	v.enters("/diff", "There is no current task")
	v.enters("/nonsense", "There is no command /nonsense")
	v.does("/", "/diff +Show", "/apply +Bring")
	v.looks("chat-offers")
	v.does("he Tab Enter", `/git-init +Make`, `/quit +Leave`)
	v.enters("/agent nobody", "There is no agent nobody")
	v.enters("/agent", "Who does the next task")
	v.does("fixer Enter", "The next task goes to fixer", "new task · fixer")
	v.enters("/clear", "Describe a change, and press")

	v.Paste("--mend the [red]readme\r\n/second line\n")
	v.does("third Alt+Enter fourth Ctrl-J fifth", "  fifth")
	v.runs("", `◆ Task t\S+ · branch agent/`, `\$ bcode task run \S+ --agent fixer`, "━━ attempt 1", "Added word1", "✔ completed · VERIFIED", `3 files changed \+3 -0`)
	require.Len(t, v.tasks(), 1, "a paste is one message")
	first := v.tasks()[0]
	assert.Equal(t, "--mend the [red]readme\n/second line\nthird\nfourth\nfifth", first.Request)
	v.looks("chat-busy")
	v.enters("/diff", `\+word1`, `\+`+regexp.QuoteMeta(plainly))
	v.looks("chat-diff")
	v.does("PgUp", "━━ attempt 1")
	v.does("PgDn Up", "┃ ❯ /diff")
	v.does("Down", "Follow up, or")

	v.enters("/verify --fast", `Write it as /verify \[--full\]`)
	v.runs("/verify --full", `bcode verify \S+ --full --unsafe-no-sandbox: done`, `unit +pass`)
	v.runs("/review", "A packet is to leave this machine", "to: +oracle")
	v.looks("question")
	v.does("Enter", "Nothing was sent")
	v.runs("/review", "┃ A packet is to leave")
	v.does("y", "Mind the gap")
	v.Press("/clear", "Enter")
	v.enters("/status", "✔ completed · VERIFIED", `1 attempt · 0 tokens · \d`)

	v.runs("dawdle over a second word", "--from "+first.ID, "implementing · attempt 1")
	v.enters("and keep it short", "Queued")
	v.does("Esc", "■ blocked", "it was interrupted", "resumes t")
	require.NoError(t, v.Write("go", ""))
	v.runs("now finish", "--clarify 'now finish'", "Added word2", "follows t")
	assert.Regexp(t, `(?s)and keep it short.*now finish`, v.read("prompts"))

	assert.NotContains(t, v.read("repo/README.md"), "word")
	v.enters("/apply --commit", "committed in your checkout")
	v.does("y", "committed as")
	assert.Contains(t, v.read("repo/README.md"), "word1\nword2")
	v.enters("/open", "bcode Tasks", "Overview", "user +now finish")
	v.does("G", "Follows +"+first.ID)
	v.does("q 1", "bcode Chat")

	require.NoError(t, os.Remove(filepath.Join(v.Root, "go")))
	v.enters("/new", "starts a new task from HEAD", "┏ new task")
	v.enters("/model nosuch", "The next runs use nosuch")
	v.runs("dawdle again", `-m nosuch`, `✘ .*nosuch`)
	v.enters("/model", "the configured model")
	v.runs("/resume", "implementing · attempt 1")
	assert.Empty(t, v.tasks()[2].From)
	v.enters("/cancel", "cannot be resumed")
	v.does("y", "○ cancelled", "┏ new task")

	v.runs("dawdle until the end", "implementing · attempt 1")
	v.enters("/quit", "Still running", "Leave running")
	v.looks("quit")
	v.Press("l")
	v.quits()
	left := v.tasks()[3]
	assert.True(t, left.Running)

	v.open("tui", "--task", left.ID[:len(left.ID)-1])
	v.sees(left.ID+" ● running", "dawdle until the end")
	v.does("i", left.ID+" ■ blocked")
	v.does("r Tab Right Ctrl-S", left.ID+" ● running")
	v.does("Ctrl-C", "Still running")
	v.Press("i")
	v.quits()
	assert.Equal(t, messages.Interrupted, v.tasks()[3].Block.Code)
}

func TestInterfaceMakesARepository(t *testing.T) {
	v := newViewer(t, "")
	require.NoError(t, v.Write("plain/file", "text"))
	v.open("tui", "-C", filepath.Join(v.Root, "plain"))
	v.sees("bcode Chat  plain", "not a git repository")
	v.enters("/git-init", "┏ bcode git-init")
	v.does("y", "plain is a git repository")
	assert.Equal(t, "file\n", v.Git(filepath.Join(v.Root, "plain"), "ls-tree", "--name-only", "HEAD").Stdout)
	v.does("Esc 3", "Repositories of plain")
}

func TestInterfaceTasks(t *testing.T) {
	v := newFixer(t, "frontier: {enabled: true, provider: manual}\n")
	v.open()
	v.does("Esc 2 r", "Select a task first")
	v.ok("task", "create", "made elsewhere "+awkward)
	v.sees(`○ active .* made elsewhere \["a"\] \[red\]x`)
	elsewhere := v.tasks()[0].ID

	v.does("n Ctrl-S", "Request is needed")
	v.Press("add a word", "Tab", "it is tested, too", "Enter", "it is short", "Tab", "Tab", "Tab", "Tab", " ")
	v.sees(`Run without a sandbox +‹ yes ›`)
	v.looks("form")
	v.does("Ctrl-S", `✔ completed .*task_verified .*add a word`)
	id := v.tasks()[1].ID
	v.looks("tasks-busy")

	v.does("f", `Tasks \(1 of 2\)`, "made elsewhere")
	v.does("f", "No task matches")
	v.does("f f f / WORD Enter", `Tasks \(1 of 2\)`, "add a word")
	v.does("Enter", id+" ✔ completed", "• it is tested, too", "• it is short", `Attempts +■+·+ 1 of`, "1. fixer, succeeded")
	v.looks("task-overview")
	v.does("G", "Branch +agent/"+id)
	for _, tab := range [][2]string{
		{"activity", `\d:\d\d ━━ attempt 1`}, {"diff", `\+` + regexp.QuoteMeta(plainly)}, {"verification", `unit +pass`},
		{"escalations", "No escalations"}, {"output", `\$ bcode task run ` + id},
	} {
		v.does("Tab", tab[1])
		v.looks("task-" + tab[0])
	}
	v.does("Backtab Left", `unit +pass`)
	v.does("v", "No sandbox")
	v.does("y", "bcode verify "+id+" --unsafe-no-sandbox: done")
	v.does("Esc V y", "--full --unsafe-no-sandbox: done")
	v.does("Esc Right e y", "1. Z4, proposed", "To +manual")
	require.NoError(t, v.Write("user/answer", "Looks sound."))
	v.Press("Esc", "a")
	v.enters("~/answer", "answered_manual", "Answer +Looks sound")
	v.looks("task-escalations-busy")
	v.does("e y", "2. Z4, proposed")

	v.does("Esc 6", `Provider +manual +✔ ok`, "1 answered_manual · 1 proposed", id+" +Z4 +proposed")
	v.looks("frontier-busy")
	v.Press("a")
	v.enters("~/answer", "2 answered_manual")
	v.does("Enter", "bcode Tasks", "2. Z4, answered_manual")
	v.does("A", "will be staged")
	v.does("y", "bcode task apply "+id+": done")
	assert.Contains(t, v.Git(v.Repo, "diff", "--cached").Stdout, "+word1")

	v.does("q Esc", `Tasks \(2\)`)
	v.does("x y", "bcode task cleanup "+id+": done")
	v.does("j c", "cannot be resumed")
	v.does("y", elsewhere+" +○ cancelled")
	v.does("k x D", "--delete-branch: done")
	assert.NotContains(t, v.Git(v.Repo, "branch").Stdout, id)
	v.clicks(elsewhere, "bcode Tasks")
	v.clicks(elsewhere, elsewhere+" ○ cancelled · ")
	v.clicks("Activity", "cancelled: ")

	v.does("7", "2 · 1 completed · 1 verified", "Verified, max 1", "█")
	v.looks("stats-busy")
	for _, window := range strings.Fields("24h 7d 30d") {
		v.does("Tab", `\b`+window+" ago")
	}
	v.does("Left", `\b7d ago`)
}

func TestInterfaceAsksAboutAnEscalationOnTheWay(t *testing.T) {
	v := newFixer(t, "frontier: {enabled: true, provider: oracle}\nescalation: {high_risk_review: [notes]}\n")
	v.open()
	v.runs("dawdle over a word", "implementing · attempt 1")
	v.does("anyway", "❯ anyway")
	require.NoError(t, v.Write("go", ""))
	v.sees("┃ A packet is to leave")
	v.does("y Ctrl-L", "┃ A packet is to leave")
	assert.Equal(t, messages.Proposed, v.tasks()[0].Escalations[0].State, "a letter typed into a message is no consent")
	v.does("Left Enter", "oracle advises: Mind the gap", "✔ completed", "❯ anyway ")
}
