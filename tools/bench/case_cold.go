package main

import (
	"errors"
	"io/fs"
)

// getCold opens each store with none of it in memory, and gets keys too few to share a block.
func getCold(b *bench) (result, error) {
	data, err := loadInts(b)
	if err != nil {
		return result{}, err
	}
	dropCaches := func() error {
		if err := data.closeAll(); err != nil {
			return err
		}
		err := eachFile(data.dir, func(path string, _ fs.FileInfo) error { return dropFromPageCache(path) })
		return errors.Join(err, data.open(b.ctx))
	}
	w := newWork[int64](b.scaled(1000))
	r, err := b.race(w.trial(uniform(data.keys), appendInt,
		contender{name: "cistern", prepare: dropCaches, run: func() (uint64, error) { return viewer(b, data.table, w, (*blobValue).digest).run() }},
		contender{name: "pebble", prepare: dropCaches, run: func() (uint64, error) { return w.getBlobs(data.pebble), nil }},
		contender{name: "bbolt", prepare: dropCaches, run: func() (uint64, error) { return w.getBlobs(data.bolt), nil }},
	))
	return r, errors.Join(err, b.unload()) // it is no longer warm
}
