package objects

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Set is a table's objects, by path.
type Set map[string][]byte

// Read returns a copy of every file in a directory. One that does not exist has none.
func Read(dir fs.FS) (Set, error) {
	set := Set{}
	err := fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			set[path], err = fs.ReadFile(dir, path)
		}
		return err
	})
	if len(set) == 0 && errors.Is(err, fs.ErrNotExist) {
		return set, nil
	}
	return set, err
}

// Write puts the objects in a directory.
func (s Set) Write(dir string) error {
	for path, data := range s {
		path = filepath.Join(dir, filepath.FromSlash(path))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644)); err != nil {
			return err
		}
	}
	return nil
}
