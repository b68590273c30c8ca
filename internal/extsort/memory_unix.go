//go:build unix

package extsort

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// allocate takes memory outside Go's heap. In the heap, the collector would let garbage grow to the same size again.
func allocate(size int) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("allocate %d bytes to sort in: %w", size, err)
	}
	adviseHugePages(memory)
	return memory, nil
}

func release(memory []byte) {
	if cap(memory) > 0 {
		_ = unix.Munmap(memory[:cap(memory)]) // it fails only for memory that allocate did not give
	}
}
