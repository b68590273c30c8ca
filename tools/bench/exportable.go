package main

import (
	"errors"
	"path/filepath"
)

// exportable is the same rows in a table and in sorted Parquet.
type exportable struct {
	peerFiles
	ids        []int64
	thousandth []string
}

func loadMixed(b *bench) (*exportable, error)    { return loadExportable(b, &mixedRows) }
func loadFeatures(b *bench) (*exportable, error) { return loadExportable(b, &featureRows) }

func loadExportable[R any](b *bench, source *rowSource[R]) (*exportable, error) {
	if err := needPython(b, "duckdb", "pyarrow"); err != nil {
		return nil, err
	}
	return load(b, source.name+" rows", func() (*exportable, error) {
		e := &exportable{peerFiles: peerFiles{dir: filepath.Join(b.dir, source.name)}, thousandth: source.thousandth}
		if err := fillExportable(b, e, source); err != nil {
			return nil, errors.Join(err, e.Close())
		}
		return e, nil
	})
}

func fillExportable[R any](b *bench, e *exportable, source *rowSource[R]) error {
	revisions := source.firstRevisions(b)
	for _, rev := range revisions {
		e.ids = append(e.ids, rev.id)
	}
	d := source.dataset(revisions)
	if _, err := d.write(b.ctx, e.path("cistern")); err != nil {
		return err
	}
	return fillPeerFiles(b, &e.peerFiles, source, revisions)
}
