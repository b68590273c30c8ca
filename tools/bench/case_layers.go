package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
)

// layeredGet asks for keys of the bottom layer, under 15 that each have a hundredth as many, from all over the range.
// Pebble has only the bottom's, in one level.
func layeredGet(b *bench) (_ result, err error) {
	data, err := loadInts(b)
	if err != nil {
		return result{}, err
	}
	dir := data.path("layered")
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := linkTable(data.path("cistern"), dir); err != nil {
		return result{}, err
	}
	for layer := range 15 {
		var keys []int64
		for i := layer; i < len(data.keys); i += 100 {
			keys = append(keys, data.keys[i]+1)
		}
		d := blobs(keys, appendInt)
		d.options.Append, d.options.NoCompact = true, true
		if _, err := d.write(b.ctx, dir); err != nil {
			return result{}, err
		}
	}
	table, err := reader.Open(b.ctx, store.Dir(dir), nil)
	if err != nil {
		return result{}, err
	}
	defer table.Close()
	if _, err := countRows(b.ctx, table); err != nil {
		return result{}, err
	}
	w := newWork[int64](b.scaled(getsPerRound))
	alone := viewer(b, data.table, w, (*blobValue).digest)
	alone.name = "one-layer"
	return b.race(w.trial(uniform(data.keys), appendInt, viewer(b, table, w, (*blobValue).digest), peer("pebble", data.pebble, w.getBlobs), alone))
}

// monthly is the traversals as a layer for each month, and one of those months by itself.
type monthly struct {
	dir   string
	rows  int
	edges int64
}

const loneMonth = 17

func (m *monthly) Close() error            { return os.RemoveAll(m.dir) }
func (m *monthly) path(name string) string { return filepath.Join(m.dir, name) }

func loadMonthly(b *bench) (*monthly, error) {
	return load(b, "monthly layers", func() (*monthly, error) {
		m, d := &monthly{dir: filepath.Join(b.dir, "monthly")}, trips(b.scaled(10_000_000))
		var byMonth [months][]trip
		for t := range d.rows {
			month := t.month()
			byMonth[month], m.rows, m.edges = append(byMonth[month], t), m.rows+1, t.Edge+1
		}
		_, err := d.write(b.ctx, m.path("one-layer"))
		d.options.Append, d.options.NoCompact = true, true
		for month := 0; month < months && err == nil; month++ {
			d.rows = slices.Values(byMonth[month])
			if _, err = d.write(b.ctx, m.path("cistern")); err == nil && month == loneMonth {
				_, err = d.write(b.ctx, m.path("month"))
			}
		}
		return m, err
	})
}

// countingStore cannot be mapped, so each piece is a request.
type countingStore struct {
	store.Store
	reads atomic.Int64
}

func (s *countingStore) ReadAt(ctx context.Context, name string, p []byte, off int64) error {
	s.reads.Add(1)
	return s.Store.ReadAt(ctx, name, p, off)
}

func digestTrips(ctx context.Context, table *reader.Table, queries ...reader.Query) (uint64, error) {
	return digestScan(ctx, table, (*trip).digest, queries...)
}

// layeredWindow counts the requests for a month of 100 edges, one after another, once the table is open.
func layeredWindow(b *bench) (result, error) {
	m, err := loadMonthly(b)
	if err != nil {
		return result{}, err
	}
	r := result{unit: "requests", series: []series{{name: "cistern"}, {name: "month"}}}
	from, to := reader.Key{startOf(loneMonth)}, reader.Key{startOf(loneMonth + 1)}
	for range b.rounds {
		seed := rand.Uint64()
		var digests [2]uint64
		for i := range r.series {
			s, st, random := &r.series[i], &countingStore{Store: store.Dir(m.path(r.series[i].name))}, seeded(seed)
			table, err := reader.Open(b.ctx, st, &reader.Options{Poll: -1})
			if err != nil {
				return r, err
			}
			st.reads.Store(0)
			for edge := 0; edge < 100 && err == nil; edge++ {
				var digest uint64
				digest, err = digestTrips(b.ctx, table, reader.Query{Prefix: reader.Key{random.Int64N(m.edges)}, From: from, To: to})
				digests[i] = mix(digests[i], digest)
			}
			s.samples = append(s.samples, float64(st.reads.Load()))
			if err = errors.Join(err, table.Close()); err != nil {
				return r, err
			}
		}
		if digests[0] != digests[1] {
			return r, errors.New("the layers and the month alone disagree")
		}
	}
	return r, nil
}

// layeredScan reads every row. The months interleave, so nearly each row comes from another layer than the last.
func layeredScan(b *bench) (result, error) {
	m, err := loadMonthly(b)
	if err != nil {
		return result{}, err
	}
	t := trial{unit: "row", ops: m.rows, rounds: 3}
	for _, name := range []string{"cistern", "one-layer"} {
		table, err := reader.Open(b.ctx, store.Dir(m.path(name)), nil)
		if err != nil {
			return result{}, err
		}
		defer table.Close()
		t.contenders = append(t.contenders, contender{name: name, run: func() (uint64, error) { return digestTrips(b.ctx, table, reader.Query{}) }})
	}
	return b.race(t)
}

func compactMonths(b *bench) (result, error) {
	m, err := loadMonthly(b)
	if err != nil {
		return result{}, err
	}
	dir := m.path("compacted")
	return b.race(trial{unit: "row", ops: m.rows, rounds: 3, contenders: []contender{{
		name:    "cistern",
		prepare: func() error { return errors.Join(os.RemoveAll(dir), linkTable(m.path("cistern"), dir)) },
		run: func() (uint64, error) {
			commit, err := admin.Compact(b.ctx, store.Dir(dir), &admin.CompactOptions{Full: true})
			if err == nil && (commit.Unchanged || commit.Rows != int64(m.rows)) {
				err = errors.New("the compaction does not have every row")
			}
			return 0, err
		},
	}}})
}
