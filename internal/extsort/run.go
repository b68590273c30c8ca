package extsort

import (
	"fmt"
	"os"
	"sync"
)

const (
	readBufferBytes = 64 << 10
	marksPerRun     = 512
)

// run is a sequence of records, in memory or in part of a file.
type run struct {
	memory  []byte
	file    *spillFile // nil if it is in memory
	offset  int64
	size    int64
	largest int
	marks   marks
}

// marks are the offsets of evenly spaced records in a run. They let a merge seek without reading it all.
type marks []int64

// addIfDue is called with each record's offset, in a run of about size bytes, and keeps about marksPerRun of them.
func (m *marks) addIfDue(offset, size int64) {
	if offset*marksPerRun >= int64(len(*m))*size {
		*m = append(*m, offset)
	}
}

// readBuffer returns how much memory reading the run takes.
func (r *run) readBuffer() int {
	if r.file == nil {
		return 0
	}
	return max(readBufferBytes, r.largest)
}

func (r *run) free() {
	release(r.memory)
	r.memory = nil
}

// spillFile is a temporary file that runs share. It is made on first use.
type spillFile struct {
	dir  string
	size int64
	once sync.Once
	file *os.File
	err  error
	// named says that the file could not be removed while open, as on Windows, so close must remove it.
	named bool
}

// reserve returns the offset of space for a run. Only one goroutine calls it.
func (f *spillFile) reserve(size int64) int64 {
	f.size += size
	return f.size - size
}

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
