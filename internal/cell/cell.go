// Package cell is the one form that a value takes between Go and a block: an integer, a byte string or null.
package cell

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/cistern/cistern/schema"
)

// Cell is one value. Its type, kept elsewhere, says which of Int and Bytes is used; the other is zero.
//
// Int holds a bool as 0 or 1, a signed integer as itself, a date as days and a timestamp as microseconds
// since 1970, and what the constructors in this package make of a uint64, float or narrow decimal.
// Bytes holds a string, a binary, a wide decimal or a nested value, and is usually lent.
type Cell struct {
	Int   int64
	Bytes []byte
	Null  bool
}

// Row is one cell for each column.
type Row []Cell

// Clone copies the cells and their bytes.
func (r Row) Clone() Row {
	clone := slices.Clone(r)
	for i := range clone {
		clone[i].Bytes = bytes.Clone(clone[i].Bytes)
	}
	return clone
}

// IsBytes reports whether values of a type are held in Bytes.
func IsBytes(t *schema.Type) bool {
	return t.Kind == schema.String || t.Kind == schema.Binary || t.Kind.Nested() || t.Precision > narrowPrecision
}

// IsSigned reports whether a kind is a signed integer.
func IsSigned(kind schema.Kind) bool { return kind >= schema.Int8 && kind <= schema.Int64 }

// OfBool returns the cell of a bool.
func OfBool(v bool) Cell {
	if v {
		return Cell{Int: 1}
	}
	return Cell{}
}

// OfUint64 returns the cell of a uint64. Flipping the top bit makes signed order the right order.
//
//fault:uint64-order
func OfUint64(v uint64) Cell { return Cell{Int: int64(v ^ 1<<63)} }

// OfFloat32 returns the cell of a float32.
func OfFloat32(v float32) Cell { return Cell{Int: int64(math.Float32bits(v))} }

// OfFloat64 returns the cell of a float64.
func OfFloat64(v float64) Cell { return Cell{Int: int64(math.Float64bits(v))} }

// Uint64 undoes OfUint64.
func Uint64(stored int64) uint64 { return uint64(stored) ^ 1<<63 }

// Float32 undoes OfFloat32.
func Float32(stored int64) float32 { return math.Float32frombits(uint32(stored)) }

// Float64 undoes OfFloat64.
func Float64(stored int64) float64 { return math.Float64frombits(uint64(stored)) }

// Fits reports whether an integer is within the range of a signed kind or a date.
func Fits(v int64, kind schema.Kind) bool {
	switch kind {
	case schema.Int8:
		return v == int64(int8(v))
	case schema.Int16:
		return v == int64(int16(v))
	case schema.Int32, schema.Date:
		return v == int64(int32(v))
	default:
		return true
	}
}

// Compare orders two cells of one key type.
func Compare(a, b *Cell) int {
	if len(a.Bytes)|len(b.Bytes) == 0 {
		return cmp.Compare(a.Int, b.Int)
	}
	//fault:string-order
	return bytes.Compare(a.Bytes, b.Bytes)
}

// CompareRows orders two keys of the same columns.
func CompareRows(a, b Row) int {
	for i := range a {
		if order := Compare(&a[i], &b[i]); order != 0 {
			return order
		}
	}
	return 0
}

// CompareAs orders two cells of any type that is not nested, as Spark SQL does: NaN is above every other
// float and equal to itself, and the two zeros are equal. Neither may be null.
func CompareAs(t *schema.Type, a, b *Cell) int {
	switch {
	case t.Kind == schema.Float32: // cmp puts NaN lowest, so compare the negations the other way round
		return cmp.Compare(-Float32(b.Int), -Float32(a.Int))
	case t.Kind == schema.Float64:
		return cmp.Compare(-Float64(b.Int), -Float64(a.Int))
	case t.Precision > narrowPrecision:
		return compareWide(a.Bytes, b.Bytes)
	default:
		return Compare(a, b)
	}
}
