// Package arrowconv converts Arrow's schemas and arrays to Cistern's columns and vectors. Parquet's types are
// described in Arrow's terms, so its reader shares the conversions and the slices.
package arrowconv

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// Shape is what an Arrow field determines about the column that will hold it. Most types determine everything. Some
// leave a choice to the table or the user: the null type, a UUID, a time, and the order of a struct's fields.
type Shape struct {
	name     string
	nullable bool
	usual    schema.Type // without Fields, which parts stand for
	parts    []Shape
	meaning  meaning
	unit     string // of a time, duration or timestamp, such as duration[us]
}

// meaning marks the values that more than one type can hold.
type meaning int

const (
	plain meaning = iota
	alwaysNull
	uuid
	timeSpan // a duration, or a time of day, which is one since midnight
)

// ExtensionKey is the metadata key that names a field's extension type, where Arrow does not know the type.
const ExtensionKey = "ARROW:extension:name"

// UUIDExtension is the name of Arrow's extension type for UUIDs.
const UUIDExtension = "arrow.uuid"

// meaninglessStorage lists the extension types whose stored values would be misleading without the extension.
var meaninglessStorage = []string{
	"arrow.opaque", "arrow.parquet.variant", "parquet.variant", "pandas.interval", "pandas.period",
}

// ShapeOf returns the shape of a field, or an error if no column can hold it.
func ShapeOf(field arrow.Field) (Shape, error) {
	s := Shape{name: field.Name, nullable: field.Nullable}
	if err := s.describe(field); err != nil {
		return Shape{}, errs.Invalid("column %q: %w", field.Name, err)
	}
	return s, nil
}

func (s *Shape) describe(field arrow.Field) error {
	values, extension := unwrap(field.Type)
	if extension == "" {
		extension, _ = field.Metadata.GetValue(ExtensionKey)
	}
	if slices.Contains(meaninglessStorage, extension) {
		return fmt.Errorf("no column type holds the extension type %s", extension)
	}
	switch dt := values.(type) {
	case *arrow.NullType:
		s.meaning = alwaysNull
		s.nullable = true
	case *arrow.FixedSizeBinaryType:
		if extension == UUIDExtension && dt.ByteWidth == uuidBytes {
			s.meaning = uuid
			s.usual.Kind = schema.String
			return nil
		}
	case *arrow.Time32Type, *arrow.Time64Type:
		s.meaning = timeSpan
		s.unit = fmt.Sprintf("time[%s]", dt.(arrow.TemporalWithUnit).TimeUnit())
	case *arrow.DurationType:
		s.meaning = timeSpan
		s.unit = dt.String()
	case *arrow.TimestampType:
		s.unit = fmt.Sprintf("timestamp[%s]", dt.Unit)
		if dt.TimeZone == "" {
			s.usual.Kind = schema.TimestampNTZ
			return nil
		}
	case arrow.DecimalType:
		precision := int(max(dt.GetPrecision(), dt.GetScale()))
		scale := int(dt.GetScale())
		if precision < 1 || precision > schema.MaxPrecision || scale < 0 {
			return fmt.Errorf("%s cannot be stored: a decimal has 1 to %d digits and no negative scale", dt, schema.MaxPrecision)
		}
		s.usual = schema.DecimalOf(precision, scale)
		return nil
	case *arrow.StructType:
		return s.describeParts(schema.Struct, dt.Fields()...)
	case *arrow.MapType:
		return s.describeParts(schema.Map, dt.KeyField(), dt.ItemField())
	case arrow.ListLikeType:
		return s.describeParts(schema.List, dt.ElemField())
	}
	kind, ok := kindsByArrowID[values.ID()]
	if !ok {
		return fmt.Errorf("no column type holds Arrow's %s", values)
	}
	s.usual.Kind = kind
	return nil
}

func (s *Shape) describeParts(kind schema.Kind, fields ...arrow.Field) (err error) {
	s.usual.Kind = kind
	s.parts = make([]Shape, len(fields))
	for i, field := range fields {
		if s.parts[i], err = ShapeOf(field); err != nil {
			return err
		}
	}
	return nil
}

// unwrap sees through dictionaries, run-end encoding and extensions to the type of the values.
func unwrap(dt arrow.DataType) (values arrow.DataType, extension string) {
	for {
		switch wrapper := dt.(type) {
		case *arrow.DictionaryType:
			dt = wrapper.ValueType
		case *arrow.RunEndEncodedType:
			dt = wrapper.Encoded()
		case arrow.ExtensionType:
			dt = wrapper.StorageType()
			extension = wrapper.ExtensionName()
		default:
			return dt, extension
		}
	}
}

var kindsByArrowID = map[arrow.Type]schema.Kind{
	arrow.NULL: schema.String, arrow.BOOL: schema.Bool,
	arrow.INT8: schema.Int8, arrow.INT16: schema.Int16, arrow.INT32: schema.Int32, arrow.INT64: schema.Int64,
	arrow.UINT8: schema.Int16, arrow.UINT16: schema.Int32, arrow.UINT32: schema.Int64, arrow.UINT64: schema.Uint64,
	arrow.FLOAT16: schema.Float32, arrow.FLOAT32: schema.Float32, arrow.FLOAT64: schema.Float64,
	arrow.STRING: schema.String, arrow.LARGE_STRING: schema.String, arrow.STRING_VIEW: schema.String,
	arrow.BINARY: schema.Binary, arrow.LARGE_BINARY: schema.Binary, arrow.BINARY_VIEW: schema.Binary,
	arrow.FIXED_SIZE_BINARY: schema.Binary, arrow.DATE32: schema.Date, arrow.DATE64: schema.Date,
	arrow.TIMESTAMP: schema.Timestamp, arrow.TIME32: schema.String, arrow.TIME64: schema.String, arrow.DURATION: schema.String,
}

// IsNull reports whether the field has Arrow's null type, and so says nothing of its column.
func (s Shape) IsNull() bool { return s.meaning == alwaysNull }

// Nullable reports whether the field may hold nulls.
func (s Shape) Nullable() bool { return s.nullable }

// TimeSpan names the first time of day or duration in the field, such as duration[us], or returns "".
// No column type means what these do, so only the user can choose one.
func (s Shape) TimeSpan() string {
	if s.meaning == timeSpan {
		return s.unit
	}
	for _, part := range s.parts {
		if unit := part.TimeSpan(); unit != "" {
			return unit
		}
	}
	return ""
}

// Merge returns a shape that holds every value of two others, if there is one.
func (s Shape) Merge(other Shape) (Shape, bool) {
	s.nullable = s.nullable || other.nullable
	a, b := s.usual, other.usual
	both := func(least, most schema.Kind) bool { return min(a.Kind, b.Kind) >= least && max(a.Kind, b.Kind) <= most }
	switch {
	case other.meaning == alwaysNull:
		return s, true
	case s.meaning == alwaysNull, s.meaning == uuid && both(schema.String, schema.Binary):
		other.nullable = s.nullable
		return other, true
	case other.meaning == uuid && both(schema.String, schema.Binary):
		return s, true
	case both(schema.Int8, schema.Int64), both(schema.Float32, schema.Float64):
		s.usual.Kind = max(a.Kind, b.Kind)
		return s, true
	case both(schema.Decimal, schema.Decimal):
		scale := max(a.Scale, b.Scale)
		precision := max(a.Precision-a.Scale, b.Precision-b.Scale) + scale
		s.usual = schema.DecimalOf(precision, scale)
		return s, precision <= schema.MaxPrecision
	case a.Kind != b.Kind || len(s.parts) != len(other.parts):
		return s, false
	}
	s.parts = slices.Clone(s.parts)
	for i, part := range s.parts {
		at := i
		if a.Kind == schema.Struct && other.parts[i].name != part.name {
			at = other.indexOf(part.name)
		}
		if at < 0 {
			return s, false
		}
		merged, ok := part.Merge(other.parts[at])
		if !ok {
			return s, false
		}
		s.parts[i] = merged
	}
	return s, true
}

func (s Shape) indexOf(name string) int {
	return slices.IndexFunc(s.parts, func(part Shape) bool { return part.name == name })
}
