package main

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/maypok86/otter/v2"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// otterRowBytes is what otter is charged for a row of 100 bytes, with its key, node, slot and share of the sketch.
const otterRowBytes = 200

// A ranking orders keys from the hottest to the coldest.
type ranking func(sorted []int64) []int64

func scattered(sorted []int64) []int64    { return shuffled(slices.Clone(sorted)) }
func neighbouring(sorted []int64) []int64 { return sorted }

func drawZipf(ranked []int64) func(*rand.Rand) int64 {
	rank := zipfRanks(len(ranked))
	return func(r *rand.Rand) int64 { return ranked[rank(r)] }
}

// skewedRequests counts the store's requests under Zipf, with a cache of some percent of the table. The peer is a
// W-TinyLFU cache of rows, whose every miss is one request.
func skewedRequests(rank ranking, percent int64) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		data, err := load(b, "int keys, alone", func() (*loneTable, error) {
			keys := intKeys(b.scaled(5_000_000))
			return newLoneTable(b, keys, blobs(keys, appendInt))
		})
		if err != nil {
			return result{}, err
		}
		gets := make([]int64, 2*b.scaled(3_000_000))
		draw := drawZipf(rank(data.keys))
		r := seeded(9)
		for i := range gets {
			gets[i] = draw(r)
		}
		warmUp, counted := gets[:len(gets)/2], gets[len(gets)/2:]
		cacheBytes := data.bytes * percent / 100
		ours, digest, err := countOurRequests(b, data, cacheBytes, warmUp, counted)
		if err != nil {
			return result{}, err
		}
		if digest != digestBlobs(data.keys, counted) {
			return result{}, errors.New("the rows are not those that were written")
		}
		per100 := func(requests int64) []float64 { return []float64{100 * float64(requests) / float64(len(counted))} }
		return result{unit: "requests/100 gets", series: []series{
			{name: "cistern", samples: per100(ours)},
			{name: "otter", samples: per100(countOtterMisses(cacheBytes, warmUp, counted))},
		}}, nil
	}
}

func countOurRequests(b *bench, data *loneTable, cacheBytes int64, warmUp, counted []int64) (requests int64, digest uint64, _ error) {
	table, counter, err := data.openCounted(b, reader.Options{Cache: reader.NewCache(cacheBytes)})
	if err != nil {
		return 0, 0, err
	}
	view := viewAll[int64](b, table, (*blobValue).digest)
	if _, err = view(warmUp); err == nil {
		counter.reads.Store(0)
		digest, err = view(counted)
	}
	// The count is taken after Close, so that it has any read ahead that was left running.
	err = errors.Join(err, table.Close())
	return counter.reads.Load(), digest, err
}

// digestBlobs returns the digest of some gets from the table that blobs makes of keys.
func digestBlobs(keys, gets []int64) (digest uint64) {
	digests := make([]uint64, 0, len(keys))
	for row := range blobs(keys, appendInt).rows {
		digests = append(digests, ends(row.Value))
	}
	for _, key := range gets {
		at, _ := slices.BinarySearch(keys, key)
		digest = mix(digest, digests[at])
	}
	return digest
}

// countOtterMisses has otter do its upkeep on the caller's goroutine. In the background it would fall behind a loop
// that never waits for a store: it would drop its record of some reads, and hold more rows than it was given room for.
func countOtterMisses(cacheBytes int64, warmUp, counted []int64) int64 {
	cache := otter.Must(&otter.Options[int64, struct{}]{
		MaximumSize: int(cacheBytes / otterRowBytes),
		Executor:    func(upkeep func()) { upkeep() },
	})
	read := func(keys []int64) (misses int64) {
		for _, key := range keys {
			if _, found := cache.GetIfPresent(key); !found {
				misses++
				cache.Set(key, struct{}{})
			}
		}
		return misses
	}
	read(warmUp)
	return read(counted)
}

// cachedRow times a hit on a hot set that fits the memory cache as rows, and is over three times too large as blocks.
func cachedRow(b *bench) (_ result, err error) {
	data, err := loadHotSet(b)
	if err != nil {
		return result{}, err
	}
	const leastCacheBytes = 1 << 20
	cacheBytes := max(leastCacheBytes, int64(len(data.hot))*otterRowBytes*3/2)
	table, counted, err := data.openCounted(b, reader.Options{Cache: reader.NewCache(cacheBytes)})
	if err != nil {
		return result{}, err
	}
	defer func() { err = errors.Join(err, table.Close()) }()
	if err := data.settle(viewAll[int64](b, table, (*blobValue).digest), counted); err != nil {
		return result{}, err
	}
	cache := otter.Must(&otter.Options[int64, []byte]{MaximumSize: int(cacheBytes / otterRowBytes)})
	for row := range data.hotRows.rows {
		cache.Set(row.Key, bytes.Clone(row.Value))
	}
	w := newWork[int64](b.scaled(getsPerRound))
	fromOtter := contender{name: "otter", run: func() (digest uint64, _ error) {
		for _, key := range w.keys {
			value, _ := cache.GetIfPresent(key)
			digest = mix(digest, ends(value))
		}
		return digest, nil
	}}
	r, err := b.race(w.trial(uniform(data.hot), appendInt, viewer(b, table, w, (*blobValue).digest), fromOtter))
	gets := int64(2 * b.rounds * len(w.keys))
	if misses := counted.reads.Load(); err == nil && misses > gets/100 {
		err = fmt.Errorf("the hot set does not fit: %d gets made %d requests", gets, misses)
	}
	return r, err
}

// textBlobs is blobs whose values are words from a small vocabulary, so that they compress.
func textBlobs(keys []int64, compression schema.Compression) dataset[blob[int64]] {
	const wordBytes = 10
	d := blobs(keys, appendInt)
	random := d.rows
	d.options.Compression = compression
	d.rows = func(yield func(blob[int64]) bool) {
		vocabulary := hex.AppendEncode(nil, noise()[:256*wordBytes/2])
		for row := range random {
			text := make([]byte, 0, len(row.Value))
			for _, word := range row.Value[:len(row.Value)/wordBytes] {
				text = append(text, vocabulary[int(word)*wordBytes:][:wordBytes]...)
			}
			if !yield(blob[int64]{row.Key, text}) {
				return
			}
		}
	}
	return d
}

// getZstdZipf reads scattered keys from a mapped zstd table, with a cache of 12% of its inflated size. The peer is
// the same table uncompressed.
func getZstdZipf(b *bench) (_ result, err error) {
	keys := intKeys(b.scaled(2_000_000))
	var closers []func() error
	defer func() {
		for _, closeOne := range slices.Backward(closers) {
			err = errors.Join(err, closeOne())
		}
	}()
	w := newWork[int64](b.scaled(getsPerRound / 5))
	draw := drawZipf(scattered(keys))
	warmUp := make([]int64, b.scaled(1_000_000))
	r := seeded(9)
	for i := range warmUp {
		warmUp[i] = draw(r)
	}
	var inflatedBytes int64
	var contenders []contender
	for _, compression := range []schema.Compression{schema.None, schema.Zstd} {
		data, err := newLoneTable(b, keys, textBlobs(keys, compression))
		if err != nil {
			return result{}, err
		}
		closers = append(closers, data.Close)
		if compression == schema.None {
			inflatedBytes = data.bytes
		} else if data.bytes > inflatedBytes*2/3 { // a block that hardly shrinks is stored as it is
			return result{}, fmt.Errorf("zstd has only shrunk the table from %d bytes to %d", inflatedBytes, data.bytes)
		}
		table, err := reader.Open(b.ctx, store.Dir(data.dir), &reader.Options{Cache: reader.NewCache(inflatedBytes * 12 / 100)})
		if err != nil {
			return result{}, err
		}
		closers = append(closers, table.Close)
		if _, err := viewAll[int64](b, table, (*blobValue).digest)(warmUp); err != nil {
			return result{}, err
		}
		contenders = append(contenders, viewer(b, table, w, (*blobValue).digest))
	}
	contenders[0].name = "uncompressed"
	return b.race(w.trial(draw, appendInt, contenders[1], contenders[0]))
}
