package store

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"io"

	"github.com/dgraph-io/badger/v4"
)

// dumped is one key. A dump is a gob stream of them, which no version of Badger has a say in.
type dumped struct{ Key, Value []byte }

// Dump writes the store as it is at one moment. Writes go on meanwhile.
func (s *Store) Dump(ctx context.Context, w io.Writer) (keys int, err error) {
	_ = s.Flush() // on a full disk, what is stored is still worth saving
	encoder := gob.NewEncoder(w)
	err = s.use(func(db *badger.DB) error {
		return db.View(func(txn *badger.Txn) (err error) {
			it := txn.NewIterator(badger.IteratorOptions{})
			defer it.Close()
			for it.Rewind(); it.Valid() && err == nil; it.Next() {
				keys++
				err = cmp.Or(ctx.Err(), it.Item().Value(func(value []byte) error { return encoder.Encode(dumped{it.Item().Key(), value}) }))
			}
			return err
		})
	})
	return keys, err
}

// Load makes a store in dir from a dump, and checks that this bcode can read it.
func Load(dir string, dump io.Reader) (keys int, err error) {
	const batchBytes = 1 << 20
	s := New(dir)
	if err := s.Open(); err != nil {
		return 0, err
	}
	decoder := gob.NewDecoder(dump)
	for more := true; more && err == nil; {
		batch := Batch{}
		for size := 0; size < batchBytes && err == nil; {
			var d dumped
			if err = decoder.Decode(&d); err == nil {
				batch[string(d.Key)], size = append([]byte{}, d.Value...), size+len(d.Key)+len(d.Value)
			}
		}
		if more = !errors.Is(err, io.EOF); !more || err == nil {
			keys, err = keys+len(batch), s.write(batch, batch.writeInParts)
		}
	}
	return keys, cmp.Or(err, s.use(checkFormat), s.Close())
}
