package admin

import (
	"os"
	"path/filepath"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// removeEmptyWrites removes the folders of writes that were killed before making a file, which no listing shows. That
// is safe, since a write in progress recreates its folder. A failure leaves only an empty folder.
func removeEmptyWrites(dir store.Dir) {
	data := filepath.Join(string(dir), format.DataPrefix)
	entries, _ := os.ReadDir(data)
	for _, entry := range entries {
		if entry.IsDir() && format.WriteBase(entry.Name()) >= 0 {
			_ = os.Remove(filepath.Join(data, entry.Name())) // it refuses a folder that holds anything
		}
	}
}
