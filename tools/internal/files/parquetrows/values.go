package parquetrows

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/parquet"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

const julianDayOf1970 = 2440588

// conversion turns the physical values of one leaf column into cells.
type conversion struct {
	physical  parquet.Type
	from      arrow.DataType
	to        *schema.Type
	calendar  calendar
	byDuckDB  bool
	dropNanos bool
}

// decoder returns one for batches of up to size values.
func (v conversion) decoder(reader parquetfile.ColumnChunkReader, size int) (d decoder) {
	switch r := reader.(type) {
	case *parquetfile.BooleanColumnChunkReader:
		d = decoderOf(r.ReadBatchInPage, size, setBool)
	case *parquetfile.Float32ColumnChunkReader:
		d = decoderOf(r.ReadBatchInPage, size, setFloat32)
	case *parquetfile.Float64ColumnChunkReader:
		d = decoderOf(r.ReadBatchInPage, size, setFloat64)
	case *parquetfile.Int32ColumnChunkReader:
		d = decoderOf(r.ReadBatchInPage, size, fromLow32Bits[int32](v.fromInteger()))
	case *parquetfile.Int64ColumnChunkReader:
		convert := v.fromInteger()
		if v.physical == parquet.Types.Int32 { // the leaf has widened it
			convert = fromLow32Bits[int64](convert)
		}
		d = decoderOf(r.ReadBatchInPage, size, convert)
	case *parquetfile.Int96ColumnChunkReader:
		d = decoderOf(r.ReadBatchInPage, size, v.fromINT96())
	case *parquetfile.ByteArrayColumnChunkReader:
		convert := v.fromBytes()
		d = decoderOf(r.ReadBatchInPage, size, func(value parquet.ByteArray, c *cell.Cell) error { return convert(value, c) })
	case *parquetfile.FixedLenByteArrayColumnChunkReader:
		convert := v.fromBytes()
		d = decoderOf(r.ReadBatchInPage, size, func(value parquet.FixedLenByteArray, c *cell.Cell) error { return convert(value, c) })
	}
	if v.from.ID() == arrow.NULL {
		d.value = func(int, *cell.Cell) error { return errors.New("it has a value, though its type is always null") }
	}
	return d
}

func decoderOf[T any](read func(int64, []T, []int16, []int16) (int64, int, error), size int, convert arrowconv.Converter[T]) decoder {
	values := make([]T, size)
	return decoder{
		decode: func(size int64, defs, reps []int16) (int64, int, error) {
			clear(values) // or what a longer batch left would keep its bytes alive
			return read(size, values, defs, reps)
		},
		value: func(i int, c *cell.Cell) error { return convert(values[i], c) },
	}
}

func fromLow32Bits[T int32 | int64](convert arrowconv.Converter[int64]) arrowconv.Converter[T] {
	return func(value T, c *cell.Cell) error { return convert(int64(int32(value)), c) }
}

func setBool(value bool, c *cell.Cell) error { return setInteger(cell.OfBool(value).Int, c) }

func setFloat32(value float32, c *cell.Cell) error { return setInteger(cell.OfFloat32(value).Int, c) }

func setFloat64(value float64, c *cell.Cell) error { return setInteger(cell.OfFloat64(value).Int, c) }

func (v conversion) fromInteger() arrowconv.Converter[int64] {
	switch from := v.from.(type) {
	case *arrow.Int8Type:
		return v.within(math.MinInt8, math.MaxInt8)
	case *arrow.Int16Type:
		return v.within(math.MinInt16, math.MaxInt16)
	case *arrow.Uint8Type:
		return v.within(0, math.MaxUint8)
	case *arrow.Uint16Type:
		return v.within(0, math.MaxUint16)
	case *arrow.Uint32Type:
		return func(bits int64, c *cell.Cell) error { return setInteger(int64(uint32(bits)), c) }
	case *arrow.Uint64Type:
		return func(bits int64, c *cell.Cell) error { return setInteger(cell.OfUint64(uint64(bits)).Int, c) }
	case *arrow.Decimal128Type:
		convert := arrowconv.FromDecimal(v.to)
		return func(unscaled int64, c *cell.Cell) error { return convert(decimal128.FromI64(unscaled), c) }
	case *arrow.Date32Type:
		if v.calendar.legacy {
			return v.calendar.rebasingDates(v.within(math.MinInt32, math.MaxInt32))
		}
		if v.byDuckDB {
			return finite(math.MaxInt32, setInteger)
		}
	case *arrow.TimestampType:
		convert := arrowconv.FromCount(from, v.to, v.dropNanos)
		// Spark never rebases a time with no zone, or one in nanoseconds.
		if v.calendar.legacy && from.TimeZone != "" && from.Unit != arrow.Nanosecond {
			return v.calendar.rebasingTimes(from.Unit.Multiplier(), convert)
		}
		if v.byDuckDB && v.to.Kind != schema.Int64 {
			return finite(math.MaxInt64, convert)
		}
		return convert
	case arrow.TemporalWithUnit:
		return arrowconv.FromCount(from, v.to, v.dropNanos)
	}
	return setInteger
}

func setInteger(value int64, c *cell.Cell) error {
	*c = cell.Cell{Int: value}
	return nil
}

func (v conversion) within(least, most int64) arrowconv.Converter[int64] {
	return func(value int64, c *cell.Cell) error {
		if value < least || value > most {
			return fmt.Errorf("%d is outside the range of its type, %s", value, v.from)
		}
		return setInteger(value, c)
	}
}

// ErrInfinity is about a value that no choice of type can keep.
var ErrInfinity = errors.New("it is DuckDB's infinity, which no date or timestamp holds")

// finite refuses the two values that DuckDB writes for infinity, which would be mistaken for distant years.
func finite(infinity int64, convert arrowconv.Converter[int64]) arrowconv.Converter[int64] {
	return func(value int64, c *cell.Cell) error {
		if value == infinity || value == -infinity {
			return ErrInfinity
		}
		return convert(value, c)
	}
}

// fromINT96 reads nanoseconds within a Julian day. Spark lets the day wrap for far years, so this wraps too.
func (v conversion) fromINT96() arrowconv.Converter[parquet.Int96] {
	if v.to.Kind == schema.Int64 {
		return func(parquet.Int96, *cell.Cell) error {
			return errors.New("an INT96 timestamp does not convert to int64")
		}
	}
	set := arrowconv.Converter[int64](setInteger)
	if v.calendar.legacyINT96 {
		set = v.calendar.rebasingTimes(time.Microsecond, set)
	}
	return func(raw parquet.Int96, c *cell.Cell) error {
		nanos := int64(binary.LittleEndian.Uint64(raw[:]))
		day := int64(int32(binary.LittleEndian.Uint32(raw[8:])))
		if err := arrowconv.SetTimestamp(c, (day-julianDayOf1970)*secondsPerDay*1e6, nanos, v.dropNanos); err != nil {
			return err
		}
		return set(c.Int, c)
	}
}

func (v conversion) fromBytes() arrowconv.Converter[[]byte] {
	switch from := v.from.(type) {
	case *arrow.Decimal128Type:
		return v.fromDecimalBytes()
	case *arrow.Float16Type:
		return ofLength(arrow.Float16SizeBytes, func(raw []byte, c *cell.Cell) error {
			*c = arrowconv.OfFloat16(float16.FromLEBytes(raw))
			return nil
		})
	case *arrow.FixedSizeBinaryType:
		return ofLength(from.ByteWidth, arrowconv.FromBytes(from, v.to))
	}
	return arrowconv.FromBytes(v.from, v.to)
}

// ofLength checks what DELTA_BYTE_ARRAY does not: that a value has its column's fixed length.
func ofLength(length int, convert arrowconv.Converter[[]byte]) arrowconv.Converter[[]byte] {
	return func(raw []byte, c *cell.Cell) error {
		if len(raw) != length {
			return fmt.Errorf("it has %d bytes, though its type has %d", len(raw), length)
		}
		return convert(raw, c)
	}
}

// fromDecimalBytes reads big-endian two's complement of any length.
func (v conversion) fromDecimalBytes() arrowconv.Converter[[]byte] {
	convert := arrowconv.FromDecimal(v.to)
	return func(raw []byte, c *cell.Cell) error {
		for ; len(raw) > arrow.Decimal128SizeBytes; raw = raw[1:] {
			if signOfRest := byte(int8(raw[1]) >> 7); raw[0] != signOfRest {
				return arrowconv.TooManyDigits(v.to)
			}
		}
		if len(raw) == 0 {
			return errors.New("it is a decimal with no bytes")
		}
		var padded [arrow.Decimal128SizeBytes]byte
		for i := range len(padded) - len(raw) {
			padded[i] = byte(int8(raw[0]) >> 7)
		}
		copy(padded[len(padded)-len(raw):], raw)
		return convert(decimal128.New(int64(binary.BigEndian.Uint64(padded[:])), binary.BigEndian.Uint64(padded[8:])), c)
	}
}
