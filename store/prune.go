package store

import (
	"cmp"
	"slices"

	"github.com/dgraph-io/badger/v4"

	"bcode/messages"
)

// pruneStep is how many records one commit looks at, so that their writer is soon free again.
const pruneStep = 100

// Horizon is the Number before which finished history is to go: the older of
// cutoff and the message that has keep-1 after it. It is 0 if nothing is so old.
func (s *Store) Horizon(cutoff int64, keep int) (horizon int64, err error) {
	if keep == 0 {
		return cutoff, nil
	} else if old, err := s.entries(messagesIndex, messages.Pruning{Before: cutoff}); len(old) == 0 {
		return 0, err
	}
	err = s.scanBack(messagesIndex, func(name string, _ []byte) (bool, error) {
		if keep--; keep == 0 {
			number, _ := splitEntry(name)
			horizon = min(cutoff, number)
		}
		return keep > 0, nil
	})
	return horizon, err
}

// entries returns the next pruneStep entries of an index, oldest first.
func (s *Store) entries(index string, p messages.Pruning) (names []string, err error) {
	err = s.use(func(db *badger.DB) error {
		return db.View(func(txn *badger.Txn) error {
			it := txn.NewIterator(badger.IteratorOptions{Prefix: []byte(index)})
			defer it.Close()
			for it.Seek([]byte(index + p.After + "\x00")); it.Valid() && len(names) < pruneStep; it.Next() {
				name := string(it.Item().Key()[len(index):])
				if name >= ordinal(p.Before) {
					break
				}
				names = append(names, name)
			}
			return nil
		})
	})
	return names, err
}

// prune takes one step along an index, and returns where the next starts, or "".
func (s *Store) prune(index string, p messages.Pruning, drop func(id string, from Batch) error) (string, error) {
	names, err := s.entries(index, p)
	batch := Batch{}
	for _, name := range names {
		_, id := splitEntry(name)
		if dropErr := drop(id, batch); messages.KindOf(dropErr) == messages.NotFound {
			batch[index+name] = nil
		} else {
			err = cmp.Or(err, dropErr)
		}
	}
	if err == nil {
		err = s.Commit(batch)
	}
	if len(names) < pruneStep {
		return "", err
	}
	return names[len(names)-1], err
}

// PruneMessages drops a request only when it is finished and not inUse, and then with its whole thread.
func (s *Store) PruneMessages(p messages.Pruning, inUse func(request string) bool) (next string, err error) {
	return s.prune(messagesIndex, p, func(id string, batch Batch) error {
		m, err := s.Headline(id)
		if err != nil {
			return err
		}
		request, err := s.BareRequest(cmp.Or(m.RequestID, m.ID))
		if messages.KindOf(err) == messages.NotFound {
			batch.setMessage(m, false)
			return nil
		} else if err != nil || request.ID != m.ID || !request.State.Finished() || request.ClosedAt.UnixMicro() >= p.Before || inUse(id) {
			return err
		}
		thread, err := newest(s, byName(threadIndex, id), messages.Query{}, s.Headline)
		if err != nil || slices.ContainsFunc(thread, func(m messages.Message) bool { return m.Number >= p.Before }) {
			return err
		}
		batch[requestPrefix+id] = nil
		indexes := []string{requestsIndex, byName(partyIndex, request.From), byName(partyIndex, request.To)}
		for _, m := range append(thread, m) {
			batch.setMessage(m, false)
			indexes = append(indexes, byName(partyIndex, m.To)) // it may have been theirs before a reroute
		}
		for _, index := range indexes {
			batch.list(indexEntry(index, request.Number, id), false)
		}
		return nil
	})
}

// PruneClaims drops those that have ended.
func (s *Store) PruneClaims(p messages.Pruning) (next string, err error) {
	return s.prune(finishedIndex, p, func(id string, batch Batch) error {
		claim, err := s.Claim(id)
		if err == nil {
			keys := Batch{}
			keys.PutClaim(claim)
			for key := range keys {
				batch[key] = nil
			}
		}
		return err
	})
}

// PruneTasks drops those that were cleaned up, so none that has a worktree.
func (s *Store) PruneTasks(p messages.Pruning) (next string, err error) {
	return s.prune(tasksIndex, p, func(id string, _ Batch) error {
		task, err := s.Task(id)
		if err != nil || task.CleanedAt.IsZero() || task.UpdatedAt.UnixMicro() >= p.Before {
			return err
		}
		return s.ForgetTask(task)
	})
}
