package extsort

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
)

// spillFile is a temporary file that runs share. It is made on first use.
type spillFile struct {
	dir  string
	size atomic.Int64
	once sync.Once
	file *os.File
	err  error
	// named says that the file could not be removed while open, as on Windows, so close must remove it.
	named bool
}

// reserve returns the offset of some space at the file's end.
func (f *spillFile) reserve(size int64) int64 { return f.size.Add(size) - size }

func (f *spillFile) writeAt(data []byte, offset int64) error {
	f.once.Do(func() {
		// With no name, the file cannot outlive even a killed process.
		if f.file, f.err = os.CreateTemp(f.dir, "cistern-sort-"); f.err == nil {
			f.named = os.Remove(f.file.Name()) != nil
		}
	})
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
	if f.named {
		_ = os.Remove(f.file.Name())
	}
	f.file = nil
}
