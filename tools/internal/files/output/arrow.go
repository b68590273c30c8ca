package output

import (
	"encoding/binary"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

var arrowScalars = map[schema.Kind]arrow.DataType{
	schema.Bool:         arrow.FixedWidthTypes.Boolean,
	schema.Int8:         arrow.PrimitiveTypes.Int8,
	schema.Int16:        arrow.PrimitiveTypes.Int16,
	schema.Int32:        arrow.PrimitiveTypes.Int32,
	schema.Int64:        arrow.PrimitiveTypes.Int64,
	schema.Uint64:       arrow.PrimitiveTypes.Uint64,
	schema.Date:         arrow.FixedWidthTypes.Date32,
	schema.Timestamp:    &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"},
	schema.TimestampNTZ: &arrow.TimestampType{Unit: arrow.Microsecond},
	schema.String:       arrow.BinaryTypes.String,
	schema.Binary:       arrow.BinaryTypes.Binary,
	schema.Float32:      arrow.PrimitiveTypes.Float32,
	schema.Float64:      arrow.PrimitiveTypes.Float64,
}

func arrowFields(columns []schema.Column) []arrow.Field {
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = arrow.Field{Name: column.Name, Type: arrowType(column.Type), Nullable: column.Nullable}
	}
	return fields
}

func arrowType(t schema.Type) arrow.DataType {
	switch fields := arrowFields(t.Fields); t.Kind {
	case schema.Decimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case schema.List:
		return arrow.ListOfField(fields[0])
	case schema.Struct:
		return arrow.StructOf(fields...)
	case schema.Map:
		return arrow.MapOfFields(fields[0], fields[1])
	default:
		return arrowScalars[t.Kind]
	}
}

// slotBytes is about what any value takes in an array, beside the bytes or values that it holds.
const slotBytes = 8

// appendArrow adds a value to a builder of its type, and returns about how many bytes that took.
func appendArrow(builder array.Builder, value any, t *schema.Type) (size int) {
	switch v := value.(type) {
	case nil:
		size = appendNull(builder, t)
	case bool:
		builder.(*array.BooleanBuilder).Append(v)
	case int8:
		builder.(*array.Int8Builder).Append(v)
	case int16:
		builder.(*array.Int16Builder).Append(v)
	case int32:
		builder.(*array.Int32Builder).Append(v)
	case int64:
		builder.(*array.Int64Builder).Append(v)
	case uint64:
		builder.(*array.Uint64Builder).Append(v)
	case float32:
		builder.(*array.Float32Builder).Append(v)
	case float64:
		builder.(*array.Float64Builder).Append(v)
	case time.Time:
		stored, _ := cell.OfTime(v, t.Kind) // it came from a cell of that kind
		if t.Kind == schema.Date {
			builder.(*array.Date32Builder).Append(arrow.Date32(stored.Int))
		} else {
			builder.(*array.TimestampBuilder).Append(arrow.Timestamp(stored.Int))
		}
	case []byte:
		builder.(*array.BinaryBuilder).Append(v)
		size = len(v)
	case string:
		if size = len(v); t.Kind == schema.Decimal {
			builder.(*array.Decimal128Builder).Append(arrowDecimal(v, t))
		} else {
			builder.(*array.StringBuilder).Append(v)
		}
	default:
		size = appendNested(builder, value, t)
	}
	return size + slotBytes
}

func appendNested(builder array.Builder, value any, t *schema.Type) (size int) {
	switch b := builder.(type) {
	case *array.ListBuilder:
		b.Append(true)
		for _, element := range value.([]any) {
			size += appendArrow(b.ValueBuilder(), element, &t.Fields[0].Type)
		}
	case *array.StructBuilder:
		b.Append(true)
		for i := range t.Fields {
			size += appendArrow(b.FieldBuilder(i), value.(map[string]any)[t.Fields[i].Name], &t.Fields[i].Type)
		}
	case *array.MapBuilder:
		b.Append(true)
		for _, entry := range value.([]schema.MapEntry) {
			size += appendArrow(b.KeyBuilder(), entry.Key, &t.Fields[0].Type)
			size += appendArrow(b.ItemBuilder(), entry.Value, &t.Fields[1].Type)
		}
	}
	return size
}

// appendNull gives the fields of a null struct empty values. Arrow would give them nulls, even those that
// allow none, and other readers refuse that.
func appendNull(builder array.Builder, t *schema.Type) (size int) {
	fields, ok := builder.(*array.StructBuilder)
	if !ok {
		builder.AppendNull()
		return 0
	}
	fields.AppendValues([]bool{false})
	for i := range t.Fields {
		fields.FieldBuilder(i).AppendEmptyValue()
	}
	return slotBytes * len(t.Fields)
}

func arrowDecimal(digits string, t *schema.Type) decimal128.Num {
	stored, _ := cell.ParseDecimal(digits, t) // it came from a cell of that type
	if !cell.IsBytes(t) {
		return decimal128.FromI64(stored.Int)
	}
	return decimal128.New(int64(binary.LittleEndian.Uint64(stored.Bytes[8:])), binary.LittleEndian.Uint64(stored.Bytes))
}
