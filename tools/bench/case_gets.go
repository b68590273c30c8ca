package main

import (
	"bytes"
	"math/rand/v2"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/reader"
)

func raceBlobs[K any](b *bench, data *keyed[K], pick func(*rand.Rand) K, encode func([]byte, K) []byte) (result, error) {
	w := newWork[K](b.scaled(getsPerRound))
	return raceWithFloor(b, data.fixture, w.trial(pick, encode, viewer(b, data.table, w, (*blobValue).digest)), w.getBlobs)
}

func raceWithFloor(b *bench, f *fixture, t trial, peerRun func(keyValues) uint64) (result, error) {
	t.contenders = append(append(t.contenders, f.peers(peerRun)...), f.cisternPages.floor(t.ops))
	return b.race(t)
}

func getInt(b *bench) (result, error)    { return raceInts(b, loadInts) }
func getHashed(b *bench) (result, error) { return raceInts(b, loadHashes) }

func raceInts(b *bench, load func(*bench) (*keyed[int64], error)) (result, error) {
	data, err := load(b)
	if err != nil {
		return result{}, err
	}
	return raceBlobs(b, data, uniform(data.keys), appendInt)
}

func getZipf(b *bench) (result, error) {
	data, err := loadInts(b)
	if err != nil {
		return result{}, err
	}
	return raceBlobs(b, data, zipf(data.keys, 1.01), appendInt)
}

func getString(b *bench) (result, error) { return raceStrings(b, "string keys", 5_000_000, hexKey) }
func getURL(b *bench) (result, error)    { return raceStrings(b, "URL keys", 5_000_000, urlKey) }

func raceStrings(b *bench, name string, n int, key func(*rand.Rand) string) (result, error) {
	data, err := loadStrings(b, name, n, key)
	if err != nil {
		return result{}, err
	}
	// A copy lies beside the round's other keys in memory, as the peers' encoded keys do.
	return raceBlobs(b, data, func(r *rand.Rand) string { return strings.Clone(uniform(data.keys)(r)) }, appendString)
}

func getWides(w *work[int64]) func(keyValues) uint64 {
	return func(kv keyValues) (digest uint64) {
		var row wideRow[[]byte]
		for i, key := range w.encoded {
			row.decode(w.keys[i], kv.get(key))
			digest = mix(digest, row.digest())
		}
		return digest
	}
}

func getWide(b *bench) (result, error) {
	data, err := loadWide(b)
	if err != nil {
		return result{}, err
	}
	w := newWork[int64](b.scaled(getsPerRound))
	ours := viewer(b, data.table, w, (*wideRow[[]byte]).digest)
	return raceWithFloor(b, data.fixture, w.trial(uniform(data.keys), appendInt, ours), getWides(w))
}

// kept stands for a caller that holds on to a row, so that the compiler cannot spare a peer its copies.
var kept wideRow[string]

func getTyped(b *bench) (result, error) {
	data, err := loadWide(b)
	if err != nil {
		return result{}, err
	}
	rows, err := reader.Bind[int64, wideRow[string]](data.table)
	if err != nil {
		return result{}, err
	}
	w := newWork[int64](b.scaled(getsPerRound))
	ours := contender{name: "cistern", run: func() (digest uint64, err error) {
		for _, key := range w.keys {
			if kept, _, err = rows.Get(b.ctx, key); err != nil {
				return 0, err
			}
			digest = mix(digest, kept.digest())
		}
		return digest, nil
	}}
	return raceWithFloor(b, data.fixture, w.trial(uniform(data.keys), appendInt, ours), func(kv keyValues) (digest uint64) {
		for i, key := range w.encoded {
			kept.decode(w.keys[i], kv.get(key))
			kept.Shape = bytes.Clone(kept.Shape)
			digest = mix(digest, kept.digest())
		}
		return digest
	})
}

func getComposite(b *bench) (result, error) {
	data, err := loadTrips(b)
	if err != nil {
		return result{}, err
	}
	w := newWork[tripKey](b.scaled(getsPerRound))
	ours := viewer(b, data.table, w, (*trip).digest)
	return raceWithFloor(b, data.fixture, w.trial(uniform(data.keys), appendTripKey, ours), func(kv keyValues) (digest uint64) {
		var row trip
		for _, key := range w.encoded {
			row.decode(key, kv.get(key))
			digest = mix(digest, row.digest())
		}
		return digest
	})
}

func miss(b *bench) (result, error) {
	data, err := loadInts(b)
	if err != nil {
		return result{}, err
	}
	rows, err := reader.Bind[int64, blobValue](data.table)
	if err != nil {
		return result{}, err
	}
	w := newWork[int64](b.scaled(getsPerRound))
	ours := contender{name: "cistern", run: func() (digest uint64, err error) {
		use := func(row *blobValue) error {
			digest = mix(digest, row.digest())
			return nil
		}
		for i := 0; i < len(w.keys) && err == nil; i++ {
			_, err = rows.View(b.ctx, w.keys[i], use)
		}
		return digest, err
	}}
	absent := func(r *rand.Rand) int64 { return uniform(data.keys)(r) + 1 }
	return b.race(w.trial(absent, appendInt, ours, peer("pebble", data.pebble.forMisses(), w.getBlobs), peer("bbolt", data.bolt, w.getBlobs)))
}

// batch gives the peers, which have no batch call, a loop of gets that copy nothing.
func batch(b *bench) (result, error) {
	data, err := loadInts(b)
	if err != nil {
		return result{}, err
	}
	w := newWork[int64](b.scaled(getsPerRound))
	get := getBatches(b, data.table, 32)
	ours := contender{name: "cistern", run: func() (uint64, error) { return get(w.keys) }}
	return b.race(w.trial(uniform(data.keys), appendInt, append([]contender{ours}, data.peers(w.getBlobs)...)...))
}

// threads races two goroutines, which share one Rows and take half the keys each, against one.
func threads(b *bench) (result, error) {
	data, err := loadInts(b)
	if err != nil {
		return result{}, err
	}
	w := newWork[int64](b.scaled(2 * getsPerRound))
	view := viewAll[int64](b, data.table, (*blobValue).digest)
	halves := func(goroutines int) func() (uint64, error) {
		return func() (uint64, error) {
			var digests [2]uint64
			var group errgroup.Group
			group.SetLimit(goroutines)
			for i, keys := range [][]int64{w.keys[:len(w.keys)/2], w.keys[len(w.keys)/2:]} {
				group.Go(func() (err error) {
					digests[i], err = view(keys)
					return err
				})
			}
			err := group.Wait()
			return mix(digests[0], digests[1]), err
		}
	}
	return b.race(w.trial(uniform(data.keys), appendInt, contender{name: "cistern", run: halves(2)}, contender{name: "single", run: halves(1)}))
}
