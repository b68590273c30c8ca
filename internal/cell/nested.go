package cell

import (
	"encoding/binary"
	"math"

	"github.com/cistern/cistern/schema"
)

// Append adds one field's value to a nested value: a list is its elements one after another, a struct its
// fields in order, and a map its keys and values in turn. c may be null only if the field is nullable.
func Append(dst []byte, field *schema.Column, c *Cell) []byte {
	if field.Nullable {
		if c.Null {
			return append(dst, 0)
		}
		dst = append(dst, 1)
	}
	switch {
	case IsBytes(&field.Type):
		return append(binary.AppendUvarint(dst, uint64(len(c.Bytes))), c.Bytes...)
	case field.Type.Kind == schema.Float32:
		return binary.LittleEndian.AppendUint32(dst, uint32(c.Int))
	case field.Type.Kind == schema.Float64:
		return binary.LittleEndian.AppendUint64(dst, uint64(c.Int))
	default:
		return binary.AppendVarint(dst, c.Int)
	}
}

// Next undoes Append: it reads one value from the start of src into c, whose bytes are lent from src.
// It reports false if src is malformed.
func Next(src []byte, field *schema.Column, c *Cell) (rest []byte, ok bool) {
	*c = Cell{}
	if field.Nullable {
		if len(src) == 0 || src[0] > 1 {
			return nil, false
		}
		c.Null = src[0] == 0
		src = src[1:]
		if c.Null {
			return src, true
		}
	}
	switch {
	case IsBytes(&field.Type):
		length, n := binary.Uvarint(src)
		if n <= 0 || length > uint64(len(src)-n) {
			return nil, false
		}
		end := n + int(length)
		c.Bytes = src[n:end:end]
		return src[end:], true
	case field.Type.Kind == schema.Float32:
		if len(src) < 4 {
			return nil, false
		}
		c.Int = int64(binary.LittleEndian.Uint32(src))
		return src[4:], true
	case field.Type.Kind == schema.Float64:
		if len(src) < 8 {
			return nil, false
		}
		c.Int = int64(binary.LittleEndian.Uint64(src))
		return src[8:], true
	default:
		value, n := binary.Varint(src)
		c.Int = value
		return src[max(n, 0):], n > 0
	}
}

// Valid reports whether a cell that is not null holds a value of the type, nested values included.
func Valid(t *schema.Type, c *Cell) bool {
	switch t.Kind {
	case schema.Bool:
		return c.Int == 0 || c.Int == 1
	case schema.Float32:
		return c.Int == int64(uint32(c.Int))
	case schema.Decimal:
		return validDecimal(t, c)
	case schema.List, schema.Struct, schema.Map:
		return validNested(t, c.Bytes)
	default:
		return Fits(c.Int, t.Kind)
	}
}

// ValidInts is Valid for many values of a type that cells hold as integers.
func ValidInts(t *schema.Type, values []int64) bool {
	switch t.Kind {
	case schema.Bool:
		return fitInBits(values, 0, 1)
	case schema.Int8:
		return fitInBits(values, math.MinInt8, 8)
	case schema.Int16:
		return fitInBits(values, math.MinInt16, 16)
	case schema.Int32, schema.Date:
		return fitInBits(values, math.MinInt32, 32)
	case schema.Float32:
		return fitInBits(values, 0, 32)
	case schema.Decimal:
		if len(values) == 0 {
			return true
		}
		least, greatest := Bounds(values)
		return Valid(t, &Cell{Int: least}) && Valid(t, &Cell{Int: greatest})
	default:
		return true
	}
}

// fitInBits reports whether each value, less the least that is allowed, is an unsigned integer of so many bits.
func fitInBits(values []int64, least int64, bits int) bool {
	var set int64
	for ; len(values) >= 4; values = values[4:] {
		set |= (values[0] - least) | (values[1] - least) | (values[2] - least) | (values[3] - least)
	}
	for _, v := range values {
		set |= v - least
	}
	return set>>bits == 0
}

func validNested(t *schema.Type, src []byte) bool {
	if t.Kind == schema.List && IsFloatListWithoutNulls(&t.Fields[0], src) {
		return true
	}
	count := 0
	for ; len(src) > 0; count++ {
		var c Cell
		var ok bool
		field := &t.Fields[count%len(t.Fields)]
		if src, ok = Next(src, field, &c); !ok || !c.Null && !Valid(&field.Type, &c) {
			return false
		}
	}
	if t.Kind == schema.Struct {
		return count == len(t.Fields)
	}
	return count%len(t.Fields) == 0
}
