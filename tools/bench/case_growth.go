package main

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
)

// The growth cases compare a table with one of a tenth of its rows, the peer "tenth". A ratio of 1 is flat.
type growth struct {
	dir  string
	keys [2][]int64 // unsorted
}

var growthNames = [2]string{"cistern", "tenth"}

func (g *growth) Close() error      { return os.RemoveAll(g.dir) }
func (g *growth) path(i int) string { return filepath.Join(g.dir, growthNames[i]) }

func (g *growth) write(b *bench, i int) error {
	d := blobs(g.keys[i], appendInt)
	_, err := d.write(b.ctx, g.path(i))
	return err
}

func loadGrowth(b *bench) (*growth, error) {
	return load(b, "two sizes", func() (*growth, error) {
		n := b.scaled(2_000_000)
		g := &growth{filepath.Join(b.dir, "growth"), [2][]int64{shuffled(intKeys(10 * n)), shuffled(intKeys(n))}}
		return g, errors.Join(g.write(b, 0), g.write(b, 1))
	})
}

func (g *growth) race(b *bench, t trial, prepare func(i int) func() error, run func(i int) error) (result, error) {
	for i, name := range growthNames {
		t.contenders = append(t.contenders, contender{name: name, prepare: prepare(i), run: func() (uint64, error) { return 0, run(i) }})
	}
	return b.race(t)
}

// growthBuild gives the time for each row, which n log n would let rise by a sixth.
func growthBuild(b *bench) (result, error) {
	g, err := loadGrowth(b)
	if err != nil {
		return result{}, err
	}
	r, err := g.race(b, trial{unit: "row", ops: 1, rounds: 3},
		func(i int) func() error { return emptied(g.path(i)) }, func(i int) error { return g.write(b, i) })
	for i, s := range r.series {
		for round := range s.samples {
			s.samples[round] /= float64(len(g.keys[i]))
		}
	}
	return withoutAllocations(r, err)
}

func growthOpen(b *bench) (result, error) {
	const opens = 200
	g, err := loadGrowth(b)
	if err != nil {
		return result{}, err
	}
	return g.race(b, trial{unit: "open", ops: opens}, func(int) func() error { return nil }, func(i int) error {
		for range opens {
			table, err := reader.Open(b.ctx, store.Dir(g.path(i)), nil)
			if err != nil {
				return err
			}
			if err := table.Close(); err != nil {
				return err
			}
		}
		return nil
	})
}

// growthHeap gives the heap that an open table holds once every block has been read.
func growthHeap(b *bench) (result, error) {
	g, err := loadGrowth(b)
	if err != nil {
		return result{}, err
	}
	r := result{unit: "KiB"}
	for i, name := range growthNames {
		before := liveHeap()
		table, err := reader.Open(b.ctx, store.Dir(g.path(i)), nil)
		if err != nil {
			return r, err
		}
		_, err = countRows(b.ctx, table)
		r.series = append(r.series, series{name: name, samples: []float64{max(liveHeap()-before, 1) / 1024}})
		if err = errors.Join(err, table.Close()); err != nil {
			return r, err
		}
	}
	return r, nil
}
