package arrowconv

import (
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

// A Reader adds a column's next count values to dst. Once it has added one, it may stop early if dst has limit bytes of
// data. After an error, dst has the values before the bad one. An error about a value, and not damage, is a *ValueError.
type Reader func(dst *cell.Vector, count, limit int) error

// mostValueBytes keeps a vector's offsets from overflowing. It is far more than a row may have.
const mostValueBytes = 1 << 30

// ValueError is about a value that its column cannot hold. A Slice fills in its place.
type ValueError struct {
	Row    int64 // counting from 1
	Column string
	Err    error
}

func (e *ValueError) Error() string {
	return fmt.Sprintf("row %d, column %q: %v", e.Row, e.Column, e.Err)
}

func (e *ValueError) Unwrap() error { return e.Err }

// A Shortcut does in place what some Converter would do to the first values, and returns how many it could. It must take
// 0, which is how a null is stored, and leave it.
type Shortcut func(values []int64) int

// Within is the shortcut for a range of values that convert to themselves.
func Within(least, most int64) Shortcut {
	return func(values []int64) int {
		for i, value := range values {
			if uint64(value-least) > uint64(most-least) {
				return i
			}
		}
		return len(values)
	}
}

// Ints converts integers to others in place. Only those that the shortcut leaves go through convert.
func (read Reader) Ints(shortcut Shortcut, convert Converter[int64]) Reader {
	return func(dst *cell.Vector, count, limit int) error {
		at := len(dst.Ints)
		failed := read(dst, count, limit)
		for at += shortcut(dst.Ints[at:]); at < len(dst.Ints); at += shortcut(dst.Ints[at:]) {
			var c cell.Cell
			if err := convert(dst.Ints[at], &c); err != nil {
				dst.Truncate(at)
				return &ValueError{Err: err}
			}
			dst.Ints[at] = c.Int
			at++
		}
		return failed
	}
}

// eachInt converts integers, one at a time, to any type whose values are small.
func (read Reader) eachInt(convert Converter[int64]) Reader {
	stored := new(cell.Vector)
	return read.each(stored, func(i int, c *cell.Cell) error { return convert(stored.Ints[i], c) })
}

// EachBytes is eachInt for byte strings.
func (read Reader) EachBytes(convert Converter[[]byte]) Reader {
	stored := &cell.Vector{Offsets: []int32{0}}
	return read.each(stored, func(i int, c *cell.Cell) error { return convert(stored.Bytes(i), c) })
}

func (read Reader) each(stored *cell.Vector, convert valueReader) Reader {
	var value cell.Cell
	return func(dst *cell.Vector, count, limit int) error {
		stored.Truncate(0)
		failed := read(stored, count, limit)
		for i := range stored.Len() {
			if stored.Null(i) {
				value = cell.Cell{Null: true}
			} else if err := convert(i, &value); err != nil {
				return &ValueError{Err: err}
			}
			dst.AppendCell(&value)
		}
		return failed
	}
}

// Bytes is bytesConverter for all of a reader's values.
func (read Reader) Bytes(dt arrow.DataType, t *schema.Type) Reader {
	switch {
	case t.Kind != schema.String:
		return read
	case dt.ID() == arrow.FIXED_SIZE_BINARY:
		return read.EachBytes(bytesConverter(dt, t))
	}
	return func(dst *cell.Vector, count, limit int) error {
		first := dst.Len()
		failed := read(dst, count, limit)
		if areUTF8(dst.Data, dst.Offsets[first:]) {
			return failed
		}
		for i := first; i < dst.Len(); i++ {
			if err := checkUTF8(dst.Bytes(i)); err != nil {
				dst.Truncate(i)
				return &ValueError{Err: err}
			}
		}
		return failed
	}
}

// areUTF8 checks the last values of a vector at once: together they are valid, and none starts within a character.
func areUTF8(data []byte, offsets []int32) bool {
	for _, start := range offsets {
		if uint(start) < uint(len(data)) && !utf8.RuneStart(data[start]) {
			return false
		}
	}
	return utf8.Valid(data[offsets[0]:])
}

// Counts is countConverter for all of a reader's values.
func (read Reader) Counts(dt arrow.TemporalWithUnit, t *schema.Type, dropNanos bool) Reader {
	convert := countConverter(dt, t, dropNanos)
	switch {
	case t.Kind == schema.Int64:
		return read
	case dt.ID() != arrow.TIMESTAMP:
		return read.eachInt(convert)
	case dt.TimeUnit() == arrow.Microsecond:
		return read
	case dt.TimeUnit() == arrow.Nanosecond:
		return read.Ints(nanosToMicros(dropNanos), convert)
	}
	return read.Ints(multiplyBy(int64(dt.TimeUnit().Multiplier()/time.Microsecond)), convert)
}

func nanosToMicros(dropNanos bool) Shortcut {
	return func(values []int64) int {
		for i, nanos := range values {
			if nanos%1000 != 0 && (!dropNanos || nanos < 0) {
				return i
			}
			values[i] = nanos / 1000
		}
		return len(values)
	}
}

func multiplyBy(factor int64) Shortcut {
	fitting := Within(math.MinInt64/factor, math.MaxInt64/factor)
	return func(values []int64) int {
		fit := fitting(values)
		for i := range values[:fit] {
			values[i] *= factor
		}
		return fit
	}
}

// Decimals is FromDecimal for all of a reader's values, which are unscaled integers.
func (read Reader) Decimals(t *schema.Type) Reader {
	fromDecimal := FromDecimal(t)
	convert := func(unscaled int64, c *cell.Cell) error { return fromDecimal(decimal128.FromI64(unscaled), c) }
	if cell.IsBytes(t) {
		return read.eachInt(convert)
	}
	most := int64(decimal128.GetScaleMultiplier(t.Precision).LowBits()) - 1
	return read.Ints(Within(-most, most), convert)
}
