package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
)

const (
	// diskKeyStride is several blocks' worth of rows, so that no get finds its block in memory or reads ahead.
	diskKeyStride = 1000
	// A round of gets from MinIO is this short, or the case would take minutes.
	farGetsPerRound = 4
)

// diskTable is a table on MinIO, all of which is in a cache directory.
type diskTable struct {
	*loneTable
	remote   *remote
	cacheDir string
	spaced   []int64
}

func loadDiskTable(b *bench) (*diskTable, error) {
	if err := needProgram("minio"); err != nil {
		return nil, err
	}
	return load(b, "a table in a cache directory", func() (_ *diskTable, err error) {
		keys := intKeys(b.scaled(2_000_000))
		d := &diskTable{cacheDir: filepath.Join(b.dir, "cache")}
		for i := 0; i < len(keys); i += diskKeyStride {
			d.spaced = append(d.spaced, keys[i])
		}
		if d.loneTable, err = newLoneTable(b, keys, blobs(keys, appendInt)); err != nil {
			return nil, err
		}
		if d.remote, err = newRemote(b.ctx, d.dir); err != nil {
			return nil, err
		}
		table, err := openWarmed(b, d.remote.near, reader.Options{CacheDir: d.cacheDir}, (*reader.Snapshot).Warm)
		if err != nil {
			return nil, errors.Join(err, d.Close())
		}
		return d, table.Close()
	})
}

func (d *diskTable) Close() error {
	return errors.Join(d.remote.Close(), d.loneTable.Close(), os.RemoveAll(d.cacheDir))
}

type warmFunc func(*reader.Snapshot, context.Context, ...reader.Query) error

func openWarmed(b *bench, st store.Store, options reader.Options, warm warmFunc) (*reader.Table, error) {
	options.Poll = -1
	table, err := reader.Open(b.ctx, st, &options)
	if err != nil {
		return nil, err
	}
	snapshot, err := table.Snapshot()
	if err == nil {
		err = errors.Join(warm(snapshot, b.ctx, reader.Query{}), snapshot.Close())
	}
	if err != nil {
		return nil, errors.Join(err, table.Close())
	}
	return table, nil
}

// missingGets is a contender whose table has only its indexes in memory at the start of each turn.
type missingGets struct {
	b       *bench
	store   store.Store
	options reader.Options
	// reads returns how many the tier under test has answered.
	reads func(reader.Stats) int64
	table *reader.Table
}

func (g *missingGets) close() error {
	if g.table == nil {
		return nil
	}
	return g.table.Close()
}

func (g *missingGets) reopen() (err error) {
	if err := g.close(); err != nil {
		return err
	}
	g.table, err = openWarmed(g.b, g.store, g.options, (*reader.Snapshot).WarmIndexes)
	return err
}

// get fails unless each key costs one read of the tier under test, and none of another.
func (g *missingGets) get(keys []int64) (digest uint64, took time.Duration, err error) {
	view := viewAll[int64](g.b, g.table, (*blobValue).digest)
	before := g.table.Stats()
	began := time.Now()
	digest, err = view(keys)
	took = time.Since(began)
	after := g.table.Stats()
	reads := g.reads(after) - g.reads(before)
	all := after.Disk.Hits + after.Store.Requests - before.Disk.Hits - before.Store.Requests
	if err == nil && (reads != int64(len(keys)) || all != reads) {
		err = fmt.Errorf("%d gets made %d reads, and %d of the tier under test", len(keys), all, reads)
	}
	return digest, took, err
}

// contender gets some of a round's keys, checks them against the mapped table, and scales its time to all of them.
func (g *missingGets) contender(name string, keys []int64, count int, mapped *reader.Table) contender {
	var digest uint64
	var took time.Duration
	return contender{
		name: name, prepare: g.reopen, unchecked: true,
		run: func() (_ uint64, err error) {
			digest, took, err = g.get(keys[:count])
			return digest, err
		},
		took: func() (time.Duration, error) {
			want, err := viewAll[int64](g.b, mapped, (*blobValue).digest)(keys[:count])
			if err == nil && digest != want {
				err = errors.New("the rows are not those of the mapped table")
			}
			return took * time.Duration(len(keys)) / time.Duration(count), err
		},
	}
}

// diskGet races gets that hit the disk tier against gets that each make one request of MinIO.
func diskGet(dropPageCache bool) func(*bench) (result, error) {
	return func(b *bench) (_ result, err error) {
		d, err := loadDiskTable(b)
		if err != nil {
			return result{}, err
		}
		mapped, err := reader.Open(b.ctx, store.Dir(d.dir), nil)
		if err != nil {
			return result{}, err
		}
		disk := &missingGets{b: b, store: d.remote.store, options: reader.Options{CacheDir: d.cacheDir}, reads: func(s reader.Stats) int64 { return s.Disk.Hits }}
		far := &missingGets{b: b, store: d.remote.store, reads: func(s reader.Stats) int64 { return s.Store.Requests }}
		defer func() { err = errors.Join(err, disk.close(), far.close(), mapped.Close()) }()

		keys := d.spaced
		ours := disk.contender("cistern", keys, len(keys), mapped)
		ours.prepare = func() error {
			setPageCache := readIntoPageCache
			if dropPageCache {
				setPageCache = dropFromPageCache
			}
			return errors.Join(disk.reopen(), eachFile(d.cacheDir, func(path string, _ fs.FileInfo) error { return setPageCache(path) }))
		}
		return withoutAllocations(b.race(trial{
			unit: "key", ops: len(keys),
			draw: func(r *rand.Rand) {
				r.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
			},
			contenders: []contender{ours, far.contender("minio", keys, min(farGetsPerRound, len(keys)), mapped)},
		}))
	}
}

func readIntoPageCache(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, file)
	return errors.Join(err, file.Close())
}
