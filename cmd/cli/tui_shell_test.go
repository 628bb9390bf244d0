package cli

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gdamore/tcell/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
)

func TestInterfaceNeedsATerminal(t *testing.T) {
	v := newViewer(t, "")
	for _, args := range [][]string{nil, {"tui"}, {"dashboard"}} {
		result := v.Run(args...)
		assert.Equal(t, 1, result.Status)
		assert.Contains(t, result.Stderr, "without a terminal")
	}
}

func TestInterfaceShell(t *testing.T) {
	v := newViewer(t, "")
	v.open()
	v.sees("bcode Chat", "Describe a change, and press enter", "☐ model", "✔ config")
	v.looks("chat-empty")
	v.does("2", "❯ 2") // a digit is text while typing
	v.does("Backspace Esc 2", "bcode Tasks")

	for _, view := range [][3]string{
		{"2", "Tasks", "No tasks yet"}, {"3", "Workspaces", `repo +● enabled`}, {"4", "Intel", "Press enter to ask"},
		{"5", "Runtime", `[■·]{10} +\d+%`}, {"6", "Frontier", "No task has asked(?s:.*)"}, {"7", "Stats", "No tasks in this window"},
		{"8", "System", `✔ ok +configuration`}, {"9", "Console", "Nothing has run yet"}, {"0", "Ops", "Nothing needs you"}, {"T", "Team", "None. Send one"},
	} {
		v.does(view[0], "bcode "+view[1], view[2])
		v.loses("Loading")
		v.looks(strings.ToLower(view[1]) + "-empty")
		v.does("?", "┏ Keys ━", "┃ "+view[1])
		v.Press("Esc")
	}

	v.does("Left Down", "bcode Chat", "→ open")
	v.looks("sidebar")
	v.does("Down Down Up Enter", "bcode Tasks", "n new")
	v.does("Left j Right", "bcode Workspaces", "a add")
	v.clicks("Stats", "bcode Stats")
	v.does("Ctrl-K", "┏ Commands", "Model and provider")
	v.looks("palette")
	v.does("crtwrksp", "Create a workspace")
	v.loses("Model and provider")
	v.does("Enter", "bcode Workspaces", "New workspace")
	v.does("Esc : zzzz", "Nothing matches")
	v.does("Esc ?", "┏ Keys")
	v.looks("help")
	v.does("G", `┃ T +Go to Team`)
	v.does("g", `┃ Workspaces`)
	require.NoError(t, v.Mouse(tcell.WheelDown, "Create a workspace"))
	v.loses("Create a workspace")
	v.does("PgUp", "Create a workspace")
	v.does("PgDn Esc J", "bcode Console")

	v.SetWindow(59, 16)
	v.sees("needs 60×16")
	v.SetWindow(120, 30)

	tree, err := v.Ps()
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(tree[messages.Daemon].PID, syscall.SIGKILL))
	v.sees("The daemon restarted")
	v.ok("down")
	v.does("8", "daemon not running", `▲ warn +daemon +not running`)
	assert.Equal(t, 1, v.Run("ps").Status, "a view's own reading must not undo `down`")
	v.does("0 u", `core/board +running`, "The daemon restarted|bcode up: ")
	v.loses("working")
	v.Press("q")
	v.quits()
}

func TestInterfaceConsole(t *testing.T) {
	v := newViewer(t, "")
	v.open("tui")
	v.does("Esc 9 Enter ver", "verify +Judge", "version +Print")
	v.looks("console-offers")
	v.does("s Tab", "❯ version ")
	v.does("Enter", "bcode version: done", `│ bcode \d+\.\d+`)
	v.Press("bridge recover --fail-i")
	v.does("Tab", "--fail-if-idle ")
	v.does("Enter", "✘ bcode bridge recover --fail-if-idle: no bridge needed")
	v.does("Up Up", "❯ version")
	v.Press("Down", "Down")
	v.enters("send --summary 'open", "Cannot read that command")
	v.Press("Ctrl-U")
	v.enters("ps --home /", "cannot change --home")
	v.enters("tui", "without a terminal")

	v.enters("bcode events --follow", "1 working", "actor-started")
	v.looks("console-busy")
	v.does("Esc x", "bcode events --follow: interrupted")
	v.does("G o", `\$ bcode version`)
	v.Press("Esc", "Enter")
	v.enters("events -f", "1 working")
	v.does("Ctrl-C", "Still running", "bcode events -f")
	assert.NotContains(t, v.String(), "Leave running", "only a task can go on")
	for _, width := range []int{1, 7, 50, 120} {
		v.SetWindow(width, (width+3)/4)
		v.eventually("the new size", func() bool { return len(v.Cells()[0]) == width })
		assert.Equal(t, width >= 50, strings.Contains(v.String(), "Interrupt and quit"))
	}
	v.Press("s")
	v.loses("Still running")
	v.Press("Ctrl-C", "i")
	v.quits()

	log, err := os.ReadFile(filepath.Join(v.home().State, "tui.log"))
	require.NoError(t, err)
	assert.Contains(t, string(log), "bcode version: done")
}

func TestInterfaceConsoleBacksUpAndRestores(t *testing.T) {
	v := newViewer(t, "")
	v.open("tui")
	v.does("Esc 9 b", "infra +Time", "intel +Measure", "tasks +Have")
	v.does("Ctrl-U Esc s", "❯ soak --duration")
	v.does("Ctrl-U Esc B", "❯ backup")
	v.enters("~/saved.zip", "saved.zip: done")
	v.ok("send", "--to-agent", "codex", "--summary", "later")
	v.does("Esc R", "❯ restore")
	v.enters("~/saved.zip", "Restored ")
	assert.NotContains(t, v.ok("read"), "later")
	v.does("Esc 0", `core/board +running`)
}
