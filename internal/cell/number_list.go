package cell

import (
	"encoding/binary"
	"math"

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
	for at := 0; element.Nullable && at < len(src); at += stride {
		if src[at] != 1 {
			return false
		}
	}
	return len(src)%stride == 0
}

func presenceBytes(field *schema.Column) int {
	if field.Nullable {
		return 1
	}
	return 0
}
