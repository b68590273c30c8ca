package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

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
		d.options.Append = true
		d.options.NoCompact = true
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
		m := &monthly{dir: filepath.Join(b.dir, "monthly")}
		d := trips(b.scaled(10_000_000))
		var lone []trip
		for t := range d.rows {
			m.rows++
			m.edges = t.Edge + 1
			if t.month() == loneMonth {
				lone = append(lone, t)
			}
		}
		if _, err := d.write(b.ctx, m.path("one-layer")); err != nil {
			return nil, err
		}
		if err := appendMonths(b, d, m.path("cistern")); err != nil {
			return nil, err
		}
		d.rows = slices.Values(lone)
		_, err := d.write(b.ctx, m.path("month"))
		return m, err
	})
}

// appendMonths writes a layer for each month.
func appendMonths(b *bench, d dataset[trip], dir string) error {
	var byMonth [months][]trip
	for t := range d.rows {
		month := t.month()
		byMonth[month] = append(byMonth[month], t)
	}
	d.options.Append = true
	d.options.NoCompact = true
	for _, rows := range byMonth {
		d.rows = slices.Values(rows)
		if _, err := d.write(b.ctx, dir); err != nil {
			return err
		}
	}
	return nil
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
	for range b.rounds {
		seed := rand.Uint64()
		var digests [2]uint64
		for i := range r.series {
			s := &r.series[i]
			requests, err := countColdRequests(b, m.path(s.name), func(table *reader.Table) (err error) {
				digests[i], err = digestWindows(b.ctx, table, seeded(seed), m.edges)
				return err
			})
			if err != nil {
				return r, err
			}
			s.samples = append(s.samples, float64(requests))
		}
		if digests[0] != digests[1] {
			return r, errors.New("the layers and the month alone disagree")
		}
	}
	return r, nil
}

func digestWindows(ctx context.Context, table *reader.Table, r *rand.Rand, edges int64) (digest uint64, _ error) {
	query := reader.Query{From: reader.Key{startOf(loneMonth)}, To: reader.Key{startOf(loneMonth + 1)}}
	for range 100 {
		query.Prefix = reader.Key{r.Int64N(edges)}
		window, err := digestTrips(ctx, table, query)
		if err != nil {
			return 0, err
		}
		digest = mix(digest, window)
	}
	return digest, nil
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
