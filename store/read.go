package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/dgraph-io/badger/v4"

	"bcode/messages"
)

const maxKeyBytes = 1024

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

// record returns nil for a key that does not exist.
func record[T any](s *Store, key string) (*T, error) {
	// No key is so long, and Badger would refuse to look.
	raw, err := s.get(key[:min(len(key), maxKeyBytes)])
	if raw == nil {
		return nil, err
	}
	value, err := decode[T](key, raw)
	return &value, err
}

// recordOrZero is record for a value whose absence means the same as its zero.
func recordOrZero[T any](s *Store, key string) (value T, err error) {
	stored, err := record[T](s, key)
	if stored != nil {
		value = *stored
	}
	return value, err
}

// records returns all under prefix, in the order of their keys.
func records[T any](s *Store, prefix string) ([]T, error) {
	all := []T{}
	err := s.scanBack(prefix, func(name string, raw []byte) (bool, error) {
		value, err := decode[T](name, raw)
		all = append(all, value)
		return true, err
	})
	slices.Reverse(all)
	return all, err
}

// An index entry is its prefix, a record's number and the record's id. It has no value.
func indexEntry(index string, number int64, id string) string { return index + ordinal(number) + id }

// splitEntry undoes indexEntry, for an entry without its prefix.
func splitEntry(name string) (number int64, id string) {
	number, _ = strconv.ParseInt(name[:len(ordinal(0))], 16, 64) // ordinal wrote it
	return number, name[len(ordinal(0)):]
}

// byName is the index of the records that concern one agent or one request.
func byName(index, name string) string {
	return index + name[:min(len(name), messages.MaxLabelBytes)] + "\x00"
}

// newest loads the records that an index lists after query.After, up to
// query.Limit of the newest, and returns them oldest first. It reads no others.
func newest[T any](s *Store, index string, query messages.Query, byID func(string) (T, error)) ([]T, error) {
	var ids []string
	after := ordinal(query.After)
	err := s.scanBack(index, func(name string, _ []byte) (bool, error) {
		if name[:len(after)] <= after {
			return false, nil
		}
		ids = append(ids, name[len(after):])
		return len(ids) != query.Limit, nil
	})
	if err != nil {
		return nil, err
	}
	found := make([]T, 0, len(ids))
	for _, id := range slices.Backward(ids) {
		// One that is not found has been pruned since the scan.
		if value, err := byID(id); err == nil {
			found = append(found, value)
		} else if messages.KindOf(err) != messages.NotFound {
			return nil, err
		}
	}
	return found, nil
}

// found turns a missing record into a NotFound error.
func found[T any](s *Store, prefix, noun, id string) (value T, err error) {
	stored, err := record[T](s, prefix+id)
	if err != nil {
		return value, err
	}
	if stored == nil {
		return value, messages.Errorf(messages.NotFound, "cannot find a %s with the id %q", noun, messages.Brief(id, 60))
	}
	return *stored, nil
}

func (s *Store) lastOrdinal(prefix string) (last int64, err error) {
	err = s.scanBack(prefix, func(name string, _ []byte) (bool, error) {
		last, _ = splitEntry(name)
		return false, nil
	})
	return last, err
}

// ordinal spells a number so that keys sort as numbers do.
func ordinal(n int64) string { return fmt.Sprintf("%016x", n) }
