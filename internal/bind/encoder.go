package bind

import (
	"fmt"
	"reflect"
	"time"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/raw"
	"github.com/cistern/cistern/schema"
)

// ColumnError says which column a value failed in.
type ColumnError struct {
	Column string
	Err    error
}

func (e *ColumnError) Error() string { return fmt.Sprintf("column %q: %v", e.Column, e.Err) }
func (e *ColumnError) Unwrap() error { return e.Err }

// An Encoder fills dst, in stored order, from values[i]. The cells may borrow from that value.
type Encoder[T any] func(values []T, i int, dst cell.Row) error

// NewRowEncoder returns the Encoder of a struct, a map[string]any, or a []any in column order.
// It leaves nulls for the caller to check.
func NewRowEncoder[R any](s *format.Schema) (Encoder[R], error) {
	var encoder any
	switch any((*R)(nil)).(type) {
	case *[]any:
		encoder = listEncoder(s)
	case *map[string]any:
		encoder = Encoder[map[string]any](func(rows []map[string]any, i int, dst cell.Row) error {
			return pick(rows[i], s.Stored, func(slot int, value any) (err error) {
				dst[slot], err = Cell(value, &s.Stored[slot])
				return inColumn(&s.Stored[slot], err)
			})
		})
	default:
		t := reflect.TypeFor[R]()
		if !isRecord(t) {
			return nil, errs.Invalid("a row is a struct, a map[string]any or a []any, not a %s", t)
		}
		fields, err := fieldsFor(t, s.Stored)
		return fieldEncoder[R](fields, s.Stored), err
	}
	return encoder.(Encoder[R]), nil
}

func inColumn(column *schema.Column, err error) error {
	if err == nil {
		return nil
	}
	return &ColumnError{column.Name, err}
}

func listEncoder(s *format.Schema) Encoder[[]any] {
	return func(rows [][]any, i int, dst cell.Row) (err error) {
		if len(rows[i]) != len(dst) {
			return errs.Invalid("it has %d values for %d columns", len(rows[i]), len(dst))
		}
		for at, slot := range s.Slots {
			if dst[slot], err = Cell(rows[i][at], &s.Stored[slot]); err != nil {
				return inColumn(&s.Stored[slot], err)
			}
		}
		return nil
	}
}

// NewKeyEncoder returns the Encoder of whole keys held in a scalar, a struct or a slice of any.
func NewKeyEncoder[K any](s *format.Schema) (Encoder[K], error) {
	t := reflect.TypeFor[K]()
	if t.Kind() == reflect.Slice && t.ConvertibleTo(listRowType) {
		return listKeyEncoder[K](s), nil
	}
	fields := []field{{typ: t}}
	if isRecord(t) {
		var err error
		if fields, err = fieldsFor(t, s.Key); err != nil {
			return nil, fmt.Errorf("key: %w", err)
		}
	} else if len(s.Key) != 1 {
		return nil, errs.Invalid("a %s cannot hold a key of the columns %q", t, format.Names(s.Key))
	}
	columns := format.CloneColumns(s.Key)
	for i, f := range fields {
		// A zero value fits any key column of the right sort, so trying one checks the types.
		_, err := Operand(reflect.Zero(f.typ).Interface(), &columns[i])
		if err != nil || f.typ.Kind() == reflect.Float32 || f.typ.Kind() == reflect.Float64 {
			return nil, errs.Invalid("a %s cannot hold the key column %q of type %s", f.typ, columns[i].Name, columns[i].Type)
		}
		if cell.IsSigned(columns[i].Type.Kind) {
			columns[i].Type = widestSigned.Type
		}
	}
	return fieldEncoder[K](fields, columns), nil
}

func listKeyEncoder[K any](s *format.Schema) Encoder[K] {
	whole := raw.FieldOf(reflect.TypeFor[K](), nil)
	return func(keys []K, i int, dst cell.Row) error {
		values := *raw.At[[]any](raw.RecordsOf(keys), i, whole)
		if len(values) != len(dst) {
			return errs.Invalid("the key has the columns %q, and %d values were given", format.Names(s.Key), len(values))
		}
		return Operands(dst, values, s.Key)
	}
}

// Operands fills dst with the Operand of each value, for the column in the same place.
func Operands(dst cell.Row, values []any, columns []schema.Column) (err error) {
	for i, value := range values {
		c := &dst[i]
		kind := columns[i].Type.Kind
		c.Bytes = nil
		c.Null = false
		// The usual types need no reflection.
		if v, ok := value.(int64); ok && cell.IsSigned(kind) {
			c.Int = v
		} else if v, ok := value.(int); ok && cell.IsSigned(kind) {
			c.Int = int64(v)
		} else if v, ok := value.(time.Time); ok && isTemporal(kind) {
			var converted cell.Cell
			converted, err = cell.OfTime(v, kind)
			c.Int = converted.Int
		} else {
			*c, err = Operand(value, &columns[i])
		}
		if err != nil {
			return inColumn(&columns[i], err)
		}
	}
	return nil
}

// source is a field on its way to a column.
type source struct {
	field  raw.Field
	direct direct
	column *schema.Column
}

func fieldEncoder[T any](fields []field, columns []schema.Column) Encoder[T] {
	sources := make([]source, len(fields))
	for i, f := range fields {
		sources[i] = source{field: raw.FieldOf(reflect.TypeFor[T](), f.index), column: &columns[i]}
		if kind := columns[i].Type.Kind; !cell.IsSigned(kind) || storedKinds[f.typ.Kind()] <= kind {
			sources[i].direct = directFor(f.typ, kind)
		}
	}
	return func(values []T, i int, dst cell.Row) error {
		return encodeFields(sources, raw.RecordsOf(values), i, dst)
	}
}

func encodeFields(sources []source, r raw.Records, i int, dst cell.Row) (err error) {
	for slot := range sources {
		s := &sources[slot]
		c := &dst[slot]
		switch s.direct {
		case directBool:
			*c = cell.OfBool(*raw.At[bool](r, i, s.field))
		case directInt8:
			*c = cell.Cell{Int: int64(*raw.At[int8](r, i, s.field))}
		case directInt16:
			*c = cell.Cell{Int: int64(*raw.At[int16](r, i, s.field))}
		case directInt32:
			*c = cell.Cell{Int: int64(*raw.At[int32](r, i, s.field))}
		case directInt64:
			*c = cell.Cell{Int: *raw.At[int64](r, i, s.field)}
		case directInt:
			*c = cell.Cell{Int: int64(*raw.At[int](r, i, s.field))}
		case directUint64:
			*c = cell.OfUint64(*raw.At[uint64](r, i, s.field))
		case directFloat32:
			*c = cell.OfFloat32(*raw.At[float32](r, i, s.field))
		case directFloat64:
			*c = cell.OfFloat64(*raw.At[float64](r, i, s.field))
		case directString:
			*c = cell.Cell{Bytes: raw.Bytes(*raw.At[string](r, i, s.field))}
		case directBytes:
			value := *raw.At[[]byte](r, i, s.field)
			*c = cell.Cell{Bytes: value, Null: value == nil && s.column.Nullable}
		case directTime:
			*c, err = cell.OfTime(*raw.At[time.Time](r, i, s.field), s.column.Type.Kind)
		default:
			*c, err = toCell(raw.Value(r, i, s.field), s.column)
		}
		if err != nil {
			return inColumn(s.column, err)
		}
	}
	return nil
}
