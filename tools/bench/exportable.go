package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"iter"
	"os"
	"path/filepath"
)

// exportable is the same rows in a table and in sorted Parquet, with export_peer.py to read that.
type exportable struct {
	dir        string
	ids        []int64
	thousandth []string
	peer       *coprocess
}

func (e *exportable) path(name string) string { return filepath.Join(e.dir, name) }

func (e *exportable) Close() error {
	var err error
	if e.peer != nil {
		err = e.peer.Close()
	}
	return errors.Join(err, os.RemoveAll(e.dir))
}

func loadMixed(b *bench) (*exportable, error)    { return loadExportable(b, &mixedRows) }
func loadFeatures(b *bench) (*exportable, error) { return loadExportable(b, &featureRows) }

func loadExportable[R any](b *bench, source *rowSource[R]) (*exportable, error) {
	if err := needPython(b, "duckdb", "pyarrow"); err != nil {
		return nil, err
	}
	return load(b, source.name+" rows", func() (*exportable, error) {
		e := &exportable{dir: filepath.Join(b.dir, source.name), thousandth: source.thousandth}
		if err := fillExportable(b, e, source); err != nil {
			return nil, errors.Join(err, e.Close())
		}
		return e, nil
	})
}

// fillExportable hands the peer its rows as JSON, so that they do not come from the code under test.
func fillExportable[R any](b *bench, e *exportable, source *rowSource[R]) error {
	revisions := source.firstRevisions(b)
	for _, rev := range revisions {
		e.ids = append(e.ids, rev.id)
	}
	d := source.dataset(revisions)
	if _, err := d.write(b.ctx, e.path("cistern")); err != nil {
		return err
	}
	if err := writeJSONLines(e.path("rows.jsonl"), d.rows); err != nil {
		return err
	}
	peer, err := startPython(b, "export_peer.py", source.name, e.path("rows.jsonl"), e.path("rows.parquet"))
	if err != nil {
		return err
	}
	e.peer = peer
	if _, err := peer.ask("ready"); err != nil {
		return err
	}
	return os.Remove(e.path("rows.jsonl"))
}

func writeJSONLines[R any](path string, rows iter.Seq[R]) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	encoder := json.NewEncoder(out)
	for row := range rows {
		if err := encoder.Encode(&row); err != nil {
			return errors.Join(err, file.Close())
		}
	}
	return errors.Join(out.Flush(), file.Close())
}
