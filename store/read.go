package store

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"
)

// get returns nil for a key that does not exist. It sees deferred writes.
func (s *Store) get(key string) (value []byte, err error) {
	s.laterMu.Lock()
	value, deferred := s.later[key]
	if !deferred {
		value, deferred = s.flushing[key]
	}
	s.laterMu.Unlock()
	if deferred {
		return value, nil
	}
	err = s.use(func(db *badger.DB) error {
		return db.View(func(txn *badger.Txn) error {
			value, err = valueOf(txn, key)
			return err
		})
	})
	return value, err
}

func valueOf(txn *badger.Txn, key string) ([]byte, error) {
	item, err := txn.Get([]byte(key))
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return item.ValueCopy([]byte{})
}

// scanBack visits the committed keys under prefix, last first and without the
// prefix, until visit returns false. value is valid only during the visit.
func (s *Store) scanBack(prefix string, visit func(name string, value []byte) (bool, error)) error {
	return s.use(func(db *badger.DB) error {
		return db.View(func(txn *badger.Txn) (err error) {
			it := txn.NewIterator(badger.IteratorOptions{Prefix: []byte(prefix), Reverse: true})
			defer it.Close()
			more := true
			for it.Seek([]byte(prefix + "\xff")); more && err == nil && it.Valid(); it.Next() {
				err = it.Item().Value(func(value []byte) (err error) {
					more, err = visit(string(it.Item().Key()[len(prefix):]), value)
					return err
				})
			}
			return err
		})
	})
}

func decode[T any](key string, raw []byte) (value T, err error) {
	if err := json.Unmarshal(raw, &value); err != nil {
		return value, fmt.Errorf("cannot read the stored record %q: %w", key, err)
	}
	return value, nil
}

// ordinal spells a number so that keys sort as numbers do.
func ordinal(n int64) string { return fmt.Sprintf("%016x", n) }
