package graph

import (
	"encoding/binary"
	"slices"
)

// Key is the 24-bit hash of a word.
type Key uint32

func KeyOf[Text string | []byte](word Text) Key {
	hash := uint32(2166136261) // FNV-1a
	for i := range len(word) {
		hash = (hash ^ uint32(word[i])) * 16777619
	}
	return Key(hash>>24 ^ hash&0xffffff)
}

// bag counts words, as sorted entries of a key and a byte. It may have a word that was not put in.
type bag string

func newBag(counts map[Key]int) bag {
	entries := make([]uint32, 0, len(counts))
	for key, count := range counts {
		entries = append(entries, uint32(key)<<8|uint32(min(count, 0xff)))
	}
	slices.Sort(entries)
	packed := make([]byte, 0, 4*len(entries))
	for _, entry := range entries {
		packed = binary.BigEndian.AppendUint32(packed, entry)
	}
	return bag(packed)
}

// count starts where an even spread would put the key, and so reads little of the bag.
func (b bag) count(key Key) int {
	size := len(b) / 4
	at := func(i int) Key { return Key(b[4*i])<<16 | Key(b[4*i+1])<<8 | Key(b[4*i+2]) }
	i := int(uint64(key) * uint64(size) >> 24)
	for i > 0 && at(i-1) >= key {
		i--
	}
	for i < size && at(i) < key {
		i++
	}
	if i < size && at(i) == key {
		return int(b[4*i+3])
	}
	return 0
}

func (b bag) has(key Key) bool { return b.count(key) > 0 }
