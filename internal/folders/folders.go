// Package folders takes back the directories that a table's first write makes, if it fails.
package folders

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cistern/cistern/store"
)

// List has paths, innermost first.
type List []string

// Absent returns the folders that a write to a store would make.
func Absent(st store.Store) (absent List) {
	dir, ok := st.(store.Dir)
	if !ok {
		return nil
	}
	for path := filepath.Clean(string(dir)); path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		absent = append(absent, path)
	}
	return absent
}

// RemoveEmpty leaves any folder that another write has put something in.
func (l List) RemoveEmpty() {
	for _, folder := range l {
		_ = os.Remove(folder)
	}
}
