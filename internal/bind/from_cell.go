package bind

import (
	"reflect"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// A setter overwrites a Go value with a copy of a valid cell. It is for one goroutine.
type setter func(v reflect.Value, c *cell.Cell) error

func errNull(t reflect.Type) error {
	return errs.Invalid("a null does not fit a %s: use a pointer", t)
}

// newSetter checks that a Go type can hold a column type's values. Nulls are checked as they come.
func newSetter(goType reflect.Type, t *schema.Type) (setter, error) {
	set, err := newValueSetter(goType, t)
	nilable := canBeNil(goType)
	return func(v reflect.Value, c *cell.Cell) error {
		switch {
		case !c.Null:
			return set(v, c)
		case !nilable:
			return errNull(goType)
		}
		v.SetZero()
		return nil
	}, err
}

func newValueSetter(goType reflect.Type, t *schema.Type) (setter, error) {
	kind := goType.Kind()
	if set := scalarSetter(goType, t.Kind); set != nil {
		return set, nil
	}
	switch {
	case kind == reflect.Interface && goType.NumMethod() == 0,
		goType == mapRowType && t.Kind == schema.Struct,
		goType == entriesType && t.Kind == schema.Map,
		convertsFromValue(goType, t.Kind):
		return func(v reflect.Value, c *cell.Cell) error {
			v.Set(reflect.ValueOf(cell.Value(c, t)).Convert(goType))
			return nil
		}, nil
	case kind == reflect.Pointer && goType.Elem().Kind() != reflect.Pointer:
		set, err := newValueSetter(goType.Elem(), t)
		return func(v reflect.Value, c *cell.Cell) error {
			v.Set(reflect.New(goType.Elem()))
			return set(v.Elem(), c)
		}, err
	case cell.IsSigned(t.Kind) && cell.IsSigned(storedKinds[kind]) && storedKinds[kind] >= t.Kind:
		return setInteger, nil
	case isBytes(goType) && (t.Kind == schema.String || t.Kind == schema.Binary):
		return setBytes, nil
	case t.Kind == schema.List && (kind == reflect.Slice || kind == reflect.Array):
		return newListSetter(goType, t)
	case t.Kind == schema.Map && kind == reflect.Map && goType.Key().Kind() != reflect.Interface:
		return newMapSetter(goType, t)
	case t.Kind == schema.Struct && isRecord(goType):
		return newStructSetter(goType, t)
	default:
		return nil, errs.Invalid("a Go %s cannot hold every value of type %s", goType, t)
	}
}

// scalarSetter returns a setter that allocates nothing, if the Go type is a bool, float or uint64 that loses
// none of the kind's values.
func scalarSetter(goType reflect.Type, kind schema.Kind) setter {
	var set func(v reflect.Value, stored int64)
	switch goKind := goType.Kind(); {
	case goKind == reflect.Bool && kind == schema.Bool:
		set = func(v reflect.Value, stored int64) { v.SetBool(stored != 0) }
	case storedKinds[goKind] == schema.Uint64 && kind == schema.Uint64 && goType.Bits() == 64:
		set = func(v reflect.Value, stored int64) { v.SetUint(cell.Uint64(stored)) }
	case (goKind == reflect.Float32 || goKind == reflect.Float64) && kind == schema.Float32:
		set = func(v reflect.Value, stored int64) { v.SetFloat(float64(cell.Float32(stored))) }
	case goKind == reflect.Float64 && kind == schema.Float64:
		set = func(v reflect.Value, stored int64) { v.SetFloat(cell.Float64(stored)) }
	case goKind == reflect.Float64 && kind >= schema.Int8 && kind <= schema.Int32:
		set = func(v reflect.Value, stored int64) { v.SetFloat(float64(stored)) }
	default:
		return nil
	}
	return func(v reflect.Value, c *cell.Cell) error {
		set(v, c.Int)
		return nil
	}
}

// convertsFromValue reports whether a type is a string or a time that what cell.Value returns converts to.
func convertsFromValue(goType reflect.Type, kind schema.Kind) bool {
	if goType.Kind() == reflect.String {
		return kind == schema.String || kind == schema.Binary || kind == schema.Decimal
	}
	return goType.Kind() == reflect.Struct && !isRecord(goType) && isTemporal(kind)
}

// setInteger checks each value, as a uint32 is stored in an int64 column that other writers may fill.
func setInteger(v reflect.Value, c *cell.Cell) error {
	switch {
	case v.CanInt() && !v.OverflowInt(c.Int):
		v.SetInt(c.Int)
	case v.CanUint() && c.Int >= 0 && !v.OverflowUint(uint64(c.Int)):
		v.SetUint(uint64(c.Int))
	default:
		return errs.Invalid("%d does not fit a %s", c.Int, v.Type())
	}
	return nil
}

func setBytes(v reflect.Value, c *cell.Cell) error {
	if v.Kind() == reflect.Slice {
		v.SetBytes(make([]byte, len(c.Bytes)))
	}
	if v.Len() != len(c.Bytes) {
		return errs.Invalid("%d bytes do not fit a %s", len(c.Bytes), v.Type())
	}
	copy(v.Bytes(), c.Bytes)
	return nil
}
