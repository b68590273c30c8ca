package admin

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

const sweepBytes = 4 << 20

// sweep reads a file once from start to end, in large reads, and sums every byte, gaps too.
type sweep struct {
	ctx   context.Context
	store store.Store
	path  string
	size  int64

	window []byte // the bytes that end at loaded
	loaded int64
	taken  int64
	crc    uint32
}

// take lends the bytes at an offset until the next call. They must be within the file, and after those last taken.
func (s *sweep) take(offset, length int64) ([]byte, error) {
	if offset < s.taken {
		return nil, errs.Corrupt("two pieces of the file overlap")
	}
	for s.taken = offset + length; s.loaded < s.taken; {
		kept := copy(s.window, s.window[int64(len(s.window))-max(s.loaded-offset, 0):])
		more := int(min(sweepBytes, s.size-s.loaded))
		s.window = slices.Grow(s.window[:kept], more)[:kept+more]
		if err := catalog.ReadAt(s.ctx, s.store, s.path, s.window[kept:], s.loaded); err != nil {
			return nil, err
		}
		s.loaded, s.crc = s.loaded+int64(more), format.Checksum(s.crc, s.window[kept:])
	}
	return s.window[int64(len(s.window))-(s.loaded-offset):][:length], nil
}

// checkEnd checks that the file has nothing after its recorded size.
func (s *sweep) checkEnd() error {
	switch err := s.store.ReadAt(s.ctx, s.path, make([]byte, 1), s.size); {
	case err == nil:
		return errs.Corrupt("the file goes on past its %d bytes", s.size)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil
	default:
		return err
	}
}
