package tiers

import (
	"fmt"
	"os"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/edsrzf/mmap-go"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
)

// File is one data file.
type File struct {
	*format.File
	landmark
	Layer      *Layer
	position   uint32                   // among its layer's files
	FirstWord  uint64                   // the key.Word of its first key
	RowsBefore int64                    // in its layer
	LoadedRoot atomic.Pointer[Piece]    // nil unless it is in memory
	extremes   atomic.Pointer[cell.Row] // the least values and then the greatest, once they are needed
	lastMiss   atomic.Uint64            // of the last block fetched: its offset plus 1, and in the high half how far it read ahead
	// uncached keeps a fetched root, and so all below it, out of the cache: the file is mirrored or closed.
	uncached atomic.Bool

	mu      sync.Mutex
	mapped  mmap.MMap // valid until the layer closes
	settled bool      // it is not going to be mapped, if it is not already
	mirror  string    // where its copy is, while that is trusted
}

// Linux allows a process 65,530 mappings by default, and Go's runtime dies if it cannot make its own.
// Past maxMappings, a file is read by ranges like those of any other store.
var (
	maxMappings int32 = 1 << 15
	mappings    atomic.Int32
)

// Path returns its name in the store.
func (f *File) Path() string { return format.FilePath(f.Layer.Index.WriteID, f.Name) }

// Bounds returns the least and the greatest value of each key column.
func (f *File) Bounds() (least, greatest cell.Row) {
	columns := f.Layer.Index.Schema.Key
	both := f.extremes.Load()
	if both == nil {
		both = new(make(cell.Row, 2*len(columns)))
		key.Decode((*both)[:len(columns)], f.Least, columns)
		key.Decode((*both)[len(columns):], f.Greatest, columns)
		f.extremes.Store(both)
	}
	return (*both)[:len(columns)], (*both)[len(columns):]
}

// MayHold reports false only if the least and greatest values rule out a key or its leading columns. Of the first
// column they say no more than the first and last keys do.
func (f *File) MayHold(prefix cell.Row) bool {
	if len(prefix) < 2 {
		return true
	}
	least, greatest := f.Bounds()
	for i := 1; i < len(prefix); i++ {
		if cell.Compare(&prefix[i], &least[i]) < 0 || cell.Compare(&prefix[i], &greatest[i]) > 0 {
			return false
		}
	}
	return true
}

// mapping returns the file's bytes if they can be read in place, and otherwise nil.
func (f *File) mapping() ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	dir := f.Layer.Dir
	switch {
	case dir == nil && f.mirror == "":
		return nil, nil
	case f.settled:
		return f.mapped, nil
	}
	name, err := dir.Path(f.Path())
	if err == nil {
		err = f.mapFrom(name)
	}
	return f.mapped, catalog.Explain(f.Path(), err)
}

// mapFrom maps a local file, unless the process has too many mappings. The caller holds mu.
func (f *File) mapFrom(name string) error {
	opened, err := os.Open(name)
	if err != nil {
		return err
	}
	defer opened.Close() // the mapping outlives it
	info, err := opened.Stat()
	if err != nil {
		return err
	}
	if info.Size() != int64(f.Size) {
		return errs.Corrupt("%s has %d bytes, not %d", f.Path(), info.Size(), f.Size)
	}
	if mappings.Add(1) > maxMappings {
		mappings.Add(-1)
	} else if f.mapped, err = mmap.MapRegion(opened, int(f.Size), mmap.RDONLY, 0, 0); err != nil {
		mappings.Add(-1)
		return fmt.Errorf("map %s: %w", name, err)
	}
	f.settled = true
	return nil
}

// Holds reports whether a memory address is within its mapping.
func (f *File) Holds(address uintptr) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return address-reflect.ValueOf(f.mapped).Pointer() < uintptr(len(f.mapped))
}

func (f *File) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.uncached.Store(true)
	f.Layer.Source.Cache.dropRoot(f)
	f.settled = true
	if f.mapped != nil {
		_ = f.mapped.Unmap() // it fails only for memory that is not a mapping
		mappings.Add(-1)
	}
}

func (f *File) errNoMagic() error {
	return f.MappingFailed(errs.Corrupt("%s does not end as a data file does: it is damaged, or was cut short while open", f.Path()))
}
