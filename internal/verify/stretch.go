package verify

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// A stretch has at most stretchBlocks, and at most stretchBytes unless it is one block.
const (
	stretchBytes  = 2 << 20
	stretchBlocks = 1 << 14
)

// stretch is what one request reads and one core checks. Those of a file have each of its bytes once, padding included.
type stretch struct {
	file     *file
	from, to int64
	blocks   []place

	buffer *[]byte
	// endErr is what is wrong past the file's recorded size, if this is its last stretch.
	endErr error
}

// place is a block's position in a leaf.
type place struct {
	leaf *leaf
	at   int
}

// leaf is a checked node, and its position in its file's root.
type leaf struct {
	format.Node
	file       *file
	at         int
	dead       int64
	mayContain func(hash uint64) bool
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (s *stretch) isLast() bool { return s.to == int64(s.file.Size) }

func (s *stretch) read(ctx context.Context, st store.Store) error {
	s.buffer = buffers.Get().(*[]byte)
	*s.buffer = slices.Grow((*s.buffer)[:0], int(s.to-s.from))[:s.to-s.from]
	if s.from < s.to {
		if err := catalog.ReadAt(ctx, st, s.file.path, *s.buffer, s.from); err != nil {
			return s.file.explain(err, s.from)
		}
	}
	if !s.isLast() {
		return nil
	}
	switch err := st.ReadAt(ctx, s.file.path, make([]byte, 1), s.to); {
	case err == nil:
		s.endErr = errs.Corrupt("the file goes on past its %d bytes", s.file.Size)
	case !errors.Is(err, io.ErrUnexpectedEOF):
		s.endErr = err
	}
	return nil
}

// bytes lends a range of the file that the stretch has.
func (s *stretch) bytes(from, to int64) []byte {
	return (*s.buffer)[from-s.from : to-s.from : to-s.from]
}

// footprint returns how much memory it takes to check the stretch.
func (s *stretch) footprint() int {
	var inflated int64
	for _, p := range s.blocks {
		child := p.leaf.Child(p.at)
		if stored := s.bytes(int64(child.Offset), child.End()); format.IsCompressed(stored) {
			inflated = max(inflated, min(format.RawLength(stored), checkedBytes))
		}
	}
	return len(*s.buffer) + int(inflated)
}

func (s *stretch) release() {
	if cap(*s.buffer) <= 2*stretchBytes {
		buffers.Put(s.buffer)
	}
	s.buffer = nil
}
