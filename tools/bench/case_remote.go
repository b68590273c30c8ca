package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/redis/rueidis"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
)

// A download of the whole table takes ten seconds.
const downloadRounds = 3

// firstRow times a service's start: from nothing to its first row.
func firstRow(b *bench) (result, error) {
	data, err := loadRemoteInts(b)
	if err != nil {
		return result{}, err
	}
	r := data.remote
	w := newWork[int64](1)
	dir := filepath.Join(b.dir, "downloaded")
	ours := contender{name: "cistern", prepare: r.closeTable, run: func() (uint64, error) {
		if err := r.reopen(b.ctx, reader.Options{}); err != nil {
			return 0, err
		}
		return viewer(b, r.table, w, (*blobValue).digest).run()
	}}
	download := contender{name: "download", prepare: emptied(dir), run: func() (uint64, error) {
		if err := r.download(b.ctx, func(name string, body io.Reader) error { return saveAs(filepath.Join(dir, name), body) }); err != nil {
			return 0, err
		}
		table, err := reader.Open(b.ctx, store.Dir(dir), nil)
		if err != nil {
			return 0, err
		}
		defer table.Close()
		return viewer(b, table, w, (*blobValue).digest).run()
	}}
	t := w.trial(uniform(data.keys), appendInt, ours, download)
	t.unit = "start"
	t.rounds = downloadRounds
	result, err := b.race(t)
	return result, errors.Join(err, os.RemoveAll(dir))
}

// coldBatch races 100 scattered keys against just one, each on a table that has only been opened.
func coldBatch(b *bench) (result, error) {
	data, err := loadRemoteInts(b)
	if err != nil {
		return result{}, err
	}
	r := data.remote
	w := newWork[int64](100)
	var rows *reader.Rows[int64, blobValue]
	reopen := func() (err error) {
		if err := r.reopen(b.ctx, reader.Options{}); err != nil {
			return err
		}
		rows, err = reader.Bind[int64, blobValue](r.table)
		return err
	}
	get := func(keys []int64) func() (uint64, error) {
		return func() (digest uint64, _ error) {
			got, _, err := rows.GetMany(b.ctx, keys)
			for i := range got {
				digest = mix(digest, got[i].digest())
			}
			if err == nil && digest != (&work[int64]{encoded: w.encoded[:len(keys)]}).getBlobs(data.bolt) {
				err = errors.New("the rows are not bbolt's")
			}
			return digest, err
		}
	}
	t := w.trial(uniform(data.keys), appendInt,
		contender{name: "cistern", prepare: reopen, run: get(w.keys)},
		contender{name: "single", prepare: reopen, run: get(w.keys[:1]), unchecked: true})
	t.unit = "call"
	t.ops = 1
	return b.race(t)
}

// coldScan races reading every row against a download that does nothing with its bytes.
func coldScan(b *bench) (result, error) {
	data, err := loadRemoteInts(b)
	if err != nil {
		return result{}, err
	}
	var want uint64
	for key, value := data.bolt.seek(nil); key != nil; key, value = data.bolt.next() {
		want = mix(want, ends(value))
	}
	r := data.remote
	reopen := func() error { return r.reopen(b.ctx, reader.Options{}) }
	scan := func() (digest uint64, _ error) {
		rows, err := reader.Bind[int64, blobValue](r.table)
		if err != nil {
			return 0, err
		}
		err = rows.ViewScan(b.ctx, func(row *blobValue) error {
			digest = mix(digest, row.digest())
			return nil
		}, reader.Query{})
		return digest, err
	}
	download := func() (uint64, error) {
		return want, r.download(b.ctx, func(_ string, body io.Reader) error {
			_, err := io.Copy(io.Discard, body)
			return err
		})
	}
	return b.race(trial{unit: "row", ops: len(data.keys), rounds: downloadRounds, contenders: []contender{
		{name: "cistern", prepare: reopen, run: scan}, {name: "download", prepare: r.closeTable, run: download},
	}})
}

// cachedGet has the whole table in the memory cache, and every row in a Redis on loopback.
func cachedGet(b *bench) (_ result, err error) {
	data, err := loadRemoteInts(b)
	if err != nil {
		return result{}, err
	}
	r := data.remote
	if err := r.reopen(b.ctx, reader.Options{Cache: reader.NewCache(4 * data.commit.Bytes)}); err != nil {
		return result{}, err
	}
	defer func() { err = errors.Join(err, r.closeTable()) }()
	snapshot, err := r.table.Snapshot()
	if err == nil {
		err = errors.Join(snapshot.Warm(b.ctx, reader.Query{}), snapshot.Close())
	}
	if err != nil {
		return result{}, err
	}
	redis, err := redisWithRows(b, blobs(data.keys, appendInt))
	if err != nil {
		return result{}, err
	}
	defer redis.stop()

	w := newWork[int64](b.scaled(getsPerRound / 4))
	fromRedis := contender{name: "redis", run: func() (digest uint64, _ error) {
		for _, key := range w.encoded {
			value, err := redis.Do(b.ctx, redis.B().Get().Key(rueidis.BinaryString(key)).Build()).AsBytes()
			if err != nil {
				return 0, err
			}
			digest = mix(digest, ends(value))
		}
		return digest, nil
	}}
	result, err := b.race(w.trial(uniform(data.keys), appendInt,
		viewer(b, r.table, w, (*blobValue).digest), peer("pebble", data.pebble, w.getBlobs), fromRedis))
	if err == nil && r.table.Stats().Memory.Misses > 0 {
		err = errors.New("some rows were not in the cache")
	}
	return result, err
}
