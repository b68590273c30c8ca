package tiers

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cistern/cistern/internal/format"
)

// A key of the shared cache is TABLE_ID/data/WRITE_ID/FILE:OFFSET:LENGTH. The write id makes it unique. The table id
// lets a table's entries be found once their versions are gone, so a write that has no table yet is not shared.

// shareAs lets the layer use the shared cache from now on, if a version that has it belongs to a table.
func (l *Layer) shareAs(tableID string) {
	if tableID != "" && l.Source.Shared != nil {
		l.sharedPrefix.Store(new(tableID + "/" + format.FilePath(l.Index.WriteID, "")))
	}
}

func (l *Layer) isShared() bool { return l.sharedPrefix.Load() != nil }

func (f *flight) sharedKey() string {
	return fmt.Sprintf("%s%s:%d:%d", *f.File.Layer.sharedPrefix.Load(), f.File.Name, f.Offset, f.Length)
}

// SharedEntry is what a key of the shared cache says.
type SharedEntry struct {
	// TableID is empty in the key of a reader that names only the write.
	TableID, WriteID string
	Bytes            int64
}

// ParseSharedKey reads a key of the shared cache, and reports whether it is one.
func ParseSharedKey(key string) (SharedEntry, bool) {
	path, extent, _ := strings.Cut(key, ":")
	offset, length, _ := strings.Cut(extent, ":")
	_, offsetErr := strconv.ParseUint(offset, 10, 32)
	size, lengthErr := strconv.ParseUint(length, 10, 32)
	var tableID string
	if !strings.HasPrefix(path, format.DataPrefix) {
		tableID, path, _ = strings.Cut(path, "/")
		if tableID == "" {
			return SharedEntry{}, false
		}
	}
	rest, isData := strings.CutPrefix(path, format.DataPrefix)
	writeID, _, hasFile := strings.Cut(rest, "/")
	if !isData || !hasFile || writeID == "" || offsetErr != nil || lengthErr != nil {
		return SharedEntry{}, false
	}
	return SharedEntry{tableID, writeID, int64(size)}, true
}
