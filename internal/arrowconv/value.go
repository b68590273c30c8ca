package arrowconv

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

const uuidBytes = 16

// Converter sets c to one stored value. Any bytes that it makes are lent until its next call.
type Converter[T any] func(value T, c *cell.Cell) error

// ErrNotUTF8 matches the error for a string that is not valid text.
var ErrNotUTF8 = errors.New("is not UTF-8 text")

// bytesConverter converts values of dt, which is some kind of string or binary, to t.
func bytesConverter(dt arrow.DataType, t *schema.Type) Converter[[]byte] {
	switch {
	case t.Kind != schema.String:
		return func(value []byte, c *cell.Cell) error {
			*c = cell.Cell{Bytes: value}
			return nil
		}
	case dt.ID() == arrow.FIXED_SIZE_BINARY: // only a UUID's shape makes that a string
		return formatUUID()
	}
	return func(value []byte, c *cell.Cell) error {
		*c = cell.Cell{Bytes: value}
		return checkUTF8(value)
	}
}

func checkUTF8(value []byte) error {
	if !utf8.Valid(value) {
		return fmt.Errorf("%.60q %w", value, ErrNotUTF8)
	}
	return nil
}

func formatUUID() Converter[[]byte] {
	text := new(uuidText)
	return func(value []byte, c *cell.Cell) error {
		*c = cell.Cell{Bytes: text.spell(value)}
		return nil
	}
}

// SpellUUID returns the text that a write makes of a UUID's 16 bytes.
func SpellUUID(id []byte) []byte { return new(uuidText).spell(id) }

type uuidText [36]byte

func (t *uuidText) spell(id []byte) []byte {
	copy(t[:], "00000000-0000-0000-0000-000000000000")
	hex.Encode(t[:], id[:4])
	hex.Encode(t[9:], id[4:6])
	hex.Encode(t[14:], id[6:8])
	hex.Encode(t[19:], id[8:10])
	hex.Encode(t[24:], id[10:uuidBytes])
	return t[:]
}

// countConverter converts times of day, durations or timestamps to t.
func countConverter(dt arrow.TemporalWithUnit, t *schema.Type, dropNanos bool) Converter[int64] {
	switch {
	case t.Kind == schema.Int64:
		return func(count int64, c *cell.Cell) error {
			*c = cell.Cell{Int: count}
			return nil
		}
	case dt.ID() == arrow.TIMESTAMP:
		return fromTimestamp(dt.TimeUnit(), dropNanos)
	case dt.ID() == arrow.DURATION:
		return formatDuration(dt.TimeUnit())
	default:
		return formatTimeOfDay(dt.TimeUnit())
	}
}

func fromTimestamp(unit arrow.TimeUnit, dropNanos bool) Converter[int64] {
	if unit == arrow.Nanosecond {
		return func(nanos int64, c *cell.Cell) error { return SetTimestamp(c, 0, nanos, dropNanos) }
	}
	micros := int64(unit.Multiplier() / time.Microsecond)
	least, most := math.MinInt64/micros, math.MaxInt64/micros
	return func(count int64, c *cell.Cell) error {
		if count < least || count > most {
			return fmt.Errorf("%d%s from 1970 is outside the range of a timestamp: store the column as int64", count, unit)
		}
		*c = cell.Cell{Int: count * micros}
		return nil
	}
}

// SetTimestamp sets c to micros plus nanos. If that is not a whole microsecond, it rounds down with dropNanos, and
// otherwise fails with errs.ErrNanos.
func SetTimestamp(c *cell.Cell, micros, nanos int64, dropNanos bool) error {
	*c = cell.Cell{Int: micros + nanos/1000}
	rest := nanos % 1000
	if rest != 0 && !dropNanos {
		return fmt.Errorf("%s %w", time.UnixMicro(c.Int).Add(time.Duration(rest)).UTC().Format(time.RFC3339Nano), errs.ErrNanos)
	}
	if rest < 0 {
		c.Int--
	}
	return nil
}

// FromDecimal converts unscaled values to t. It checks each against the precision, which Arrow does not.
func FromDecimal(t *schema.Type) Converter[decimal128.Num] {
	above := decimal128.GetScaleMultiplier(t.Precision)
	below := above.Negate()
	isWide := cell.IsBytes(t)
	var wide [cell.WideDecimalBytes]byte
	return func(unscaled decimal128.Num, c *cell.Cell) error {
		if !unscaled.Less(above) || !unscaled.Greater(below) {
			return TooManyDigits(t)
		}
		if !isWide {
			*c = cell.Cell{Int: int64(unscaled.LowBits())}
			return nil
		}
		binary.LittleEndian.PutUint64(wide[:], unscaled.LowBits())
		binary.LittleEndian.PutUint64(wide[8:], uint64(unscaled.HighBits()))
		*c = cell.Cell{Bytes: wide[:]}
		return nil
	}
}

// TooManyDigits returns the error for a decimal that is too large for its type.
func TooManyDigits(t *schema.Type) error {
	return fmt.Errorf("the value has more digits than its type, %s, allows: raise the precision", t)
}

// OfFloat16 returns a float32 cell. It works out subnormals itself, since Arrow's conversion gets them wrong.
func OfFloat16(v float16.Num) cell.Cell {
	const signBit, smallestNormal = 1 << 15, 1 << 10
	bits := v.Uint16()
	if magnitude := bits &^ signBit; magnitude < smallestNormal { // a subnormal counts steps of 2^-24
		return cell.OfFloat32(float32(math.Copysign(float64(magnitude)*0x1p-24, float64(int16(bits)))))
	}
	return cell.OfFloat32(v.Float32())
}

// AppendPart adds a part to a nested value, as cell.Append does, but refuses what the value cannot hold.
func AppendPart(encoded []byte, field *schema.Column, c *cell.Cell) ([]byte, error) {
	if c.Null && !field.Nullable {
		return encoded, fmt.Errorf("its %q is null, though its field is not marked nullable", field.Name)
	}
	if len(encoded)+len(c.Bytes) > schema.MaxRowBytes {
		return encoded, errValueTooLarge
	}
	return cell.Append(encoded, field, c), nil
}

var errValueTooLarge = fmt.Errorf("the value is larger than a row's limit of %d MiB", schema.MaxRowBytes>>20)

// AppendNumbers is AppendPart for each value of a vector of integers.
func AppendNumbers(encoded []byte, field *schema.Column, numbers *cell.Vector) (_ []byte, err error) {
	if !slices.Contains(numbers.Nulls, true) && len(encoded)+len(numbers.Ints)*cell.MostNumberBytes <= schema.MaxRowBytes {
		return cell.AppendNumbers(encoded, field, numbers.Ints), nil
	}
	for i := 0; i < len(numbers.Ints) && err == nil; i++ {
		number := numbers.Cell(i)
		encoded, err = AppendPart(encoded, field, &number)
	}
	return encoded, err
}
