// Package store keeps what must outlive the daemon, in Badger.
package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"bcode/messages"
)

// FormatVersion changes, with a migration, when stored data changes its meaning.
const FormatVersion = 1

const formatKey = "format"

// Writes that nobody waits for are gathered for lingerFor and committed together.
const (
	lingerFor   = 20 * time.Millisecond
	retryWrites = time.Second
)

var errClosed = messages.Errorf(messages.Busy, "cannot use the store: it is not open")

// Batch is writes that are committed together. It maps keys to their new values,
// and a nil value deletes its key.
type Batch map[string][]byte

// listed is the value of an index entry.
var listed = []byte{}

// list adds an index entry, or with member false removes it.
func (b Batch) list(entry string, member bool) {
	b[entry] = nil
	if member {
		b[entry] = listed
	}
}

// Store is safe for use by several goroutines. Each key has one writing actor,
// so writes are blind and never conflict.
type Store struct {
	dir string

	openMu sync.RWMutex // held for reading during any use of db
	db     *badger.DB

	writeMu sync.Mutex // orders commits

	laterMu  sync.Mutex // guards the three below
	later    Batch
	flushing Batch
	timer    *time.Timer
}

// New returns a store that is not yet open. It keeps deferred writes until it is.
func New(dir string) *Store { return &Store{dir: dir, later: Batch{}} }

// Open may be tried again after it fails.
func (s *Store) Open() error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return fmt.Errorf("cannot open the store: %w", err)
	}
	if err := CheckSpace(s.dir, 0); err != nil {
		return err
	}
	opts := badger.DefaultOptions(s.dir).WithSyncWrites(true).WithLogger(nil).
		WithMemTableSize(memTableSize).WithNumMemtables(2).WithNumCompactors(2).
		WithValueThreshold(64 << 10).WithValueLogFileSize(2 * messages.MaxReplyBytes).
		WithCompression(options.None).WithBlockCacheSize(0).
		WithDetectConflicts(false).WithMetricsEnabled(false)
	db, err := badger.Open(opts)
	// A crash can leave empty log files. Badger mends one with each failed open.
	for tries := 0; err != nil && strings.Contains(err.Error(), "Create a new file") && tries < 4; tries++ {
		db, err = badger.Open(opts)
	}
	if err == nil {
		if err = checkFormat(db); err != nil {
			err = errors.Join(err, db.Close())
		}
	}
	if err != nil {
		return fmt.Errorf("cannot open the store in %s: %w", s.dir, err)
	}
	s.openMu.Lock()
	defer s.openMu.Unlock()
	s.db = db
	return nil
}

func checkFormat(db *badger.DB) error {
	return db.Update(func(txn *badger.Txn) error {
		raw, err := valueOf(txn, formatKey)
		if err != nil {
			return err
		}
		if raw == nil {
			return txn.Set([]byte(formatKey), encode(FormatVersion))
		}
		if string(raw) != string(encode(FormatVersion)) {
			return fmt.Errorf("it has format %s and this bcode reads format %d: install a newer bcode", raw, FormatVersion)
		}
		return nil
	})
}

// Close commits deferred writes. On a full disk it leaves Badger as a crash
// would, which loses nothing, because closing writes a table.
func (s *Store) Close() error {
	flushErr := s.Flush()
	s.openMu.Lock()
	defer s.openMu.Unlock()
	db := s.db
	s.db = nil
	if db == nil || CheckSpace(s.dir, 0) != nil {
		return nil
	}
	return errors.Join(flushErr, db.Close())
}

// CheckSpace returns a DiskFull error if writes would now be refused.
func (s *Store) CheckSpace() error { return CheckSpace(s.dir, 0) }

// CollectGarbage returns the space of large values that were deleted.
func (s *Store) CollectGarbage() error {
	return s.use(func(db *badger.DB) error {
		for {
			if err := CheckSpace(s.dir, messages.MaxReplyBytes); err != nil {
				return err
			}
			if err := db.RunValueLogGC(0.5); errors.Is(err, badger.ErrNoRewrite) {
				return nil
			} else if err != nil {
				return err
			}
		}
	})
}

func (s *Store) use(do func(*badger.DB) error) error {
	s.openMu.RLock()
	defer s.openMu.RUnlock()
	if s.db == nil {
		return errClosed
	}
	return do(s.db)
}

// Commit writes all of batch or none, and returns when it is on disk.
func (s *Store) Commit(batch Batch) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	err := s.write(batch, func(db *badger.DB) error {
		return db.Update(func(txn *badger.Txn) error { return batch.applyTo(txn) })
	})
	if err == nil {
		s.laterMu.Lock()
		defer s.laterMu.Unlock()
		for key := range batch {
			delete(s.later, key)
		}
	}
	return err
}

// commitLater makes batch visible to get at once, and durable soon.
func (s *Store) commitLater(batch Batch) {
	s.laterMu.Lock()
	defer s.laterMu.Unlock()
	maps.Copy(s.later, batch)
	s.flushInLocked(lingerFor)
}

func (s *Store) flushInLocked(delay time.Duration) {
	if s.timer == nil {
		s.timer = time.AfterFunc(delay, func() { _ = s.Flush() }) // Flush arranges its own retry
	}
}

// Flush commits the deferred writes. If it cannot, they stay and are tried again.
func (s *Store) Flush() error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	s.laterMu.Lock()
	batch := s.later
	s.later, s.flushing = Batch{}, batch
	if s.timer != nil {
		s.timer.Stop()
		s.timer = nil
	}
	s.laterMu.Unlock()

	err := s.write(batch, batch.writeInParts)

	s.laterMu.Lock()
	defer s.laterMu.Unlock()
	s.flushing = nil
	if err != nil {
		maps.Copy(batch, s.later)
		s.later = batch
		s.flushInLocked(retryWrites)
	}
	return err
}

// writeInParts takes a batch of any size, and is not atomic.
func (b Batch) writeInParts(db *badger.DB) error {
	writer := db.NewWriteBatch()
	defer writer.Cancel()
	if err := b.applyTo(writer); err != nil {
		return err
	}
	return writer.Flush()
}

func (s *Store) write(batch Batch, do func(*badger.DB) error) error {
	if len(batch) == 0 {
		return nil
	}
	size := 0
	for _, value := range batch {
		size += len(value)
	}
	if err := CheckSpace(s.dir, size); err != nil {
		return err
	}
	return s.use(do)
}

func (b Batch) applyTo(writer interface {
	Set(key, value []byte) error
	Delete(key []byte) error
}) (err error) {
	for key, value := range b {
		if value == nil {
			err = writer.Delete([]byte(key))
		} else {
			err = writer.Set([]byte(key), value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func encode[T any](value T) []byte {
	raw, err := json.Marshal(value)
	if err != nil {
		panic("internal error: cannot encode a record: " + err.Error())
	}
	return raw
}
