package output

import (
	"encoding/base64"
	"strings"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/digits"
	"github.com/cistern/cistern/schema"
)

// appendScalar spells a value that is neither null nor nested, as input reads it.
func appendScalar(dst []byte, c *cell.Cell, t *schema.Type) []byte {
	switch t.Kind {
	case schema.String:
		return append(dst, c.Bytes...)
	case schema.Binary:
		return base64.StdEncoding.AppendEncode(dst, c.Bytes)
	case schema.Decimal:
		return cell.AppendDecimal(dst, c, t)
	default:
		return appendNumber(dst, c.Int, t)
	}
}

// appendNumber is appendScalar for a value that cells hold as an integer.
func appendNumber(dst []byte, stored int64, t *schema.Type) []byte {
	switch t.Kind {
	case schema.Bool:
		return appendBool(dst, stored)
	case schema.Uint64:
		return digits.AppendUint(dst, cell.Uint64(stored))
	case schema.Float32:
		return digits.AppendFloat32(dst, cell.Float32(stored))
	case schema.Float64:
		return digits.AppendFloat64(dst, cell.Float64(stored))
	case schema.Date:
		return digits.AppendDate(dst, stored)
	case schema.Timestamp:
		return append(digits.AppendTimestamp(dst, stored), 'Z')
	case schema.TimestampNTZ:
		return digits.AppendTimestamp(dst, stored)
	case schema.Decimal:
		return cell.AppendDecimal(dst, &cell.Cell{Int: stored}, t)
	default:
		return digits.AppendInt(dst, stored)
	}
}

var boolWords = [2][5]byte{{'f', 'a', 'l', 's', 'e'}, {'t', 'r', 'u', 'e'}}

// appendBool has no branch, which the processor would often guess wrong.
func appendBool(dst []byte, stored int64) []byte {
	return append(dst, boolWords[stored][:]...)[:len(dst)+len("false")-int(stored)]
}

// separate adds the comma that goes before every element but the first.
func separate(dst []byte, element int) []byte {
	if element > 0 {
		return append(dst, ',')
	}
	return dst
}

// byteSet has 1 for each of its members.
type byteSet [256]uint8

func setOf(members string) *byteSet {
	return setWhere(func(b byte) bool { return strings.IndexByte(members, b) >= 0 })
}

func setWhere(isMember func(byte) bool) *byteSet {
	var set byteSet
	for b := range set {
		if isMember(byte(b)) {
			set[b] = 1
		}
	}
	return &set
}

func (s *byteSet) has(b byte) bool { return s[b] != 0 }

// hasAny is made for short text that has none.
func (s *byteSet) hasAny(text []byte) bool {
	for len(text) >= 4 {
		if s[text[0]]|s[text[1]]|s[text[2]]|s[text[3]] != 0 {
			return true
		}
		text = text[4:]
	}
	for _, b := range text {
		if s[b] != 0 {
			return true
		}
	}
	return false
}
