package arrowconv

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

const (
	millisPerDay    = 24 * 60 * 60 * 1000
	julianDayOf1970 = 2440588
)

func (d *Decoder) scalarReader(values arrow.Array, t *schema.Type) valueReader {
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
		return integerReader(values.Values())
	case *array.Time64:
		return integerReader(values.Values())
	case *array.Duration:
		return integerReader(values.Values())
	case *array.Uint64:
		return func(i int, c *cell.Cell) error { *c = cell.OfUint64(values.Value(i)); return nil }
	case *array.Float16:
		return func(i int, c *cell.Cell) error { *c = ofFloat16(values.Value(i)); return nil }
	case *array.Float32:
		return func(i int, c *cell.Cell) error { *c = cell.OfFloat32(values.Value(i)); return nil }
	case *array.Float64:
		return func(i int, c *cell.Cell) error { *c = cell.OfFloat64(values.Value(i)); return nil }
	case *array.Date64:
		return date64Reader(values.Values())
	case *array.Timestamp:
		if t.Kind == schema.Int64 {
			return integerReader(values.Values())
		}
		return d.timestampReader(values.Values(), values.DataType().(*arrow.TimestampType).Unit)
	case *array.Decimal32:
		return decimalReader(t, func(i int) (decimal128.Num, bool) { return decimal128.FromI64(int64(values.Value(i))), true })
	case *array.Decimal64:
		return decimalReader(t, func(i int) (decimal128.Num, bool) { return decimal128.FromI64(int64(values.Value(i))), true })
	case *array.Decimal128:
		return decimalReader(t, func(i int) (decimal128.Num, bool) { return values.Value(i), true })
	case *array.Decimal256:
		return decimalReader(t, func(i int) (decimal128.Num, bool) {
			words := values.Value(i).Array() // least significant first
			sign := uint64(int64(words[1]) >> 63)
			return decimal128.New(int64(words[1]), words[0]), words[2] == sign && words[3] == sign
		})
	case *array.String:
		return bytesReader(t, stringsOf[int32](values))
	case *array.LargeString:
		return bytesReader(t, stringsOf[int64](values))
	case *array.StringView:
		return bytesReader(t, func(i int) []byte { return d.keep([]byte(values.Value(i))) })
	case interface{ Value(i int) []byte }: // every kind of binary
		if t.Kind == schema.Timestamp {
			return d.int96Reader(values.Value)
		}
		return bytesReader(t, values.Value)
	}
	return func(int, *cell.Cell) error { return fmt.Errorf("no column type holds Arrow's %s", values.DataType()) }
}

func integerReader[T ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32](values []T) valueReader {
	return func(i int, c *cell.Cell) error { *c = cell.Cell{Int: int64(values[i])}; return nil }
}

// ofFloat16 works out subnormals itself, since Arrow's conversion gets them wrong.
func ofFloat16(v float16.Num) cell.Cell {
	const signBit, smallestNormal = 1 << 15, 1 << 10
	bits := v.Uint16()
	if magnitude := bits &^ signBit; magnitude < smallestNormal { // a subnormal counts steps of 2^-24
		return cell.OfFloat32(float32(math.Copysign(float64(magnitude)*0x1p-24, float64(int16(bits)))))
	}
	return cell.OfFloat32(v.Float32())
}

func date64Reader(values []arrow.Date64) valueReader {
	return func(i int, c *cell.Cell) error {
		millis := int64(values[i])
		if *c = (cell.Cell{Int: millis / millisPerDay}); millis%millisPerDay != 0 {
			return fmt.Errorf("%s has a time of day, which a date cannot hold: cast the column to a timestamp",
				time.UnixMilli(millis).UTC().Format(time.RFC3339Nano))
		}
		if !cell.Fits(c.Int, schema.Date) {
			return fmt.Errorf("day %d is outside the range of a date: cast the column to int64", c.Int)
		}
		return nil
	}
}

func (d *Decoder) timestampReader(values []arrow.Timestamp, unit arrow.TimeUnit) valueReader {
	if unit == arrow.Nanosecond {
		return func(i int, c *cell.Cell) error { return d.addNanos(0, int64(values[i]), c) }
	}
	micros := int64(unit.Multiplier() / time.Microsecond)
	least, most := math.MinInt64/micros, math.MaxInt64/micros
	return func(i int, c *cell.Cell) error {
		count := int64(values[i])
		if count < least || count > most {
			return fmt.Errorf("%d%s from 1970 is outside the range of a timestamp: store the column as int64", count, unit)
		}
		*c = cell.Cell{Int: count * micros}
		return nil
	}
}

// int96Reader reads nanoseconds within a Julian day. Spark lets the day wrap for far years, so this wraps too.
func (d *Decoder) int96Reader(value func(i int) []byte) valueReader {
	return func(i int, c *cell.Cell) error {
		raw := value(i)
		nanos, day := int64(binary.LittleEndian.Uint64(raw)), int64(int32(binary.LittleEndian.Uint32(raw[8:])))
		return d.addNanos((day-julianDayOf1970)*millisPerDay*1000, nanos, c)
	}
}

func (d *Decoder) addNanos(micros, nanos int64, c *cell.Cell) error {
	*c = cell.Cell{Int: micros + nanos/1000}
	rest := nanos % 1000
	if rest != 0 && !d.DropNanos {
		return fmt.Errorf("%s %w", time.UnixMicro(c.Int).Add(time.Duration(rest)).UTC().Format(time.RFC3339Nano), errs.ErrNanos)
	}
	if rest < 0 {
		c.Int--
	}
	return nil
}

// decimalReader checks each value against the precision, which Arrow does not. value reports false past 128 bits.
func decimalReader(t *schema.Type, value func(i int) (decimal128.Num, bool)) valueReader {
	above := decimal128.GetScaleMultiplier(t.Precision)
	below := above.Negate()
	return func(i int, c *cell.Cell) error {
		unscaled, ok := value(i)
		if !ok || !unscaled.Less(above) || !unscaled.Greater(below) {
			return fmt.Errorf("the value has more digits than its type, %s, allows: raise the precision", t)
		}
		*c = cell.OfDecimal(unscaled.HighBits(), unscaled.LowBits(), t)
		return nil
	}
}
