package format

import (
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format/fb"
)

// A compressed block starts with a row count of 0, its codec and its raw length.
const compressedHeaderBytes = 8

// Compressor compresses blocks, one at a time.
type Compressor struct {
	encoder *zstd.Encoder
	buffer  []byte
}

// NewCompressor returns a zstd compressor.
func NewCompressor() (*Compressor, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false),
		zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true))
	return &Compressor{encoder: encoder}, err
}

// Compress returns the block's compressed form, which is lent until the next call. If that saves less than an
// eighth it returns the block itself, which readers can then use in place.
func (c *Compressor) Compress(block Block) []byte {
	c.buffer = le.AppendUint16(le.AppendUint16(c.buffer[:0], 0), uint16(fb.CompressionZstd))
	c.buffer = c.encoder.EncodeAll(block, le.AppendUint32(c.buffer, uint32(len(block))))
	if len(c.buffer) > len(block)-len(block)/8 {
		return block
	}
	return c.buffer
}

// IsCompressed reports whether a stored block must be inflated before it is read.
func IsCompressed(stored []byte) bool {
	return len(stored) >= compressedHeaderBytes && le.Uint16(stored) == 0
}

// RawLength returns how long a stored block says that it is once inflated.
func RawLength(stored []byte) int64 {
	if IsCompressed(stored) {
		return int64(le.Uint32(stored[4:]))
	}
	return int64(len(stored))
}

var sharedDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

// inflate decompresses a stored block into buffer's memory.
func inflate(buffer, stored []byte) ([]byte, error) {
	codec := le.Uint16(stored[2:])
	length := le.Uint32(stored[4:])
	if codec != uint16(fb.CompressionZstd) {
		return nil, errs.Corrupt("a block names compression %d", codec)
	}
	if length > maxRawBlockBytes {
		return nil, errs.Corrupt("a block declares %d bytes, past the limit of %d", length, maxRawBlockBytes)
	}
	//fault:inflate
	decoder, err := sharedDecoder()
	if err != nil {
		return nil, err
	}
	// The decoder copies in wider steps when it has room to spare.
	const spare = 64
	block, err := decoder.DecodeAll(stored[compressedHeaderBytes:], slices.Grow(buffer[:0], int(length)+spare))
	if err != nil {
		return nil, errs.Corrupt("a block does not inflate: %w", err)
	}
	if len(block) != int(length) {
		return nil, errs.Corrupt("a block inflates to %d bytes, not the %d that it declares", len(block), length)
	}
	return block, nil
}
