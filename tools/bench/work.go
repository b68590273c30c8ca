package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/cistern/cistern/reader"
)

const getsPerRound = 100_000

var errAbsent = errors.New("a key that was written is absent")

// work is a round's keys, as Cistern takes them and, already encoded, as the peers do.
type work[K any] struct {
	keys    []K
	encoded [][]byte
}

func newWork[K any](n int) *work[K] { return &work[K]{make([]K, n), make([][]byte, n)} }

func (w *work[K]) trial(pick func(*rand.Rand) K, encode func([]byte, K) []byte, contenders ...contender) trial {
	return trial{unit: "key", ops: len(w.keys), contenders: contenders, draw: func(r *rand.Rand) {
		for i := range w.keys {
			w.keys[i] = pick(r)
			w.encoded[i] = encode(w.encoded[i][:0], w.keys[i])
		}
	}}
}

func uniform[K any](keys []K) func(*rand.Rand) K {
	return func(r *rand.Rand) K { return keys[r.IntN(len(keys))] }
}

// viewAll returns a function that views keys, which must be present, and digests their rows.
func viewAll[K, R any](b *bench, table *reader.Table, digestOf func(*R) uint64) func([]K) (uint64, error) {
	rows, bindErr := reader.Bind[K, R](table)
	return func(keys []K) (digest uint64, err error) {
		if bindErr != nil {
			return 0, bindErr
		}
		use := func(row *R) error {
			digest = mix(digest, digestOf(row))
			return nil
		}
		for _, key := range keys {
			if found, err := rows.View(b.ctx, key, use); !found {
				return 0, errors.Join(err, errAbsent)
			}
		}
		return digest, nil
	}
}

func digestScan[R any](ctx context.Context, table *reader.Table, digestOf func(*R) uint64, queries ...reader.Query) (uint64, error) {
	rows, err := reader.Bind[reader.Key, R](table)
	if err != nil {
		return 0, err
	}
	var digest uint64
	err = rows.ViewScan(ctx, func(row *R) error {
		digest = mix(digest, digestOf(row))
		return nil
	}, queries...)
	return digest, err
}

func viewer[K, R any](b *bench, table *reader.Table, w *work[K], digestOf func(*R) uint64) contender {
	view := viewAll[K](b, table, digestOf)
	return contender{name: "cistern", run: func() (uint64, error) { return view(w.keys) }}
}

func (v *blobValue) digest() uint64 { return ends(v.Value) }

func (w *work[K]) getBlobs(kv keyValues) (digest uint64) {
	for _, key := range w.encoded {
		digest = mix(digest, ends(kv.get(key)))
	}
	return digest
}

func zipf(keys []int64, exponent float64) func(*rand.Rand) int64 {
	n := uint64(len(keys))
	var ranks *rand.Zipf
	var source *rand.Rand
	return func(r *rand.Rand) int64 {
		if r != source {
			source = r
			ranks = rand.NewZipf(r, exponent, 1, n-1)
		}
		const scatter = 2654435761 // a prime, so that the hot keys are not neighbours
		return keys[ranks.Uint64()*scatter%n]
	}
}

// getBatches returns a function that reads keys, which must be present, so many at a time.
func getBatches(b *bench, table *reader.Table, size int) func([]int64) (uint64, error) {
	return getBatchesOf[int64](b, table, size)
}

func getBatchesOf[K any](b *bench, table *reader.Table, size int) func([]K) (uint64, error) {
	rows, bindErr := reader.Bind[K, blobValue](table)
	return func(all []K) (digest uint64, _ error) {
		if bindErr != nil {
			return 0, bindErr
		}
		for keys := range slices.Chunk(all, size) {
			got, found, err := rows.GetMany(b.ctx, keys)
			if err != nil || slices.Contains(found, false) {
				return 0, errors.Join(err, errAbsent)
			}
			for i := range got {
				digest = mix(digest, got[i].digest())
			}
		}
		return digest, nil
	}
}

func shuffled[K any](keys []K) []K {
	seeded(6).Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	return keys
}
