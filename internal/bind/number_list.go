package bind

import (
	"reflect"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/raw"
	"github.com/cistern/cistern/schema"
)

// A listFiller sets a row's field from a list of numbers, with no reflection and one allocation. It reports false, for
// the setter to say what is wrong, if the list has a null or is not valid.
type listFiller func(dst raw.Records, row int, field raw.Field, src []byte) bool

// newListFiller returns nil unless the Go type is a slice of the very type of the list's numbers.
func newListFiller(goType reflect.Type, t *schema.Type) listFiller {
	if t.Kind != schema.List || goType.Kind() != reflect.Slice {
		return nil
	}
	switch element, goElement := &t.Fields[0], goType.Elem(); {
	case element.Type.Kind == schema.Int32 && goElement == reflect.TypeFor[int32]():
		return fillerOf(element, cell.Integers[int32])
	case element.Type.Kind == schema.Int64 && goElement == reflect.TypeFor[int64]():
		return fillerOf(element, cell.Integers[int64])
	case element.Type.Kind == schema.Float32 && goElement == reflect.TypeFor[float32]():
		return fillerOf(element, cell.Floats[float32])
	case element.Type.Kind == schema.Float64 && goElement == reflect.TypeFor[float64]():
		return fillerOf(element, cell.Floats[float64])
	default:
		return nil
	}
}

func fillerOf[T any](element *schema.Column, decode func([]byte, *schema.Column) ([]T, bool)) listFiller {
	return func(dst raw.Records, row int, field raw.Field, src []byte) (ok bool) {
		*raw.At[[]T](dst, row, field), ok = decode(src, element)
		return ok
	}
}
