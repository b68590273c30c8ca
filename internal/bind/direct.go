package bind

import (
	"math/bits"
	"reflect"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

// direct names a Go type that is read and set in place, with no reflection.
type direct uint8

const (
	reflected direct = iota
	directBool
	directInt8
	directInt16
	directInt32
	directInt64
	directInt
	directUint64
	directFloat32
	directFloat64
	directString
	directBytes
	directTime
)

// isScalar reports whether it is a bool, a number or a time.
func (d direct) isScalar() bool { return d != reflected && d != directString && d != directBytes }

var directSigned = map[reflect.Kind]direct{
	reflect.Int8: directInt8, reflect.Int16: directInt16, reflect.Int32: directInt32, reflect.Int64: directInt64,
}

// directFor says how a Go type meets a column. For signed integers, the caller checks which is the wider.
func directFor(t reflect.Type, kind schema.Kind) direct {
	isText := kind == schema.String || kind == schema.Binary
	switch goKind := t.Kind(); {
	case goKind == reflect.Int && cell.IsSigned(kind) && bits.UintSize == 64:
		return directInt
	case cell.IsSigned(kind):
		return directSigned[goKind]
	case goKind == reflect.Bool && kind == schema.Bool:
		return directBool
	case goKind == reflect.Uint64 && kind == schema.Uint64:
		return directUint64
	case goKind == reflect.Float32 && kind == schema.Float32:
		return directFloat32
	case goKind == reflect.Float64 && kind == schema.Float64:
		return directFloat64
	case goKind == reflect.String && isText:
		return directString
	case goKind == reflect.Slice && t.Elem() == reflect.TypeFor[byte]() && isText:
		return directBytes
	case goKind == reflect.Struct && !isRecord(t) && isTemporal(kind):
		return directTime
	default:
		return reflected
	}
}
