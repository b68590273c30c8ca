package output

import (
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/s2"
)

// Arrow has one codec of each kind for the whole program, in a map with no lock.
func init() {
	if codec, err := compress.GetCodec(compress.Codecs.Snappy); err == nil {
		compress.RegisterCodec(compress.Codecs.Snappy, quickSnappy{codec})
	}
}

// quickSnappy searches about as hard as other Snappy writers do. Arrow's own takes twice as long, to save about 3%.
type quickSnappy struct{ compress.Codec }

func (quickSnappy) EncodeLevel(dst, src []byte, _ int) []byte { return s2.EncodeSnappy(dst, src) }

// DecodeWithError implements compress.ErrorCodec, which embedding would hide.
func (q quickSnappy) DecodeWithError(dst, src []byte) ([]byte, error) {
	return compress.Decode(q.Codec, dst, src)
}
