package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

const buildRounds = 5

// buildSorted has both write filters and sync their files. Pebble's writer needs sorted rows; Cistern is not told.
// The get cases check what the same two calls write.
func buildSorted(b *bench) (result, error) {
	if err := b.unload(); err != nil {
		return result{}, err
	}
	keys := intKeys(b.scaled(10_000_000))
	dir := filepath.Join(b.dir, "built")
	d := blobs(keys, appendInt)
	r, err := b.race(trial{unit: "row", ops: len(keys), rounds: buildRounds, contenders: []contender{
		{name: "cistern", prepare: emptied(dir), run: func() (uint64, error) {
			commit, err := d.write(b.ctx, dir)
			return uint64(commit.Rows), err
		}},
		{name: "pebble", prepare: emptied(dir), run: func() (uint64, error) {
			return writeSSTable(filepath.Join(dir, "rows.sst"), d.pairs, pebbleOptions(pebbleToWrite))
		}},
	}})
	return r, errors.Join(err, os.RemoveAll(dir))
}

func unsortedMixed(b *bench) (*peerFiles, error)     { return loadUnsorted(b, mixedRows) }
func unsortedDocuments(b *bench) (*peerFiles, error) { return loadUnsorted(b, documentRows) }

func unsortedFeatures(b *bench) (*peerFiles, error) { return loadUnsorted(b, moreFeatureRows) }

var moreFeatureRows = rowSource[featureRow]{name: featureRows.name, rows: 300_000, key: featureRows.key, newRow: newFeatureRow}

func loadUnsorted[R any](b *bench, source rowSource[R]) (*peerFiles, error) {
	if err := needPython(b, "duckdb", "pyarrow"); err != nil {
		return nil, err
	}
	return load(b, fmt.Sprintf("%d unsorted %s rows", b.scaled(source.rows), source.name), func() (*peerFiles, error) {
		f := &peerFiles{dir: filepath.Join(b.dir, "unsorted")}
		if err := fillPeerFiles(b, f, &source, shuffled(source.firstRevisions(b))); err != nil {
			return nil, errors.Join(err, f.Close())
		}
		return f, nil
	})
}

// fileBuild is a race between `cistern build` and DuckDB's sort of the same input into Parquet. Neither is told the types.
type fileBuild struct {
	load func(*bench) (*peerFiles, error)
	// input is a file, in the format of its extension, or a directory of so many Parquet files. DuckDB writes it.
	input  string
	files  int
	sorted bool
	memory string // the limit on both sides, if not their defaults
}

// race times Cistern's whole process, which syncs its table, but only DuckDB's query, which does not sync its file.
func (c fileBuild) race(b *bench) (_ result, err error) {
	f, err := c.load(b)
	if err != nil {
		return result{}, err
	}
	input, outputs := f.path(c.input), f.path("outputs")
	defer func() { err = errors.Join(err, os.RemoveAll(outputs)) }()
	if c.input != "rows.parquet" {
		defer func() { err = errors.Join(err, os.RemoveAll(input)) }()
		if _, err := f.peer.ask(jsonCommand("convert", []any{input, c.sorted, min(c.files, b.scaled(c.files))})); err != nil {
			return result{}, err
		}
	}

	args := []string{"build", input, "--to=table", "--key=id", "--temp-dir=."}
	if c.memory != "" {
		args = append(args, "--memory="+c.memory)
	}
	theirFile := filepath.Join(outputs, "theirs.parquet")
	contenders := []contender{
		{name: "cistern", run: func() (uint64, error) {
			return 0, b.cistern(outputs, args...)
		}},
		selfTimed("duckdb", f.peer, func() string { return jsonCommand("sort", []string{input, theirFile, c.memory}) }),
	}

	// The outputs are compared once, in a turn that also warms both sides.
	if err := os.Mkdir(outputs, 0o777); err != nil {
		return result{}, err
	}
	for i, side := range contenders {
		if _, err := side.run(); err != nil {
			return result{}, fmt.Errorf("%s: %w", side.name, err)
		}
		contenders[i].prepare = emptied(outputs)
	}
	if err := b.cistern(outputs, "scan", "table", "--output=ours.parquet"); err != nil {
		return result{}, err
	}
	if err := f.compare(filepath.Join(outputs, "ours.parquet"), theirFile); err != nil {
		return result{}, err
	}
	return withoutAllocations(b.race(trial{unit: "row", ops: f.rows, rounds: buildRounds, contenders: contenders}))
}
