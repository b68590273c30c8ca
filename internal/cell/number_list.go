package cell

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/cistern/cistern/schema"
)

// Integers decodes a whole list whose elements are Ts. It reports false if one is null, or the list is not valid.
func Integers[T int32 | int64](src []byte, element *schema.Column) (_ []T, ok bool) {
	ends := 0
	marks := presenceBytes(element)
	for _, b := range src {
		ends += int(^b >> 7)
	}
	values := make([]T, ends>>marks) // a mark counts as the end of a varint too
	for i := range values {
		if marks > 0 && src[0] != 1 {
			return nil, false
		}
		value, n := binary.Varint(src[marks:])
		values[i] = T(value)
		if n <= 0 || int64(values[i]) != value {
			return nil, false
		}
		src = src[marks+n:]
	}
	return values, len(src) == 0
}

// Floats is Integers for floats.
func Floats[T float32 | float64](src []byte, element *schema.Column) (_ []T, ok bool) {
	marks := presenceBytes(element)
	wide := element.Type.Kind == schema.Float64
	stride := marks + 4
	if wide {
		stride += 4
	}
	values := make([]T, len(src)/stride)
	for i := range values {
		switch item := src[i*stride:]; {
		case marks > 0 && item[0] != 1:
			return nil, false
		case wide:
			values[i] = T(math.Float64frombits(binary.LittleEndian.Uint64(item[marks:])))
		default:
			values[i] = T(math.Float32frombits(binary.LittleEndian.Uint32(item[marks:])))
		}
	}
	return values, len(src)%stride == 0
}

// IsFloatListWithoutNulls reports whether a list is valid, and is all floats. They then lie at a fixed stride, each after
// a byte of 1 if the element is nullable.
func IsFloatListWithoutNulls(element *schema.Column, src []byte) bool {
	stride := presenceBytes(element)
	switch element.Type.Kind {
	case schema.Float32:
		stride += 4
	case schema.Float64:
		stride += 8
	default:
		return false
	}
	if !element.Nullable {
		return len(src)%stride == 0
	}
	var wrong byte
	for ; stride == 5 && len(src) >= 40; src = src[40:] { // an embedding's, eight at a time
		s := (*[40]byte)(src)
		wrong |= (s[0] ^ 1) | (s[5] ^ 1) | (s[10] ^ 1) | (s[15] ^ 1) | (s[20] ^ 1) | (s[25] ^ 1) | (s[30] ^ 1) | (s[35] ^ 1)
	}
	for ; len(src) >= stride; src = src[stride:] {
		wrong |= src[0] ^ 1
	}
	return wrong == 0 && len(src) == 0
}

// FloatBytes returns the size of the floats in a list that IsFloatListWithoutNulls.
func FloatBytes(element *schema.Column, src []byte) int {
	switch {
	case !element.Nullable:
		return len(src)
	case element.Type.Kind == schema.Float32:
		return len(src) / 5 * 4
	default:
		return len(src) / 9 * 8
	}
}

// CopyFloats puts the floats of such a list end to end, little-endian. dst must have their FloatBytes.
func CopyFloats(dst []byte, element *schema.Column, src []byte) {
	switch {
	case !element.Nullable:
		copy(dst, src)
	case element.Type.Kind == schema.Float32:
		for ; len(src) >= 20 && len(dst) >= 16; src, dst = src[20:], dst[16:] {
			*(*[4]byte)(dst) = [4]byte(src[1:])
			*(*[4]byte)(dst[4:]) = [4]byte(src[6:])
			*(*[4]byte)(dst[8:]) = [4]byte(src[11:])
			*(*[4]byte)(dst[12:]) = [4]byte(src[16:])
		}
		for ; len(src) > 0; src, dst = src[5:], dst[4:] {
			*(*[4]byte)(dst) = [4]byte(src[1:])
		}
	default:
		for ; len(src) > 0; src, dst = src[9:], dst[8:] {
			*(*[8]byte)(dst) = [8]byte(src[1:])
		}
	}
}

// AppendNumbers is Append for many values, none of them null, of a field that cells hold as integers.
func AppendNumbers(dst []byte, field *schema.Column, values []int64) []byte {
	marks := presenceBytes(field)
	at := len(dst)
	dst = slices.Grow(dst, len(values)*MostNumberBytes)[:at+len(values)*MostNumberBytes]
	switch {
	case field.Type.Kind == schema.Float32 && field.Nullable:
		for _, value := range values {
			binary.LittleEndian.PutUint64(dst[at:at+8], uint64(value)<<8|1)
			at += 5
		}
	case field.Type.Kind == schema.Float32:
		for _, value := range values {
			binary.LittleEndian.PutUint32(dst[at:at+4], uint32(value))
			at += 4
		}
	case field.Type.Kind == schema.Float64:
		for _, value := range values {
			dst[at] = 1 // the value overwrites it if there are no marks
			at += marks + 8
			binary.LittleEndian.PutUint64(dst[at-8:at], uint64(value))
		}
	default:
		for _, value := range values {
			dst[at] = 1
			at += marks
			at += binary.PutVarint(dst[at:], value)
		}
	}
	return dst[:at]
}

// MostNumberBytes is the most that a number adds to a nested value.
const MostNumberBytes = 1 + binary.MaxVarintLen64

func presenceBytes(field *schema.Column) int {
	if field.Nullable {
		return 1
	}
	return 0
}
