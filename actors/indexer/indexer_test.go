package indexer

import (
	"encoding/gob"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
	"bcode/store"
	"bcode/supervisors"
	"bcode/supervisors/events"
	"bcode/supervisors/logs"
	"bcode/supervisors/mailbox"
	"bcode/supervisors/policy"
	"bcode/supervisors/proc"
)

// No file is known that crashes the real parsers, so the test's child dies on one by its name.
func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] != ChildArg {
		m.Run()
		return
	}
	jobs, replies := gob.NewDecoder(os.NewFile(3, "jobs")), gob.NewEncoder(os.NewFile(4, "replies"))
	for j := (job{}); jobs.Decode(&j) == nil && j.Path != "b-poison.go"; j = (job{}) {
		_ = replies.Encode(reply{j.ID, j.record()})
	}
}

func TestAFileThatCrashesTheParserCostsOnlyItself(t *testing.T) {
	home := t.TempDir()
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, exec.Command("git", "init", "-q", root).Run())
	for _, name := range []string{"a.go", "b-poison.go", "c.go", "d.go"} {
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte("package p\nfunc F() {}\n"), 0o600))
	}
	runner, err := proc.NewRunner(proc.NewOwner())
	require.NoError(t, err)
	histories := store.New(filepath.Join(home, "db"))
	require.NoError(t, histories.Open())
	defer histories.Close()
	tree := supervisors.NewTree(t.Context(), histories, events.New(histories.AddEvent), logs.NewDir(home))
	x := &Indexer{Runner: runner, Inbox: mailbox.New[Inbox](messages.Indexer), Dir: home, Idle: func() time.Duration { return time.Minute }}
	tree.Start(supervisors.Actor{Name: messages.Indexer, Run: x.Run, Rules: policy.ForCore})
	defer func() { assert.NoError(t, tree.Stop(messages.Indexer)) }()

	result := x.Graph(t.Context(), Wish{Root: root})
	require.NoError(t, result.Err)
	assert.Equal(t, crashed, result.Graph.File("b-poison.go").Skip)
	assert.Len(t, result.Graph.Query().Find("F"), 3)
}
