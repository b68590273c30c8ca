package parquetcols

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/parquet/compress"
)

// hadoopLZ4 decodes Parquet's deprecated LZ4 codec. Hadoop frames its blocks; early Parquet C++ did not,
// and neither does the embedded codec when it encodes.
type hadoopLZ4 struct{ compress.Codec }

// DecodeWithError implements compress.ErrorCodec. dst has the page's size.
func (h hadoopLZ4) DecodeWithError(dst, src []byte) ([]byte, error) {
	if h.decodeFrames(dst, src) {
		return dst, nil
	}
	return compress.Decode(h.Codec, dst, src)
}

// decodeFrames reports whether src is frames that fill dst. A frame is its decoded length, then blocks
// that make up that length, each after its own length. Lengths are 32 bits, big-endian.
func (h hadoopLZ4) decodeFrames(dst, src []byte) bool {
	takeLength := func() (length int, ok bool) {
		if len(src) < 4 {
			return 0, false
		}
		length = int(binary.BigEndian.Uint32(src))
		src = src[4:]
		return length, length >= 0
	}
	for len(src) > 0 {
		size, ok := takeLength()
		if !ok || size > len(dst) {
			return false
		}
		for frame := dst[:size]; len(frame) > 0; {
			length, ok := takeLength()
			if !ok || length > len(src) {
				return false
			}
			block, err := compress.Decode(h.Codec, frame, src[:length])
			if err != nil {
				return false
			}
			frame = frame[len(block):]
			src = src[length:]
		}
		dst = dst[size:]
	}
	return len(dst) == 0
}
