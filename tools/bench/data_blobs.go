package main

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/cistern/cistern/writer"
)

// The data is the same in every run; only the keys that are asked for change.
func seeded(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(1, stream)) }

var noise = sync.OnceValue(func() []byte {
	pool := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(pool) // it never fails
	return pool
})

// randomBytes lends bytes that do not compress, at next to no cost to a timed build.
func randomBytes(r *rand.Rand, n int) []byte { return noise()[r.IntN(len(noise())-n):][:n] }

type blob[K any] struct {
	Key   K      `cistern:"key"`
	Value []byte `cistern:"value"`
}

type blobValue struct {
	Value []byte `cistern:"value"`
}

func blobs[K any](keys []K, encodeKey func([]byte, K) []byte) dataset[blob[K]] {
	return dataset[blob[K]]{
		rows: func(yield func(blob[K]) bool) {
			r := seeded(0)
			for _, key := range keys {
				if !yield(blob[K]{key, randomBytes(r, 100)}) {
					return
				}
			}
		},
		options: writer.Options{Key: []string{"key"}},
		encode:  func(row *blob[K], key, _ []byte) (k, v []byte) { return encodeKey(key, row.Key), row.Value },
	}
}

var blobRows = rowSource[blob[int64]]{
	name:   "int keys",
	rows:   4_000_000,
	key:    "key",
	newRow: func(r *rand.Rand, id int64) blob[int64] { return blob[int64]{id, randomBytes(r, 100)} },
}

func digestIntBlob(row *blob[int64]) uint64 { return uint64(row.Key) + ends(row.Value) }

// intKeys are ids with random gaps between them, a thousand on average.
func intKeys(n int) []int64 { return spacedKeys(n, 1000) }

// spacedKeys leaves the integer after each key free, to be asked for as an absent one.
func spacedKeys(n int, meanGap float64) []int64 {
	r := seeded(1)
	keys := make([]int64, n)
	var key int64
	for i := range keys {
		key += 2 + int64(r.ExpFloat64()*meanGap)
		keys[i] = key
	}
	return keys
}

func appendInt(dst []byte, key int64) []byte     { return binary.BigEndian.AppendUint64(dst, uint64(key)) }
func appendString(dst []byte, key string) []byte { return append(dst, key...) }

func loadInts(b *bench) (*keyed[int64], error) {
	return loadKeyed(b, "int keys", func() ([]int64, dataset[blob[int64]]) {
		keys := intKeys(b.scaled(10_000_000))
		return keys, blobs(keys, appendInt)
	})
}

// loadHashes spreads keys over half of the positive integers, as hashes are: the worst case for packing.
func loadHashes(b *bench) (*keyed[int64], error) {
	return loadKeyed(b, "hashed keys", func() ([]int64, dataset[blob[int64]]) {
		n := b.scaled(10_000_000)
		keys := spacedKeys(n, math.MaxInt64/2/float64(n))
		return keys, blobs(keys, appendInt)
	})
}

func loadStrings(b *bench, name string, n int, key func(*rand.Rand) string) (*keyed[string], error) {
	return loadKeyed(b, name, func() ([]string, dataset[blob[string]]) {
		keys := stringKeys(b.scaled(n), key)
		return keys, blobs(keys, appendString)
	})
}

// stringKeys draws n keys, and returns the distinct ones in order.
func stringKeys(n int, key func(*rand.Rand) string) []string {
	r := seeded(2)
	keys := make([]string, n)
	for i := range keys {
		keys[i] = key(r)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func uuidKey(r *rand.Rand) string {
	return fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<12), 1<<15|r.IntN(1<<14), r.Int64N(1<<48))
}

// pathKey is a key as Redis's users write them. About a thousand share all but the last number.
func pathKey(r *rand.Rand) string {
	kinds := [...]string{"cart", "profile", "session", "settings"}
	return fmt.Sprintf("tenant:%d:%s:user:%d", r.IntN(1000), kinds[r.IntN(len(kinds))], r.IntN(10_000_000))
}

func hexKey(r *rand.Rand) string { return fmt.Sprintf("%016x%08x", r.Uint64(), r.Uint32()) }

// urlKey has long stretches that many keys share, both before and between the parts that tell them apart.
func urlKey(r *rand.Rand) string {
	sections := [...]string{"articles/local-news", "articles/long-reads", "catalogue/products", "community/questions"}
	return fmt.Sprintf("https://www.site-%03d.example.com/en-us/%s/%d/%02d/item-%08d.html",
		int(1000*math.Pow(r.Float64(), 3)), sections[r.IntN(len(sections))], 2020+r.IntN(6), 1+r.IntN(12), r.IntN(1e8))
}
