package extsort

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/cistern/cistern/internal/iox"
)

// spillFile is a temporary file that runs share. It is made on first use.
type spillFile struct {
	dir  string
	size atomic.Int64
	once sync.Once
	file *iox.TempFile
	err  error
}

// reserve returns the offset of some space at the file's end.
func (f *spillFile) reserve(size int64) int64 { return f.size.Add(size) - size }

func (f *spillFile) writeAt(data []byte, offset int64) error {
	f.once.Do(func() { f.file, f.err = iox.CreateTemp(f.dir, "cistern-sort-") })
	err := f.err
	if err == nil {
		_, err = f.file.WriteAt(data, offset)
	}
	if err != nil {
		return fmt.Errorf("sort in the temporary directory: %w", err)
	}
	return nil
}

func (f *spillFile) readAt(data []byte, offset int64) error {
	if _, err := f.file.ReadAt(data, offset); err != nil {
		return fmt.Errorf("read sorted rows back from the temporary directory: %w", err)
	}
	return nil
}

func (f *spillFile) close() {
	if f.file == nil {
		return
	}
	_ = f.file.Close() // its contents no longer matter
	f.file = nil
}
