package ui

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/screen"
	"bcode/messages"
	"bcode/messages/client"
	"bcode/ui/widget"
)

// The views are tested with the real daemon and commands, in cmd/cli.

func hostWithNoDaemon(terminal *screen.Screen) Host {
	return Host{
		Screen: terminal, Log: io.Discard, View: "console",
		Daemon: client.New(func(context.Context) (net.Conn, error) {
			return nil, messages.Errorf(messages.NotRunning, "not running")
		}, nil),
		Settings: func() (Settings, error) { return Settings{}, nil },
		Complete: func([]string) []Word { return nil },
	}
}

func typeOnceDrawn(terminal *screen.Screen, keys ...string) {
	for !strings.Contains(terminal.String(), "bcode") {
		time.Sleep(time.Millisecond)
	}
	terminal.Press(keys...)
}

func TestAPanicInACommandRestoresTheTerminal(t *testing.T) {
	terminal := screen.New(80, 24)
	host := hostWithNoDaemon(terminal)
	host.Run = func(context.Context, Command) error { panic("in a command") }
	go typeOnceDrawn(terminal, "Enter", "ps", "Enter")
	require.ErrorContains(t, Run(t.Context(), host), "internal error: in a command")
	assert.True(t, terminal.Restored())
}

func TestAPanicInAFrameRestoresTheTerminal(t *testing.T) {
	terminal := screen.New(80, 24)
	host := hostWithNoDaemon(terminal)
	host.Complete = func([]string) []Word { panic("in a frame") }
	go typeOnceDrawn(terminal, "Enter", "p")
	assert.PanicsWithValue(t, "in a frame", func() { _ = Run(t.Context(), host) })
	assert.True(t, terminal.Restored())
}

func TestDiffLinesTellContentFromFileNames(t *testing.T) {
	assert.Equal(t, []widget.Line{
		{widget.Strong.Of("diff --git a/q b/q")}, {widget.Faint.Of("--- a/q")}, {widget.Faint.Of("+++ b/q")}, {widget.Accent.Of("@@ -1 +1 @@")},
		{widget.Bad.Of("--- a comment")}, {widget.Good.Of("+++ more")}, {widget.Plain.Of(" same")},
	}, diffLines("diff --git a/q b/q\n--- a/q\n+++ b/q\n@@ -1 +1 @@\n--- a comment\n+++ more\n same\n"))
}

func TestReportLinesPutCompatibilityBeforeTheStages(t *testing.T) {
	task := messages.Task{Repos: []messages.TaskRepo{{Name: "shop", Head: "later"}}}
	reports := messages.TaskReports{
		Reports:       []messages.RepoReport{{Repo: "shop", Report: messages.Report{Head: "earlier", Stages: []messages.StageResult{{Name: "unit"}}}}},
		Compatibility: &messages.Compatibility{Result: messages.Broken, Stale: true, Links: []messages.CheckedLink{{Result: messages.Broken}}},
	}
	text := ""
	for _, line := range reportLines(task, reports) {
		text += line.String() + "\n"
	}
	assert.Regexp(t, `(?s)stale: the work has changed.*Compatibility: BROKEN.*STALE.*unit`, text)
	assert.Equal(t, 1, strings.Count(text, "Compatibility:"))
}
