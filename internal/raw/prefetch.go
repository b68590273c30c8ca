//go:build (amd64 || arm64) && !purego

package raw

import "unsafe"

// Prefetch asks the processor to start loading the cache lines of b[from:to]. It is only a hint: it never
// faults, so the bounds need not be in range.
func Prefetch(b []byte, from, to int) {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(b)))
	prefetch(start+uintptr(from), start+uintptr(to))
}

func prefetch(from, to uintptr)
