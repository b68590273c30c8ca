//go:build (amd64 || arm64) && !purego && !portable

package raw

import (
	"encoding/binary"
	"unsafe"
)

// Prefetch asks the processor to start loading the cache lines from b[from] to b[to]. It is only a hint: it never
// faults, so the bounds need not be in range. Its loop depends on the length and not the alignment, so is seldom mispredicted.
func Prefetch(b []byte, from, to int) {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(b)))
	prefetch(start+uintptr(from), start+uintptr(to))
}

func prefetch(from, to uintptr)

// PrefetchEach is Prefetch of the line at each offset, in one call.
func PrefetchEach(b []byte, offsets []uint32) {
	prefetchEach(uintptr(unsafe.Pointer(unsafe.SliceData(b))), offsets)
}

//go:noescape
func prefetchEach(start uintptr, offsets []uint32)

// Load64 reads 8 little-endian bytes that the caller knows to be within b.
func Load64(b []byte, at uint) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), at))[:])
}

// Array24 lends 24 bytes that the caller knows to be within b.
func Array24(b []byte, at int) *[24]byte {
	return (*[24]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), at))
}
