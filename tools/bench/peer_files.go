package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
)

// peerFiles is a directory with some rows in rows.parquet, and file_peer.py, which wrote that.
type peerFiles struct {
	dir  string
	rows int
	peer *coprocess
}

func (f *peerFiles) path(name string) string { return filepath.Join(f.dir, name) }

func (f *peerFiles) Close() error {
	var err error
	if f.peer != nil {
		err = f.peer.Close()
	}
	return errors.Join(err, os.RemoveAll(f.dir))
}

// fillPeerFiles hands the peer its rows as JSON, so that they do not come from the code under test.
func fillPeerFiles[R any](b *bench, f *peerFiles, source *rowSource[R], revisions []revision) (err error) {
	f.rows = len(revisions)
	if err := os.MkdirAll(f.dir, 0o777); err != nil {
		return err
	}
	if err := writeJSONLines(f.path("given.jsonl"), source.generate(revisions)); err != nil {
		return err
	}
	if f.peer, err = startPython(b, "file_peer.py", source.name, f.path("given.jsonl"), f.path("rows.parquet")); err != nil {
		return err
	}
	if _, err := f.peer.ask("ready"); err != nil {
		return err
	}
	return os.Remove(f.path("given.jsonl"))
}

// compare fails unless two files have the same rows in the same order.
func (f *peerFiles) compare(ours, theirs string) error {
	verdict, err := f.peer.ask(jsonCommand("compare", []string{ours, theirs}))
	if err == nil && verdict != "same" {
		return fmt.Errorf("cistern and its peer disagree: %s", verdict)
	}
	return err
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
