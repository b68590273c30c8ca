// Package cstores puts LMDB and tinycdb behind loops in C, so that a round of gets pays for one call through cgo.
// It needs the build tag cstores, and Debian's liblmdb-dev and libcdb-dev. Without the tag its functions return ErrNotBuilt.
package cstores

import (
	"errors"
	"iter"
)

// ErrNotBuilt says how to get the stores.
var ErrNotBuilt = errors.New("LMDB and tinycdb need -tags cstores, a C compiler, liblmdb-dev and libcdb-dev")

// Pairs yields keys and values in key order, each lent until the next. Neither may be empty.
type Pairs = iter.Seq2[[]byte, []byte]

// Keys are a round's, end to end in memory that has no pointers, so that C can read them in place.
type Keys struct {
	bytes   []byte
	offsets []uint32 // one more than there are keys
}

// Set copies the keys, of which there must be at least one.
func (k *Keys) Set(keys [][]byte) {
	k.bytes = k.bytes[:0]
	k.offsets = append(k.offsets[:0], 0)
	for _, key := range keys {
		k.bytes = append(k.bytes, key...)
		k.offsets = append(k.offsets, uint32(len(k.bytes)))
	}
}

// Store is an open file, for one goroutine.
type Store interface {
	// Digest gets every key, and folds the values together as the benchmark's mix and ends do. An absent key is an error.
	// If chained, the address of each key depends on the value before it, so that the processor cannot overlap two gets.
	Digest(keys *Keys, chained bool) (uint64, error)
	Close() error
}
