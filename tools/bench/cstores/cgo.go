//go:build cstores

package cstores

// #cgo CFLAGS: -O2 -Wall -Werror
// #cgo LDFLAGS: -llmdb -lcdb
// #include "loops.h"
import "C"

// Built says whether the stores are linked in.
const Built = true

// inC lends the keys as the loops take them.
func (k *Keys) inC() (bytes *C.uint8_t, offsets *C.uint32_t, count C.size_t) {
	return (*C.uint8_t)(&k.bytes[0]), (*C.uint32_t)(&k.offsets[0]), C.size_t(len(k.offsets) - 1)
}
