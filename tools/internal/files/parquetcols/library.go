package parquetcols

import (
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/cell"
)

// deltaBytes bounds the values that are decoded at once from DELTA_BYTE_ARRAY. Each is built from the last, and may be as
// large as its page.
const deltaBytes = 16 << 20

// libraryDecoder has Arrow's library decode the rarer encodings. The library shows its decoders only through a column's
// reader, so it is handed each page's values as a page of a column that has no levels.
type libraryDecoder struct {
	parquetfile.PageReader // nil: a reader needs only the methods below

	column *parquetschema.Column
	page   parquetfile.Page
	handed bool
	atOnce int // values
}

// Next implements parquetfile.PageReader. It lets the reader have the current page, once.
func (d *libraryDecoder) Next() bool {
	handed := d.handed
	d.handed = false
	return handed
}

// Page implements parquetfile.PageReader.
func (d *libraryDecoder) Page() parquetfile.Page { return d.page }

// Err implements parquetfile.PageReader.
func (*libraryDecoder) Err() error { return nil }

var libraryBuffers = sync.Pool{New: func() any { return memory.NewResizableBuffer(memory.DefaultAllocator) }}

// start returns a reader of a page's values, of which there are at most so many.
func (d *libraryDecoder) start(encoding parquet.Encoding, data []byte, most int) (arrowconv.Reader, error) {
	if encoding == parquet.Encodings.ByteStreamSplit && d.column.PhysicalType() == parquet.Types.FixedLenByteArray {
		most = min(most, len(data)/d.column.TypeLength()) // with no levels, this decoder wants the exact count
	}
	if most == 0 {
		return func(*cell.Vector, int, int) error { return errTooFewValues }, nil
	}
	d.atOnce = min(most, numbersAtOnce)
	if encoding == parquet.Encodings.DeltaByteArray {
		d.atOnce = min(d.atOnce, max(1, deltaBytes/max(1, len(data))))
	}
	d.page = parquetfile.NewDataPageV1(memory.NewBufferBytes(data), int32(most), encoding, parquet.Encodings.RLE, parquet.Encodings.RLE, int32(len(data)))
	d.handed = true
	node, err := parquetschema.NewPrimitiveNode(d.column.Name(), parquet.Repetitions.Required, d.decodedAs(encoding), -1, int32(d.column.TypeLength()))
	if err != nil {
		return nil, err
	}
	//nolint:staticcheck // no other constructor takes the pages
	reader := parquetfile.NewColumnReader(parquetschema.NewColumn(node, 0, 0), d, memory.DefaultAllocator, &libraryBuffers)
	reader.HasNext()
	if err := reader.Err(); err != nil {
		return nil, err
	}
	switch r := reader.(type) {
	case *parquetfile.Int32ColumnChunkReader:
		return libraryInts(d, r.ReadBatchInPage, func(value int32) int64 { return int64(value) }), nil
	case *parquetfile.Int64ColumnChunkReader:
		if d.column.PhysicalType() == parquet.Types.Int32 {
			return libraryInts(d, r.ReadBatchInPage, func(value int64) int64 { return int64(int32(value)) }), nil
		}
		return libraryInts(d, r.ReadBatchInPage, func(value int64) int64 { return value }), nil
	case *parquetfile.Float32ColumnChunkReader:
		return libraryInts(d, r.ReadBatchInPage, func(value float32) int64 { return cell.OfFloat32(value).Int }), nil
	case *parquetfile.Float64ColumnChunkReader:
		return libraryInts(d, r.ReadBatchInPage, func(value float64) int64 { return cell.OfFloat64(value).Int }), nil
	case *parquetfile.ByteArrayColumnChunkReader:
		return libraryBytes(d, r.ReadBatchInPage), nil
	case *parquetfile.FixedLenByteArrayColumnChunkReader:
		return libraryBytes(d, r.ReadBatchInPage), nil
	}
	return nil, fmt.Errorf("%s cannot be encoded as %s", d.column.PhysicalType(), encoding)
}

// decodedAs sends two delta encodings to the decoder of a wider type, which stores them alike.
func (d *libraryDecoder) decodedAs(encoding parquet.Encoding) parquet.Type {
	switch physical := d.column.PhysicalType(); {
	case physical == parquet.Types.FixedLenByteArray && encoding == parquet.Encodings.DeltaByteArray:
		return parquet.Types.ByteArray // the library has no decoder for a fixed length
	case physical == parquet.Types.Int32 && encoding == parquet.Encodings.DeltaBinaryPacked:
		return parquet.Types.Int64 // DuckDB's differences may take 33 bits
	default:
		return physical
	}
}

type batchReader[T any] func(size int64, values []T, defs, reps []int16) (int64, int, error)

// next fills some of a batch.
func (read batchReader[T]) next(batch []T) ([]T, error) {
	_, got, err := read(int64(len(batch)), batch, nil, nil)
	if err != nil {
		return nil, err
	}
	return batch[:got], shortfall(got, 1)
}

func libraryInts[T any](d *libraryDecoder, read batchReader[T], asInt func(T) int64) arrowconv.Reader {
	batch := make([]T, d.atOnce)
	return func(dst *cell.Vector, count, _ int) error {
		for count > 0 {
			decoded, err := read.next(batch[:min(count, len(batch))])
			if err != nil {
				return err
			}
			var added []int64
			dst.Ints, added = cell.Extend(dst.Ints, len(decoded))
			for i, value := range decoded {
				added[i] = asInt(value)
			}
			count -= len(decoded)
		}
		return nil
	}
}

func libraryBytes[T ~[]byte](d *libraryDecoder, read batchReader[T]) arrowconv.Reader {
	batch := make([]T, d.atOnce)
	isFixed := d.column.PhysicalType() == parquet.Types.FixedLenByteArray
	var waiting []T
	return func(dst *cell.Vector, count, limit int) (err error) {
		for taken := 0; taken < count && (taken == 0 || len(dst.Data) < limit); taken++ {
			if len(waiting) == 0 {
				clear(batch) // or what a longer batch left would keep its bytes alive
				if waiting, err = read.next(batch[:min(count-taken, len(batch))]); err != nil {
					return err
				}
			}
			if isFixed && len(waiting[0]) != d.column.TypeLength() { // DELTA_BYTE_ARRAY does not see to it
				return &arrowconv.ValueError{Err: fmt.Errorf("it has %d bytes, though its type has %d", len(waiting[0]), d.column.TypeLength())}
			}
			dst.Data = append(dst.Data, waiting[0]...)
			dst.Offsets = append(dst.Offsets, int32(len(dst.Data)))
			waiting = waiting[1:]
		}
		return nil
	}
}
