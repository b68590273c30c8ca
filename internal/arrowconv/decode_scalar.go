package arrowconv

import (
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/raw"
	"github.com/cistern/cistern/schema"
)

const millisPerDay = 24 * 60 * 60 * 1000

func (d Decoder) scalarReader(values arrow.Array, t *schema.Type) valueReader {
	switch values := values.(type) {
	case *array.Boolean:
		return func(i int, c *cell.Cell) error { *c = cell.OfBool(values.Value(i)); return nil }
	case *array.Int8:
		return integerReader(values.Values())
	case *array.Int16:
		return integerReader(values.Values())
	case *array.Int32:
		return integerReader(values.Values())
	case *array.Int64:
		return integerReader(values.Values())
	case *array.Uint8:
		return integerReader(values.Values())
	case *array.Uint16:
		return integerReader(values.Values())
	case *array.Uint32:
		return integerReader(values.Values())
	case *array.Date32:
		return integerReader(values.Values())
	case *array.Time32:
		return countReader(values.Values(), d.fromCount(values, t))
	case *array.Time64:
		return countReader(values.Values(), d.fromCount(values, t))
	case *array.Duration:
		return countReader(values.Values(), d.fromCount(values, t))
	case *array.Timestamp:
		return countReader(values.Values(), d.fromCount(values, t))
	case *array.Uint64:
		return func(i int, c *cell.Cell) error { *c = cell.OfUint64(values.Value(i)); return nil }
	case *array.Float16:
		return func(i int, c *cell.Cell) error { *c = OfFloat16(values.Value(i)); return nil }
	case *array.Float32:
		return func(i int, c *cell.Cell) error { *c = cell.OfFloat32(values.Value(i)); return nil }
	case *array.Float64:
		return func(i int, c *cell.Cell) error { *c = cell.OfFloat64(values.Value(i)); return nil }
	case *array.Date64:
		return date64Reader(values.Values())
	case *array.Decimal32:
		return converting(FromDecimal(t), func(i int) decimal128.Num { return decimal128.FromI64(int64(values.Value(i))) })
	case *array.Decimal64:
		return converting(FromDecimal(t), func(i int) decimal128.Num { return decimal128.FromI64(int64(values.Value(i))) })
	case *array.Decimal128:
		return converting(FromDecimal(t), values.Value)
	case *array.Decimal256:
		return decimal256Reader(values, t)
	}
	if value := bytesOf(values); value != nil {
		return converting(bytesConverter(values.DataType(), t), value)
	}
	return func(int, *cell.Cell) error { return fmt.Errorf("no column type holds Arrow's %s", values.DataType()) }
}

func integerReader[T ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32](values []T) valueReader {
	return func(i int, c *cell.Cell) error { *c = cell.Cell{Int: int64(values[i])}; return nil }
}

// bytesOf lends the values of any kind of string or binary array, or returns nil for another array.
func bytesOf(values arrow.Array) func(i int) []byte {
	switch values := values.(type) {
	case interface{ Value(i int) []byte }:
		return values.Value
	case interface{ Value(i int) string }:
		return func(i int) []byte { return raw.Bytes(values.Value(i)) }
	}
	return nil
}

func converting[T any](convert Converter[T], value func(i int) T) valueReader {
	return func(i int, c *cell.Cell) error { return convert(value(i), c) }
}

func (d Decoder) fromCount(values arrow.Array, t *schema.Type) Converter[int64] {
	return countConverter(values.DataType().(arrow.TemporalWithUnit), t, d.DropNanos)
}

func countReader[T ~int32 | ~int64](values []T, convert Converter[int64]) valueReader {
	return func(i int, c *cell.Cell) error { return convert(int64(values[i]), c) }
}

func date64Reader(values []arrow.Date64) valueReader {
	return func(i int, c *cell.Cell) error {
		millis := int64(values[i])
		*c = cell.Cell{Int: millis / millisPerDay}
		if millis%millisPerDay != 0 {
			return fmt.Errorf("%s has a time of day, which a date cannot hold: cast the column to a timestamp",
				time.UnixMilli(millis).UTC().Format(time.RFC3339Nano))
		}
		if !cell.Fits(c.Int, schema.Date) {
			return fmt.Errorf("day %d is outside the range of a date: cast the column to int64", c.Int)
		}
		return nil
	}
}

func decimal256Reader(values *array.Decimal256, t *schema.Type) valueReader {
	convert := FromDecimal(t)
	return func(i int, c *cell.Cell) error {
		words := values.Value(i).Array() // least significant first
		if sign := uint64(int64(words[1]) >> 63); words[2] != sign || words[3] != sign {
			return TooManyDigits(t)
		}
		return convert(decimal128.New(int64(words[1]), words[0]), c)
	}
}
