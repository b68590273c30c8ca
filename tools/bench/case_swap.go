package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/reader"
)

const (
	swapReaders = 32
	swapRounds  = 3
	// The table is this many times the cache.
	cacheShare = 10
)

// rebuilt is a table on MinIO with two versions, whose blocks end at different keys.
type rebuilt struct {
	*remote
	keys   []int64 // those in both
	budget int64
	// serving is the version whose rows are current.
	serving int64
}

func loadRebuilt(b *bench) (*rebuilt, error) {
	if err := needProgram("minio"); err != nil {
		return nil, err
	}
	return load(b, "two versions", func() (*rebuilt, error) {
		dir := filepath.Join(b.dir, "rebuilt")
		keys := intKeys(b.scaled(6_500_000))
		r := seeded(7)
		defer os.RemoveAll(dir)
		first := blobs(keys, appendInt)
		commit, err := first.write(b.ctx, dir)
		if err != nil {
			return nil, err
		}
		keys = slices.DeleteFunc(keys, func(int64) bool { return r.IntN(20) == 0 })
		second := blobs(keys, appendInt)
		if _, err := second.write(b.ctx, dir); err != nil {
			return nil, err
		}
		remote, err := newRemote(b.ctx, dir)
		return &rebuilt{remote, keys, commit.Bytes / cacheShare, 2}, err
	})
}

// readZipf has many goroutines get Zipf keys for as long as more says to, and returns the percentage that missed.
func (d *rebuilt) readZipf(ctx context.Context, more func() bool) (float64, error) {
	rows, err := reader.Bind[int64, blobValue](d.table)
	if err != nil {
		return 0, err
	}
	before := d.table.Stats().Memory
	var readers errgroup.Group
	for range swapReaders {
		readers.Go(func() error {
			pick := zipf(d.keys, 1.2)
			r := rand.New(rand.NewPCG(rand.Uint64(), 0))
			for more() {
				if _, found, err := rows.Get(ctx, pick(r)); !found {
					return errors.Join(err, errAbsent)
				}
			}
			return nil
		})
	}
	err = readers.Wait()
	after := d.table.Stats().Memory
	misses := float64(after.Misses - before.Misses)
	return 100 * misses / (misses + float64(after.Hits-before.Hits)), err
}

// times returns a function that is true for its first n calls, from any goroutines.
func times(n int) func() bool {
	var done atomic.Int64
	return func() bool { return done.Add(1) <= int64(n) }
}

// missesAroundSwap fills the cache, and gives the miss rates before a swap under load and just after it.
func (d *rebuilt) missesAroundSwap(b *bench, options reader.Options) (steady, after float64, err error) {
	options.Cache = reader.NewCache(d.budget)
	if err := d.reopen(b.ctx, options); err != nil {
		return 0, 0, err
	}
	for _, reads := range []int{60_000, 20_000} {
		if steady, err = d.readZipf(b.ctx, times(b.scaled(reads))); err != nil {
			return 0, 0, err
		}
	}
	var swapped atomic.Bool
	var swap errgroup.Group
	swap.Go(func() error {
		defer swapped.Store(true)
		d.serving = 3 - d.serving // the other of versions 1 and 2
		if _, err := admin.Rollback(b.ctx, d.near, &admin.RollbackOptions{To: d.serving}); err != nil {
			return err
		}
		return d.table.Refresh(b.ctx)
	})
	_, err = d.readZipf(b.ctx, func() bool { return !swapped.Load() })
	if err = errors.Join(err, swap.Wait()); err != nil {
		return 0, 0, err
	}
	after, err = d.readZipf(b.ctx, times(b.scaled(2000)))
	return steady, after, err
}

// swap compares the miss rate just after a swap with the steady one, and with that after a swap with no warming.
func swap(b *bench) (result, error) {
	d, err := loadRebuilt(b)
	if err != nil {
		return result{}, err
	}
	r := result{unit: "% missed", series: []series{{name: "cistern"}, {name: "steady"}, {name: "unwarmed"}}}
	for range min(b.rounds, swapRounds) {
		steady, warmed, err := d.missesAroundSwap(b, reader.Options{})
		if err != nil {
			return r, err
		}
		_, unwarmed, err := d.missesAroundSwap(b, reader.Options{Warm: -1})
		if err != nil {
			return r, err
		}
		for i, rate := range []float64{warmed, steady, unwarmed} {
			r.series[i].samples = append(r.series[i].samples, rate)
		}
	}
	return r, nil
}

// cacheHeap compares the live heap with the cache's budget, as batches of scattered keys turn the cache over.
func cacheHeap(b *bench) (result, error) {
	d, err := loadRebuilt(b)
	if err == nil {
		err = d.closeTable()
	}
	if err != nil {
		return result{}, err
	}
	before := liveHeap()
	if err := d.reopen(b.ctx, reader.Options{Cache: reader.NewCache(d.budget)}); err != nil {
		return result{}, err
	}
	rows, err := reader.Bind[int64, blobValue](d.table)
	if err != nil {
		return result{}, err
	}
	var most float64
	keys := make([]int64, b.scaled(1000))
	r := seeded(8)
	for range 12 {
		for i := range keys {
			keys[i] = uniform(d.keys)(r)
		}
		if _, _, err := rows.GetMany(b.ctx, keys); err != nil {
			return result{}, err
		}
		most = max(most, liveHeap()-before)
	}
	const mebibyte = 1 << 20
	return result{unit: "MiB", series: []series{
		{name: "cistern", samples: []float64{most / mebibyte}}, {name: "budget", samples: []float64{float64(d.budget) / mebibyte}},
	}}, nil
}
