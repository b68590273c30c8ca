package bind

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/raw"
	"github.com/cistern/cistern/schema"
)

// Cell converts any Go value that a column's type holds exactly; only a float64 may round, to a float32.
// The cell may borrow the value's bytes. Whether the column allows a null is for the caller to check.
func Cell(value any, column *schema.Column) (cell.Cell, error) {
	return toCell(reflect.ValueOf(value), column)
}

// Foreign is a value from another language, whose own rules say which columns it may be compared with.
type Foreign interface {
	Operand(*schema.Column) (cell.Cell, error)
}

// Operand is Cell for a value that is only compared with a column: an integer past a narrow column's range
// is simply equal to none of its values.
func Operand(value any, column *schema.Column) (cell.Cell, error) {
	if foreign, ok := value.(Foreign); ok {
		return foreign.Operand(column)
	}
	if cell.IsSigned(column.Type.Kind) {
		column = &widestSigned
	}
	c, err := Cell(value, column)
	if err == nil && c.Null {
		err = errs.Invalid("the value is null")
	}
	return c, err
}

var widestSigned = schema.Column{Type: schema.Type{Kind: schema.Int64}}

func isTemporal(kind schema.Kind) bool { return kind >= schema.Date && kind <= schema.TimestampNTZ }

func toCell(v reflect.Value, column *schema.Column) (cell.Cell, error) {
	for hops := 0; v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface; hops++ {
		if hops == schema.MaxDepth {
			return cell.Cell{}, errs.Invalid("a %s points to itself", v.Type())
		}
		v = v.Elem()
	}
	t := &column.Type
	switch {
	case !v.IsValid():
		return cell.Cell{Null: true}, nil
	case column.Nullable && (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.IsNil():
		return cell.Cell{Null: true}, nil
	case v.CanInt() || v.CanUint() || v.CanFloat():
		return numberCell(v, t)
	case t.Kind == schema.Bool && v.Kind() == reflect.Bool:
		return cell.OfBool(v.Bool()), nil
	case t.Kind == schema.Decimal && v.Kind() == reflect.String:
		return cell.ParseDecimal(v.String(), t)
	case isTemporal(t.Kind) && v.Type() == timeType:
		instant, _ := reflect.TypeAssert[time.Time](v)
		return cell.OfTime(instant, t.Kind)
	case isTemporal(t.Kind) && v.CanConvert(timeType):
		return toCell(v.Convert(timeType), column)
	case t.Kind == schema.String || t.Kind == schema.Binary:
		return bytesCell(v, t)
	case t.Kind.Nested():
		encoded, err := nestedBytes(v, t)
		return cell.Cell{Bytes: encoded}, err
	default:
		return cell.Cell{}, mismatch(v, t)
	}
}

func mismatch(v reflect.Value, t *schema.Type) error {
	return errs.Invalid("a Go %s is not a value of type %s", v.Type(), t)
}

func bytesCell(v reflect.Value, t *schema.Type) (cell.Cell, error) {
	switch {
	case v.Kind() == reflect.String:
		return cell.Cell{Bytes: raw.Bytes(v.String())}, nil
	case !isBytes(v.Type()):
		return cell.Cell{}, mismatch(v, t)
	case v.Kind() == reflect.Array && !v.CanAddr():
		addressable := reflect.New(v.Type()).Elem()
		addressable.Set(v)
		v = addressable
	}
	return cell.Cell{Bytes: v.Bytes()}, nil
}

// maxExactInteger is where a float64 starts to skip integers, so that it may no longer be the one meant.
const maxExactInteger = 1 << 53

func numberCell(v reflect.Value, t *schema.Type) (c cell.Cell, err error) {
	var fits bool
	switch {
	case t.Kind == schema.Decimal && v.CanInt():
		return cell.ParseDecimal(fmt.Sprintf("%d", v.Int()), t)
	case !cell.IsSigned(t.Kind) && t.Kind != schema.Uint64 && t.Kind != schema.Float32 && t.Kind != schema.Float64:
		return c, mismatch(v, t)
	case v.CanFloat():
		c, fits = floatCell(v.Float(), t.Kind)
	case v.CanInt():
		c, fits = integerCell(v.Int(), t.Kind)
	case t.Kind == schema.Uint64:
		c = cell.OfUint64(v.Uint())
		fits = true
	case v.Uint() <= math.MaxInt64:
		c, fits = integerCell(int64(v.Uint()), t.Kind)
	}
	if !fits {
		return c, errs.Invalid("%v does not fit the type %s", v, t)
	}
	return c, nil
}

func floatCell(v float64, kind schema.Kind) (c cell.Cell, fits bool) {
	switch kind {
	case schema.Float64:
		return cell.OfFloat64(v), true
	case schema.Float32:
		return cell.OfFloat32(float32(v)), math.IsInf(v, 0) || !math.IsInf(float64(float32(v)), 0)
	default:
		c, fits = integerCell(int64(v), kind)
		return c, fits && v == math.Trunc(v) && math.Abs(v) < maxExactInteger
	}
}

func integerCell(v int64, kind schema.Kind) (c cell.Cell, fits bool) {
	const overflow = 1 << 63 // what the greatest integers round to
	switch kind {
	case schema.Uint64:
		return cell.OfUint64(uint64(v)), v >= 0
	case schema.Float32:
		return cell.OfFloat32(float32(v)), float32(v) < overflow && int64(float32(v)) == v
	case schema.Float64:
		return cell.OfFloat64(float64(v)), float64(v) < overflow && int64(float64(v)) == v
	default:
		return cell.Cell{Int: v}, cell.Fits(v, kind)
	}
}

func nestedBytes(v reflect.Value, t *schema.Type) (encoded []byte, err error) {
	switch {
	case t.Kind == schema.List && (v.Kind() == reflect.Slice || v.Kind() == reflect.Array):
		for i := 0; i < v.Len() && err == nil; i++ {
			encoded, err = appendField(encoded, v.Index(i), &t.Fields[0])
		}
		return encoded, err
	case t.Kind == schema.Map && v.Type() == entriesType:
		for i := 0; i < 2*v.Len() && err == nil; i++ {
			encoded, err = appendField(encoded, v.Index(i/2).Field(i%2), &t.Fields[i%2])
		}
		return encoded, err
	case t.Kind == schema.Map && v.Kind() == reflect.Map:
		return mapBytes(v, t)
	case t.Kind == schema.Struct && (v.Type() == mapRowType || isRecord(v.Type())):
		return structBytes(v, t)
	default:
		return nil, mismatch(v, t)
	}
}

func appendField(dst []byte, v reflect.Value, field *schema.Column) ([]byte, error) {
	c, err := toCell(v, field)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", field.Name, err)
	case c.Null && !field.Nullable:
		return nil, errs.Invalid("%s: it is null, but not nullable", field.Name)
	case len(dst)+len(c.Bytes) > schema.MaxRowBytes:
		return nil, errs.Invalid("the value passes the row limit of %d MiB", schema.MaxRowBytes>>20)
	}
	return cell.Append(dst, field, &c), nil
}

// mapBytes puts entries in key order, so that one Go map always gives the same bytes.
func mapBytes(v reflect.Value, t *schema.Type) ([]byte, error) {
	type entry struct {
		key     cell.Cell
		encoded []byte
	}
	entries := make([]entry, 0, v.Len())
	for key, value := range v.Seq2() {
		var e entry
		var err error
		if e.encoded, err = appendField(nil, key, &t.Fields[0]); err == nil {
			e.encoded, err = appendField(e.encoded, value, &t.Fields[1])
		}
		if err != nil {
			return nil, err
		}
		cell.Next(e.encoded, &t.Fields[0], &e.key)
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if order := cell.CompareAs(&t.Fields[0].Type, &a.key, &b.key); order != 0 {
			return order
		}
		return bytes.Compare(a.encoded, b.encoded)
	})
	var encoded []byte
	for _, e := range entries {
		encoded = append(encoded, e.encoded...)
	}
	return encoded, nil
}

func structBytes(v reflect.Value, t *schema.Type) (encoded []byte, err error) {
	values := make([]reflect.Value, len(t.Fields))
	if row, isMap := reflect.TypeAssert[map[string]any](v); isMap {
		err = pick(row, t.Fields, func(i int, value any) error {
			values[i] = reflect.ValueOf(value)
			return nil
		})
	} else {
		var fields []field
		fields, err = fieldsFor(v.Type(), t.Fields)
		for i, f := range fields {
			values[i] = v.FieldByIndex(f.index)
		}
	}
	for i := 0; i < len(values) && err == nil; i++ {
		encoded, err = appendField(encoded, values[i], &t.Fields[i])
	}
	return encoded, err
}

// pick passes on each column's value from a map, nil if it has none. A name that is no column is an error.
func pick(row map[string]any, columns []schema.Column, use func(i int, value any) error) error {
	found := 0
	for i := range columns {
		value, ok := row[columns[i].Name]
		if ok {
			found++
		}
		if err := use(i, value); err != nil {
			return err
		}
	}
	if found == len(row) {
		return nil
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(row)), func(name string) bool {
		return slices.ContainsFunc(columns, func(c schema.Column) bool { return c.Name == name })
	})
	return errs.Invalid("there is a value for %q, but no such column", names[0])
}

// fieldsFor returns a struct's field for each column. It must have no others, or their values would be lost.
func fieldsFor(t reflect.Type, columns []schema.Column) ([]field, error) {
	fields, err := fieldsOf(t)
	if err != nil {
		return nil, err
	}
	if slices.EqualFunc(fields, columns, func(f field, c schema.Column) bool { return f.name == c.Name }) {
		return fields, nil
	}
	arranged := make([]field, len(columns))
	for _, f := range fields {
		at, err := schema.Find(columns, f.name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t, err)
		}
		if arranged[at].typ != nil {
			return nil, errs.Invalid("two fields of %s stand for the column %q", t, columns[at].Name)
		}
		arranged[at] = f
	}
	if at := slices.IndexFunc(arranged, func(f field) bool { return f.typ == nil }); at >= 0 {
		return nil, errs.Invalid("%s has no field for the column %q", t, columns[at].Name)
	}
	return arranged, nil
}
