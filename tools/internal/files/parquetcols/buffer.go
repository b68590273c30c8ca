package parquetcols

import (
	"math/bits"
	"sync"
	"sync/atomic"
)

// buffer is memory that is used again once all its holders have released it. One that is never released is only garbage.
type buffer struct {
	bytes   []byte
	holders atomic.Int32
	pool    *sync.Pool
}

// A size class has the sizes that round up to the same leading bits.
const classBits = 3

var spareBuffers [bits.UintSize][1 << classBits]sync.Pool

// newBuffer returns a buffer with one holder. Its bytes hold anything.
func newBuffer(size int) *buffer {
	shift := max(0, bits.Len(uint(size))-classBits)
	pool := &spareBuffers[shift][size>>shift]
	b, ok := pool.Get().(*buffer)
	if !ok {
		b = &buffer{bytes: make([]byte, (size>>shift+1)<<shift), pool: pool}
	}
	b.bytes = b.bytes[:size]
	b.holders.Store(1)
	return b
}

func (b *buffer) hold() *buffer {
	b.holders.Add(1)
	return b
}

// release does nothing to a nil buffer.
func (b *buffer) release() {
	if b != nil && b.holders.Add(-1) == 0 {
		b.pool.Put(b)
	}
}
