package parquetcols

import "github.com/apache/arrow-go/v18/parquet/compress"

// Arrow looks codecs up in a map with no lock, so this cannot wait until a file needs it.
func init() {
	codecs := compress.Codecs
	for _, id := range []compress.Compression{codecs.Snappy, codecs.Gzip, codecs.Brotli, codecs.Zstd, codecs.Lz4Raw} {
		codec, err := compress.GetCodec(id)
		if err != nil {
			continue // checkChunks refuses a file that needs it
		}
		if id == codecs.Lz4Raw {
			compress.RegisterCodec(codecs.Lz4, hadoopLZ4{codec})
		}
		compress.RegisterCodec(id, emptyAware{codec})
	}
}

// emptyAware decodes no bytes as no bytes. That is not valid Snappy or gzip, but writers store it for a version 2
// page whose values are all null.
type emptyAware struct{ compress.Codec }

// DecodeWithError implements compress.ErrorCodec.
func (e emptyAware) DecodeWithError(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	return compress.Decode(e.Codec, dst, src)
}
