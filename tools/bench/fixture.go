package main

import (
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// dataset is rows in key order, and how a program would keep them in a key-value store.
type dataset[R any] struct {
	rows    iter.Seq[R]
	options writer.Options
	encode  func(row *R, key, value []byte) (k, v []byte)
}

func (d *dataset[R]) pairs(yield func(key, value []byte) bool) {
	var row R
	var key, value []byte
	for row = range d.rows {
		key, value = d.encode(&row, key[:0], value[:0])
		if !yield(key, value) {
			return
		}
	}
}

func (d *dataset[R]) write(ctx context.Context, dir string) (schema.Commit, error) {
	return d.writeTo(ctx, store.Dir(dir))
}

func (d *dataset[R]) writeTo(ctx context.Context, st store.Store) (schema.Commit, error) {
	w, err := writer.New[R](ctx, st, d.options)
	if err != nil {
		return schema.Commit{}, err
	}
	defer w.Close()
	batch := make([]R, 0, 256)
	for row := range d.rows {
		batch = append(batch, row)
		if len(batch) == cap(batch) {
			if err := w.Add(ctx, batch...); err != nil {
				return schema.Commit{}, err
			}
			batch = batch[:0]
		}
	}
	if err := w.Add(ctx, batch...); err != nil {
		return schema.Commit{}, err
	}
	return w.Commit(ctx)
}

// fixture is one dataset in Cistern, Pebble and bbolt.
type fixture struct {
	dir                     string
	commit                  schema.Commit
	pebbleOptions           *pebble.Options
	cisternPages, boltPages pages

	table  *reader.Table
	pebble *pebblePeer
	bolt   *boltPeer
	remote *remote // nil until a case needs it
}

func (f *fixture) path(contender string) string { return filepath.Join(f.dir, contender) }

func newFixture[R any](b *bench, d dataset[R]) (f *fixture, err error) {
	f = &fixture{pebbleOptions: pebbleOptions(pebbleToRead)}
	if f.dir, err = os.MkdirTemp(b.dir, ""); err != nil {
		return nil, err
	}
	if f.commit, err = d.write(b.ctx, f.path("cistern")); err != nil {
		return nil, err
	}
	if err := createPebble(b.ctx, f.path("pebble"), d.pairs, f.pebbleOptions); err != nil {
		return nil, err
	}
	if err := createBolt(f.path("bbolt"), d.pairs); err != nil {
		return nil, err
	}
	if f.cisternPages, err = holdInMemory(b, f.path("cistern/data/*/*.cst")); err != nil {
		return nil, err
	}
	if f.boltPages, err = holdInMemory(b, f.path("bbolt")); err != nil {
		return nil, err
	}
	if err := f.open(b.ctx); err != nil {
		return nil, err
	}
	return f, f.warm(b.ctx)
}

func (f *fixture) open(ctx context.Context) (err error) {
	if f.table, err = reader.Open(ctx, store.Dir(f.path("cistern")), nil); err != nil {
		return err
	}
	if f.pebble, err = openPebble(f.path("pebble"), f.pebbleOptions); err != nil {
		return err
	}
	f.bolt, err = openBolt(f.path("bbolt"))
	return err
}

// warm reads everything once: it fills Pebble's block cache, and maps the others' pages.
func (f *fixture) warm(ctx context.Context) error {
	rows, err := countRows(ctx, f.table)
	if err != nil {
		return err
	}
	for _, peer := range []keyValues{f.pebble, f.bolt} {
		var count int64
		for key, value := peer.seek(nil); key != nil; key, value = peer.next() {
			if ends(value) != 0 { // this touches the value's pages too
				count++
			}
		}
		if count != rows || rows != f.commit.Rows {
			return errors.New("the contenders do not hold the same number of rows")
		}
	}
	return nil
}

func countRows(ctx context.Context, table *reader.Table) (count int64, err error) {
	rows, err := reader.Bind[reader.Key, struct{}](table)
	if err != nil {
		return 0, err
	}
	err = rows.ViewScan(ctx, func(*struct{}) error {
		count++
		return nil
	}, reader.Query{})
	return count, err
}

func (f *fixture) closeAll() error {
	return errors.Join(f.table.Close(), f.pebble.Close(), f.bolt.Close(), f.cisternPages.release(), f.boltPages.release())
}

func (f *fixture) Close() (err error) {
	if f.remote != nil {
		err = f.remote.Close()
	}
	return errors.Join(err, f.closeAll(), os.RemoveAll(f.dir))
}

// peers makes a contender of Pebble and of bbolt.
func (f *fixture) peers(run func(keyValues) uint64) []contender {
	return []contender{peer("pebble", f.pebble, run), peer("bbolt", f.bolt, run)}
}

func peer(name string, kv keyValues, run func(keyValues) uint64) contender {
	return contender{name: name, run: func() (uint64, error) { return run(kv), nil }}
}

// keyed is a fixture and its keys, in order.
type keyed[K any] struct {
	*fixture
	keys []K
}

func loadKeyed[K, R any](b *bench, name string, create func() ([]K, dataset[R])) (*keyed[K], error) {
	return load(b, name, func() (*keyed[K], error) {
		keys, d := create()
		f, err := newFixture(b, d)
		return &keyed[K]{f, keys}, err
	})
}
