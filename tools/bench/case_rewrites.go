package main

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
)

const (
	rewrites       = 6
	rewrittenShare = 0.02
)

var (
	rewrittenMixed    = rewrittenCases[mixedRow[string], mixedRow[[]byte]]{&mixedRows, (*mixedRow[[]byte]).digest}
	rewrittenFeatures = rewrittenCases[featureRow, featureRow]{&featureRows, (*featureRow).digest}
	rewrittenBlobs    = rewrittenCases[blob[int64], blob[int64]]{&blobRows, digestIntBlob}
)

// rewrittenCases read a table in which appends have replaced a few rows, and one that has the same rows in one layer.
// The rows are written as W and read as R.
type rewrittenCases[W, R any] struct {
	source *rowSource[W]
	digest func(*R) uint64
}

func (c rewrittenCases[W, R]) scan(b *bench) (result, error) {
	data, err := loadRewritten(b, c.source)
	if err != nil {
		return result{}, err
	}
	scanner := func(name string, table *reader.Table) contender {
		return contender{name: name, run: func() (uint64, error) { return digestScan(b.ctx, table, c.digest, reader.Query{}) }}
	}
	return b.race(trial{unit: "row", ops: len(data.ids), contenders: []contender{
		scanner("cistern", data.layered),
		scanner("one-layer", data.oneLayer),
	}})
}

func (c rewrittenCases[W, R]) get(b *bench) (result, error) {
	data, err := loadRewritten(b, c.source)
	if err != nil {
		return result{}, err
	}
	w := newWork[int64](b.scaled(getsPerRound))
	alone := viewer(b, data.oneLayer, w, c.digest)
	alone.name = "one-layer"
	return b.race(w.trial(uniform(data.ids), appendInt, viewer(b, data.layered, w, c.digest), alone))
}

type rewritten struct {
	dir               string
	ids               []int64
	pages             pages
	layered, oneLayer *reader.Table
}

func (d *rewritten) path(name string) string { return filepath.Join(d.dir, name) }

func (d *rewritten) Close() error {
	var err error
	for _, table := range []*reader.Table{d.layered, d.oneLayer} {
		if table != nil {
			err = errors.Join(err, table.Close())
		}
	}
	return errors.Join(err, d.pages.release(), os.RemoveAll(d.dir))
}

func loadRewritten[W any](b *bench, source *rowSource[W]) (*rewritten, error) {
	return load(b, "rewritten "+source.name, func() (*rewritten, error) {
		d := &rewritten{dir: filepath.Join(b.dir, "rewritten")}
		err := writeRewritten(b, d, source)
		if err == nil {
			err = d.open(b)
		}
		if err != nil {
			return nil, errors.Join(err, d.Close())
		}
		return d, nil
	})
}

// writeRewritten writes the one layer from the final rows, and not by compaction, so that it checks the merge.
func writeRewritten[W any](b *bench, d *rewritten, source *rowSource[W]) error {
	revisions := source.firstRevisions(b)
	base := source.dataset(revisions)
	if _, err := base.write(b.ctx, d.path("layered")); err != nil {
		return err
	}
	r := seeded(7)
	for range rewrites {
		changes := source.dataset(reviseSome(r, revisions))
		changes.options.Append = true
		changes.options.NoCompact = true
		if _, err := changes.write(b.ctx, d.path("layered")); err != nil {
			return err
		}
	}
	for _, rev := range revisions {
		d.ids = append(d.ids, rev.id)
	}
	final := source.dataset(revisions)
	_, err := final.write(b.ctx, d.path("one-layer"))
	return err
}

// reviseSome moves a random share of the rows to their next revision, and returns those.
func reviseSome(r *rand.Rand, revisions []revision) (revised []revision) {
	for i := range revisions {
		if r.Float64() < rewrittenShare {
			revisions[i].number++
			revised = append(revised, revisions[i])
		}
	}
	return revised
}

func (d *rewritten) open(b *bench) (err error) {
	if d.pages, err = holdInMemory(b, d.path("*/data/*/*.cst")); err != nil {
		return err
	}
	if d.layered, err = openWarm(b, d.path("layered")); err != nil {
		return err
	}
	d.oneLayer, err = openWarm(b, d.path("one-layer"))
	return err
}

// openWarm reads every block once, so that no round pays for checking it.
func openWarm(b *bench, dir string) (*reader.Table, error) {
	table, err := reader.Open(b.ctx, store.Dir(dir), nil)
	if err != nil {
		return nil, err
	}
	if _, err := countRows(b.ctx, table); err != nil {
		return nil, errors.Join(err, table.Close())
	}
	return table, nil
}
