//go:build !(amd64 || arm64) || purego || portable

package raw

import "encoding/binary"

// Prefetch does nothing here: it is only a hint.
func Prefetch([]byte, int, int) {}

// PrefetchEach does nothing either.
func PrefetchEach([]byte, []uint32) {}

// Load64 reads 8 little-endian bytes.
func Load64(b []byte, at uint) uint64 { return binary.LittleEndian.Uint64(b[at:]) }

// Array24 lends 24 bytes.
func Array24(b []byte, at int) *[24]byte { return (*[24]byte)(b[at:]) }
