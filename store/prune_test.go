package store

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
)

func keysOf(t *testing.T, s *Store) (keys []string) {
	require.NoError(t, s.Flush())
	require.NoError(t, s.scanBack("", func(key string, _ []byte) (bool, error) { keys = append(keys, key); return true, nil }))
	return keys
}

func pruneAll(t *testing.T, before int64, step func(messages.Pruning) (string, error)) {
	for p := (messages.Pruning{Before: before}); ; {
		next, err := step(p)
		require.NoError(t, err)
		if p.After = next; next == "" {
			return
		}
	}
}

// addThread stores a request that was rerouted, with its last message at the time last.
func addThread(batch Batch, id string, state messages.RequestState, number, last int64) {
	first := messages.Request{ID: id, From: "me", To: "a", State: messages.RequestPending, Number: number}
	now := first
	now.To, now.State, now.ClosedAt = "b", state, time.UnixMicro(number)
	batch.AddMessage(messages.Message{ID: id, From: "me", To: "a", Number: number, Details: strings.Repeat("long", inlineDetails)})
	batch.AddMessage(messages.Message{ID: id + "-reply", From: "b", To: "me", Role: "done", RequestID: id, Number: last})
	batch.PutRequest(messages.Request{}, first)
	batch.PutRequest(first, now)
}

func TestPruningLeavesExactlyWhatIsOpenOrRecent(t *testing.T) {
	const before = 10_000
	stays := func(batch Batch) {
		for i, state := range []messages.RequestState{
			messages.RequestPending, messages.RequestRunning, messages.RequestAcknowledged, messages.RequestBlocked, messages.RequestEscalated, messages.RequestReview,
		} {
			addThread(batch, string(state), state, int64(1+i), 50)
		}
		addThread(batch, "followed up", messages.RequestAnswered, 20, before)
		addThread(batch, "continued", messages.RequestAnswered, 21, 51)
		batch.AddMessage(messages.Message{ID: "recent", From: "me", To: "a", Number: before})
		batch.PutClaim(messages.Claim{ID: "held", Agent: "a", State: messages.ClaimOpen, Number: 1})
		batch.PutClaim(messages.Claim{ID: "just released", Agent: "a", State: messages.ClaimReleased, Number: 2, ClosedAt: time.UnixMicro(before)})
		batch.PutTask(messages.Task{ID: "has-a-worktree", Status: messages.TaskCompleted, Number: 1, Tokens: [2]string{"t1"}})
	}
	pruned, fresh, all, kept := open(t, t.TempDir()), open(t, t.TempDir()), Batch{}, Batch{}
	stays(all)
	stays(kept)
	for i := range int64(2 * pruneStep) {
		addThread(all, fmt.Sprint("old", i), messages.RequestAnswered, 100+i, 1000+i)
		all.AddMessage(messages.Message{ID: fmt.Sprint("note", i), From: "me", To: "a", Number: 2000 + i})
		all.PutClaim(messages.Claim{ID: fmt.Sprint("claim", i), Agent: "a", State: messages.ClaimLapsed, Number: 100 + i, ClosedAt: time.UnixMicro(500)})
	}
	all.PutTask(messages.Task{ID: "cleaned", Status: messages.TaskCompleted, Number: 2, Tokens: [2]string{"t2"}, CleanedAt: time.UnixMicro(3), UpdatedAt: time.UnixMicro(3)})
	all.PutActivity("cleaned", messages.Activity{ID: 1})
	pruned.commitLater(all)
	require.NoError(t, pruned.Flush())
	require.NoError(t, fresh.Commit(kept))

	for keep, want := range map[int]int64{0: before, 1: before, 3: 2000 + 2*pruneStep - 1, 100_000: 0} {
		horizon, err := pruned.Horizon(before, keep)
		require.NoError(t, err)
		assert.Equal(t, want, horizon, "keeping %d", keep)
	}
	pruneAll(t, before, func(p messages.Pruning) (string, error) {
		return pruned.PruneMessages(p, func(id string) bool { return id == "continued" })
	})
	pruneAll(t, before, pruned.PruneClaims)
	pruneAll(t, before, pruned.PruneTasks)
	assert.Equal(t, keysOf(t, fresh), keysOf(t, pruned))
}

func TestADumpLoadsWholeOrNotAtAll(t *testing.T) {
	s, batch := open(t, t.TempDir()), Batch{}
	addThread(batch, "request", messages.RequestAnswered, 1, 2)
	batch.AddMessage(messages.Message{ID: "largest", Details: strings.Repeat("\x01", messages.MaxReplyBytes), Number: 3})
	require.NoError(t, s.Commit(batch))
	var dump bytes.Buffer
	written, err := s.Dump(t.Context(), &dump)
	require.NoError(t, err)

	dir := t.TempDir()
	read, err := Load(dir, bytes.NewReader(dump.Bytes()))
	require.NoError(t, err)
	assert.Equal(t, written, read)
	loaded := open(t, dir)
	assert.Equal(t, keysOf(t, s), keysOf(t, loaded))
	want, wantErr := s.Messages(messages.Query{})
	got, gotErr := loaded.Messages(messages.Query{})
	assert.True(t, wantErr == nil && gotErr == nil && slices.EqualFunc(want, got, func(a, b messages.Message) bool { return assert.ObjectsAreEqual(a, b) }))

	_, err = Load(t.TempDir(), bytes.NewReader(dump.Bytes()[:dump.Len()-3]))
	require.Error(t, err)
	require.NoError(t, s.Commit(Batch{formatKey: encode(FormatVersion + 1), detailsPrefix + "largest": nil}))
	dump.Reset()
	_, err = s.Dump(t.Context(), &dump)
	require.NoError(t, err)
	_, err = Load(t.TempDir(), &dump)
	assert.ErrorContains(t, err, "install a newer bcode")
}
