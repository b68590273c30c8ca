package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/bench/cstores"
)

// cKeys is a kind of key on which Cistern races the C stores.
type cKeys[K any] struct {
	name      string
	rows      int // at full scale
	generate  func(n int) []K
	encode    func([]byte, K) []byte
	isInteger bool
	// clone puts a key beside the round's others in memory, as the peers' are.
	clone func(K) K
}

var (
	cInts = cKeys[int64]{
		name: "int keys in C stores", rows: 8_000_000, generate: intKeys, isInteger: true,
		encode: func(dst []byte, key int64) []byte { return binary.NativeEndian.AppendUint64(dst, uint64(key)) },
		clone:  func(key int64) int64 { return key },
	}
	cUUIDs = cStrings("UUID keys in C stores", uuidKey)
	cPaths = cStrings("path keys in C stores", pathKey)
)

func cStrings(name string, key func(*rand.Rand) string) cKeys[string] {
	generate := func(n int) []string { return stringKeys(n, key) }
	return cKeys[string]{name: name, rows: 4_000_000, generate: generate, encode: appendString, clone: strings.Clone}
}

// cFixture is one dataset in Cistern, LMDB and tinycdb.
type cFixture[K any] struct {
	dir           string
	keys          []K
	held          pages
	table         *reader.Table
	lmdb, tinycdb cstores.Store
}

func (c *cKeys[K]) load(b *bench) (*cFixture[K], error) {
	if !cstores.Built {
		return nil, fmt.Errorf("%w: %w", errUnavailable, cstores.ErrNotBuilt)
	}
	return load(b, c.name, func() (*cFixture[K], error) {
		f := &cFixture[K]{keys: c.generate(b.scaled(c.rows))}
		if err := c.create(b, f); err != nil {
			return nil, err
		}
		if err := f.open(b); err != nil {
			return nil, err
		}
		return f, c.warm(b, f)
	})
}

func (c *cKeys[K]) create(b *bench, f *cFixture[K]) (err error) {
	if f.dir, err = os.MkdirTemp(b.dir, ""); err != nil {
		return err
	}
	d := blobs(f.keys, c.encode)
	if _, err := d.write(b.ctx, filepath.Join(f.dir, "cistern")); err != nil {
		return err
	}
	if err := cstores.CreateLMDB(filepath.Join(f.dir, "lmdb"), d.pairs, c.isInteger); err != nil {
		return err
	}
	return cstores.CreateCDB(filepath.Join(f.dir, "tinycdb"), d.pairs)
}

func (f *cFixture[K]) open(b *bench) (err error) {
	for _, pattern := range []string{"cistern/data/*/*.cst", "lmdb", "tinycdb"} {
		held, err := holdInMemory(b, filepath.Join(f.dir, pattern))
		if err != nil {
			return err
		}
		f.held = append(f.held, held...)
	}
	if f.table, err = reader.Open(b.ctx, store.Dir(filepath.Join(f.dir, "cistern")), nil); err != nil {
		return err
	}
	if f.lmdb, err = cstores.OpenLMDB(filepath.Join(f.dir, "lmdb")); err != nil {
		return err
	}
	f.tinycdb, err = cstores.OpenCDB(filepath.Join(f.dir, "tinycdb"))
	return err
}

// warm reads a key of every page from each store, which maps the pages, and has Cistern check its blocks.
func (c *cKeys[K]) warm(b *bench, f *cFixture[K]) error {
	const rowsInAPage = 16 // at least
	var keys []K
	var encoded [][]byte
	for page := range slices.Chunk(f.keys, rowsInAPage) {
		keys = append(keys, page[0])
		encoded = append(encoded, c.encode(nil, page[0]))
	}
	var packed cstores.Keys
	packed.Set(encoded)
	_, ourErr := viewAll[K](b, f.table, (*blobValue).digest)(keys)
	_, lmdbErr := f.lmdb.Digest(&packed, false)
	_, tinycdbErr := f.tinycdb.Digest(&packed, false)
	return errors.Join(ourErr, lmdbErr, tinycdbErr)
}

func (f *cFixture[K]) Close() error {
	return errors.Join(f.table.Close(), f.lmdb.Close(), f.tinycdb.Close(), f.held.release(), os.RemoveAll(f.dir))
}

// race pits a way of reading keys from Cistern against the loops in C.
func (c *cKeys[K]) race(b *bench, chained bool, ours func(*reader.Table) func([]K) (uint64, error)) (result, error) {
	f, err := c.load(b)
	if err != nil {
		return result{}, err
	}
	w := newWork[K](b.scaled(getsPerRound))
	var packed cstores.Keys
	read := ours(f.table)
	t := w.trial(func(r *rand.Rand) K { return c.clone(uniform(f.keys)(r)) }, c.encode,
		contender{name: "cistern", run: func() (uint64, error) { return read(w.keys) }},
		contender{name: "lmdb", run: func() (uint64, error) { return f.lmdb.Digest(&packed, chained) }},
		contender{name: "tinycdb", run: func() (uint64, error) { return f.tinycdb.Digest(&packed, chained) }})
	drawKeys := t.draw
	t.draw = func(r *rand.Rand) {
		drawKeys(r)
		packed.Set(w.encoded)
	}
	return b.race(t)
}

func (c *cKeys[K]) get(b *bench) (result, error) {
	return c.race(b, false, func(table *reader.Table) func([]K) (uint64, error) { return viewAll[K](b, table, (*blobValue).digest) })
}

func (c *cKeys[K]) chained(b *bench) (result, error) {
	return c.race(b, true, func(table *reader.Table) func([]K) (uint64, error) { return viewChained[K](b, table) })
}

// batch gives the peers, which have no batch call, a loop of gets that copy nothing.
func (c *cKeys[K]) batch(b *bench) (result, error) {
	return c.race(b, false, func(table *reader.Table) func([]K) (uint64, error) { return getBatchesOf[K](b, table, 500) })
}

// opaqueZero is a variable, so that a key's position can depend on a digest and still not change.
var opaqueZero uint64

// viewChained is viewAll with each key waiting for the last row.
func viewChained[K any](b *bench, table *reader.Table) func([]K) (uint64, error) {
	rows, bindErr := reader.Bind[K, blobValue](table)
	return func(keys []K) (digest uint64, _ error) {
		if bindErr != nil {
			return 0, bindErr
		}
		use := func(row *blobValue) error {
			digest = mix(digest, row.digest())
			return nil
		}
		for i := range keys {
			if found, err := rows.View(b.ctx, keys[i+int(digest&opaqueZero)], use); !found {
				return 0, errors.Join(err, errAbsent)
			}
		}
		return digest, nil
	}
}
