package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
)

func open(t *testing.T, dir string) *Store {
	s := New(dir)
	require.NoError(t, s.Open())
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func TestRequestsAndTheirIndexesOutliveAClose(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	var all []messages.Request
	for i := range 20 {
		request := messages.Request{ID: fmt.Sprint("r", i), From: "me", To: []string{"a", "ab"}[i%2], State: messages.RequestPending, Number: int64(i + 1)}
		batch := Batch{}
		batch.PutRequest(messages.Request{}, request)
		require.NoError(t, s.Commit(batch))
		all = append(all, request)
	}
	running := all[18]
	running.State = messages.RequestRunning
	s.NoteRequest(running)
	// Quoted, a reply like this would be over Badger's limit.
	answered, reply := running, messages.Message{ID: "m", From: "a", To: "me", Details: strings.Repeat("\x01", messages.MaxReplyBytes), Number: 21}
	answered.State, answered.ReplyID, answered.Reply = messages.RequestAnswered, reply.ID, reply.Details
	batch := Batch{}
	batch.AddMessage(reply)
	batch.PutRequest(running, answered)
	require.NoError(t, s.Commit(batch))
	require.NoError(t, s.Close())

	s = open(t, dir)
	found, err := s.Requests(messages.Query{Agent: "A", Limit: 2})
	require.NoError(t, err)
	assert.True(t, assert.ObjectsAreEqual([]messages.Request{all[16], answered}, found), "a deferred write does not undo a later one")
	stillOpen, err := s.OpenRequests()
	require.NoError(t, err)
	assert.Equal(t, append(all[:18], all[19]), stillOpen)
	last, err := s.LastMessageNumber()
	require.NoError(t, err)
	assert.EqualValues(t, 21, last)
	assert.NoError(t, s.CollectGarbage())
}

func TestEventsArePruned(t *testing.T) {
	s := open(t, t.TempDir())
	for id := range int64(9000) {
		s.AddEvent(messages.Event{ID: id + 1})
	}
	require.NoError(t, s.Flush())
	require.NoError(t, s.PruneEvents(2))
	events, err := s.Events(messages.EventQuery{})
	require.NoError(t, err)
	assert.Equal(t, []messages.Event{{ID: 8999}, {ID: 9000}}, events)
}

func TestNewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	require.NoError(t, s.Commit(Batch{formatKey: encode(FormatVersion + 1)}))
	require.NoError(t, s.Close())
	assert.ErrorContains(t, New(dir).Open(), "install a newer bcode")
}

func TestEmptyFilesLeftByACrashAreMended(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	s.SaveHistory("a", messages.History{Restarts: 3})
	require.NoError(t, s.Close())
	for _, name := range []string{"00007.mem", "000007.vlog"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	history, err := open(t, dir).History("a")
	require.NoError(t, err)
	assert.Equal(t, 3, history.Restarts)
}
