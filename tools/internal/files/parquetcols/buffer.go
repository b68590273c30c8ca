package parquetcols

import (
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
	"weak"
)

// buffer is memory that is used again once all its holders have released it. One that is never released is only garbage.
type buffer struct {
	bytes   []byte
	holders atomic.Int32
	self    weak.Pointer[buffer]
}

// spare has the released buffers that the collector has not taken, by the bit length of their capacity. A sync.Pool would
// keep a large buffer on one core while another needs it.
var spare struct {
	sync.Mutex
	buffers [bits.UintSize + 1][]weak.Pointer[buffer]
}

// newBuffer returns a buffer with one holder. Its bytes hold anything.
func newBuffer(size int) *buffer {
	b := takeSpare(size)
	if b == nil {
		b = &buffer{bytes: make([]byte, size+size/16)} // a column's next page is about as large
		b.self = weak.Make(b)
	}
	b.bytes = b.bytes[:size]
	b.holders.Store(1)
	return b
}

// takeSpare returns the latest buffer that is large enough but not far larger, or nil.
func takeSpare(size int) *buffer {
	spare.Lock()
	defer spare.Unlock()
	for class := bits.Len(uint(size)); class <= bits.Len(uint(size))+1; class++ {
		for i, pointer := range slices.Backward(spare.buffers[class]) {
			b := pointer.Value()
			if b != nil && cap(b.bytes) < size {
				continue
			}
			spare.buffers[class] = slices.Delete(spare.buffers[class], i, i+1)
			if b != nil {
				return b
			}
		}
	}
	return nil
}

func (b *buffer) hold() *buffer {
	b.holders.Add(1)
	return b
}

// release does nothing to a nil buffer.
func (b *buffer) release() {
	if b == nil || b.holders.Add(-1) > 0 {
		return
	}
	spare.Lock()
	defer spare.Unlock()
	class := bits.Len(uint(cap(b.bytes)))
	spare.buffers[class] = append(spare.buffers[class], b.self)
}
