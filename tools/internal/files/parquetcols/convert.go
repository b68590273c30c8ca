package parquetcols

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

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

const julianDayOf1970 = 2440588

// conversion turns the stored values of one leaf column into those of its type.
type conversion struct {
	physical  parquet.Type
	from      arrow.DataType
	to        *schema.Type
	calendar  calendar
	byDuckDB  bool
	dropNanos bool
}

func (v conversion) of(stored arrowconv.Reader) arrowconv.Reader {
	if v.from.ID() == arrow.NULL {
		return func(*cell.Vector, int, int) error {
			return &arrowconv.ValueError{Err: errors.New("it has a value, though its type is always null")}
		}
	}
	switch v.physical {
	case parquet.Types.Int32, parquet.Types.Int64:
		return v.ofIntegers(stored)
	case parquet.Types.Int96:
		return stored.EachBytes(v.fromINT96())
	case parquet.Types.ByteArray, parquet.Types.FixedLenByteArray:
		return v.ofBytes(stored)
	}
	return stored
}

func (v conversion) ofIntegers(stored arrowconv.Reader) arrowconv.Reader {
	switch from := v.from.(type) {
	case *arrow.Int8Type:
		return v.within(stored, math.MinInt8, math.MaxInt8)
	case *arrow.Int16Type:
		return v.within(stored, math.MinInt16, math.MaxInt16)
	case *arrow.Uint8Type:
		return v.within(stored, 0, math.MaxUint8)
	case *arrow.Uint16Type:
		return v.within(stored, 0, math.MaxUint16)
	case *arrow.Uint32Type:
		return stored.Ints(asUint32, nil)
	case *arrow.Uint64Type:
		return stored.Ints(asUint64, nil)
	case *arrow.Decimal128Type:
		return stored.Decimals(v.to)
	case *arrow.Date32Type:
		if v.calendar.legacy {
			return stored.Ints(arrowconv.Within(firstGregorianDay, math.MaxInt32), v.calendar.rebasingDates(v.checkRange(math.MinInt32, math.MaxInt32)))
		}
		if v.byDuckDB {
			return finite(stored, math.MaxInt32)
		}
	case *arrow.TimestampType:
		// Spark never rebases a time with no zone, or one in nanoseconds.
		if v.calendar.legacy && from.TimeZone != "" && from.Unit != arrow.Nanosecond {
			stored = v.calendar.rebasedTimes(stored, from.Unit.Multiplier())
		} else if v.byDuckDB && v.to.Kind != schema.Int64 {
			stored = finite(stored, math.MaxInt64)
		}
		return stored.Counts(from, v.to, v.dropNanos)
	case arrow.TemporalWithUnit:
		return stored.Counts(from, v.to, v.dropNanos)
	}
	return stored
}

// A leaf's values have no nulls among them yet, so these two shortcuts are free to change 0. They leave no value.

func asUint32(values []int64) int {
	for i, bits := range values {
		values[i] = int64(uint32(bits))
	}
	return len(values)
}

func asUint64(values []int64) int {
	for i, bits := range values {
		values[i] = cell.OfUint64(uint64(bits)).Int
	}
	return len(values)
}

func setInteger(value int64, c *cell.Cell) error {
	*c = cell.Cell{Int: value}
	return nil
}

func (v conversion) within(stored arrowconv.Reader, least, most int64) arrowconv.Reader {
	return stored.Ints(arrowconv.Within(least, most), v.checkRange(least, most))
}

func (v conversion) checkRange(least, most int64) arrowconv.Converter[int64] {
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
func finite(stored arrowconv.Reader, infinity int64) arrowconv.Reader {
	return stored.Ints(arrowconv.Within(1-infinity, infinity-1), func(value int64, c *cell.Cell) error {
		if value == infinity || value == -infinity {
			return ErrInfinity
		}
		return setInteger(value, c)
	})
}

// fromINT96 reads nanoseconds within a Julian day. Spark lets the day wrap for far years, so this wraps too.
func (v conversion) fromINT96() arrowconv.Converter[[]byte] {
	if v.to.Kind == schema.Int64 {
		return func([]byte, *cell.Cell) error {
			return errors.New("an INT96 timestamp does not convert to int64")
		}
	}
	set := arrowconv.Converter[int64](setInteger)
	if v.calendar.legacyINT96 {
		set = v.calendar.rebasingTimes(time.Microsecond, set)
	}
	return func(raw []byte, c *cell.Cell) error {
		nanos := int64(binary.LittleEndian.Uint64(raw))
		day := int64(int32(binary.LittleEndian.Uint32(raw[8:])))
		if err := arrowconv.SetTimestamp(c, (day-julianDayOf1970)*secondsPerDay*1e6, nanos, v.dropNanos); err != nil {
			return err
		}
		return set(c.Int, c)
	}
}

func (v conversion) ofBytes(stored arrowconv.Reader) arrowconv.Reader {
	switch v.from.(type) {
	case *arrow.Decimal128Type:
		return stored.EachBytes(v.fromDecimalBytes())
	case *arrow.Float16Type:
		return stored.EachBytes(func(raw []byte, c *cell.Cell) error {
			*c = arrowconv.OfFloat16(float16.FromLEBytes(raw))
			return nil
		})
	}
	return stored.Bytes(v.from, v.to)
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
		high := int64(int8(raw[0]) >> 7)
		low := uint64(high)
		for _, b := range raw {
			high = high<<8 | int64(low>>56)
			low = low<<8 | uint64(b)
		}
		return convert(decimal128.New(high, low), c)
	}
}
