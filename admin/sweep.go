package admin

import (
	"context"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
)

const sweepBytes = 4 << 20

// sweep reads a file once from start to end, in large reads, and checksums every byte, including padding.
type sweep struct {
	*readAhead
	window []byte // the bytes that end at loaded
	joined []byte // a piece that spans windows
	loaded int64
	taken  int64
	crc    uint32
}

// sweep begins to read a file of a size. The result must be stopped.
func (o object) sweep(ctx context.Context, size uint32, depth int) *sweep {
	var windows []format.Extent
	for offset := int64(0); offset < int64(size); offset += sweepBytes {
		windows = append(windows, format.Extent{Offset: uint32(offset), Length: min(sweepBytes, size-uint32(offset))})
	}
	return &sweep{readAhead: o.readAhead(ctx, windows, depth)}
}

// take lends the bytes at an offset until the next call. They must be within the file, and after those last taken.
func (s *sweep) take(offset, length int64) (_ []byte, err error) {
	if offset < s.taken {
		return nil, errs.Corrupt("two pieces of the file overlap")
	}
	// from returns the part of the window at or after a file offset.
	from := func(offset int64) []byte {
		return s.window[max(int64(len(s.window))-max(s.loaded-offset, 0), 0):]
	}
	s.taken = offset + length
	s.joined = s.joined[:0]
	for s.loaded < s.taken {
		s.joined = append(s.joined, from(offset)...)
		if s.window, err = s.next(); err != nil {
			return nil, err
		}
		s.loaded += int64(len(s.window))
		s.crc = format.Checksum(s.crc, s.window)
	}
	rest := from(offset)[:length-int64(len(s.joined))]
	if len(s.joined) == 0 {
		return rest, nil
	}
	s.joined = append(s.joined, rest...)
	return s.joined, nil
}
