package main

import (
	"iter"
)

// pairs yields keys and values in key order, each lent until the next.
type pairs = iter.Seq2[[]byte, []byte]

// keyValues is a peer at its best: one cursor, made once, that lends its bytes.
type keyValues interface {
	// get returns nil for an absent key.
	get(key []byte) []byte
	seek(key []byte) (k, v []byte)
	next() (k, v []byte)
	Close() error
}
