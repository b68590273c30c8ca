package main

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// saveAs does not sync: a copy that can be downloaded again need not.
func saveAs(path string, body io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, body)
	return errors.Join(err, file.Close())
}

// linkTable copies a table without its bytes. A commit replaces the copy's pointer, and writes to no file.
func linkTable(from, to string) error {
	return eachFile(from, func(path string, _ fs.FileInfo) error {
		target := filepath.Join(to, strings.TrimPrefix(path, from))
		return errors.Join(os.MkdirAll(filepath.Dir(target), 0o777), os.Link(path, target))
	})
}

// emptied returns a prepare step that leaves a directory there and empty.
func emptied(dir string) func() error {
	return func() error { return errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o777)) }
}

// eachFile visits the files at or under a path.
func eachFile(root string, visit func(path string, info fs.FileInfo) error) error {
	return filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		return visit(path, info)
	})
}

func diskBytes(root string) (total int64, err error) {
	err = eachFile(root, func(_ string, info fs.FileInfo) error {
		total += info.Size()
		return nil
	})
	return total, err
}
