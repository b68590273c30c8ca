package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
)

// tripCounter counts the longest chain of reads in which each began after the last had ended.
type tripCounter struct {
	store.Store
	mu    sync.Mutex
	trips int
}

func (c *tripCounter) travel() {
	c.mu.Lock()
	before := c.trips
	c.mu.Unlock()
	time.Sleep(linkDelay) // so that reads which are sent together overlap
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trips = max(c.trips, before+1)
}

func (c *tripCounter) ReadAt(ctx context.Context, name string, p []byte, off int64) error {
	c.travel()
	return c.Store.ReadAt(ctx, name, p, off)
}

func (c *tripCounter) Load(ctx context.Context, name string) ([]byte, string, error) {
	c.travel()
	return c.Store.Load(ctx, name)
}

// unhinted shows a table as a writer that knows no hints would have left it.
type unhinted struct {
	store.Store
	objects map[string][]byte
}

func withoutHints(ctx context.Context, st store.Store) (*unhinted, error) {
	u := &unhinted{st, map[string][]byte{}}
	current, err := catalog.Current(ctx, st)
	if err != nil {
		return nil, err
	}
	indexes, err := current.LoadLayers(ctx, st)
	if err != nil {
		return nil, err
	}
	for i, index := range indexes {
		index.DropRootCopies()
		path := current.Layers[i].Path
		if u.objects[path], err = index.Encode(); err != nil {
			return nil, err
		}
		current.Layers[i].Ref = format.RefTo(path, u.objects[path])
	}
	manifest, err := current.Encode()
	u.objects[current.Ref.Path] = manifest
	u.objects[format.PointerPath] = format.EncodePointer(format.RefTo(current.Ref.Path, manifest))
	return u, err
}

func (u *unhinted) ReadAt(ctx context.Context, name string, p []byte, off int64) error {
	if data, found := u.objects[name]; found {
		copy(p, data[off:])
		return nil
	}
	return u.Store.ReadAt(ctx, name, p, off)
}

func (u *unhinted) Load(_ context.Context, name string) ([]byte, string, error) {
	return u.objects[name], "", nil
}

// againstNoHints measures a table, and as its peer the same table with no hints.
func againstNoHints(b *bench, dir, unit string, measure func(store.Store) (int, error)) (result, error) {
	peer, err := withoutHints(b.ctx, store.Dir(dir))
	if err != nil {
		return result{}, err
	}
	ours, ourErr := measure(store.Dir(dir))
	theirs, theirErr := measure(peer)
	return result{unit: unit, series: []series{
		{name: "cistern", samples: []float64{float64(ours)}}, {name: "no-hints", samples: []float64{float64(theirs)}},
	}}, errors.Join(ourErr, theirErr)
}

// firstRowTrips counts the round trips of firstRow.
func firstRowTrips(b *bench) (result, error) {
	data, err := loadInts(b)
	if err != nil {
		return result{}, err
	}
	return againstNoHints(b, data.path("cistern"), "round trips", func(st store.Store) (int, error) {
		counter := &tripCounter{Store: st}
		table, err := reader.Open(b.ctx, counter, &reader.Options{Poll: -1})
		if err != nil {
			return 0, err
		}
		w := newWork[int64](1)
		w.keys[0] = data.keys[len(data.keys)/2]
		_, err = viewer(b, table, w, (*blobValue).digest).run()
		err = errors.Join(err, table.Close())
		return counter.trips, err
	})
}

// pollBytes gives the size of the pointer, which is all that a poll reads, of a table with some number of layers.
func pollBytes(layers int) func(*bench) (result, error) {
	return func(b *bench) (_ result, err error) {
		dir := filepath.Join(b.dir, "polled")
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
		rows := blobs(intKeys(100), appendInt)
		rows.options.Append = true
		rows.options.NoCompact = true
		for range layers {
			if _, err := rows.write(b.ctx, dir); err != nil {
				return result{}, err
			}
		}
		return againstNoHints(b, dir, "bytes", func(st store.Store) (int, error) {
			pointer, _, err := st.Load(b.ctx, format.PointerPath)
			return len(pointer), err
		})
	}
}
