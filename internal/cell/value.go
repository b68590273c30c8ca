package cell

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cistern/cistern/schema"
)

// Value returns a valid cell as the Go value that package schema lists for its type. It copies all bytes.
func Value(c *Cell, t *schema.Type) any {
	if c.Null {
		return nil
	}
	switch t.Kind {
	case schema.Bool:
		return c.Int != 0
	case schema.Int8:
		return int8(c.Int)
	case schema.Int16:
		return int16(c.Int)
	case schema.Int32:
		return int32(c.Int)
	case schema.Int64:
		return c.Int
	case schema.Uint64:
		return Uint64(c.Int)
	case schema.Date, schema.Timestamp, schema.TimestampNTZ:
		return Time(c.Int, t.Kind)
	case schema.String:
		return string(c.Bytes)
	case schema.Binary:
		return append([]byte{}, c.Bytes...)
	case schema.Float32:
		return Float32(c.Int)
	case schema.Float64:
		return Float64(c.Int)
	case schema.Decimal:
		return FormatDecimal(c, t)
	default:
		return nestedValue(c.Bytes, t)
	}
}

func nestedValue(src []byte, t *schema.Type) any {
	values := []any{}
	for len(src) > 0 {
		var c Cell
		field := &t.Fields[len(values)%len(t.Fields)]
		src, _ = Next(src, field, &c)
		values = append(values, Value(&c, &field.Type))
	}
	switch t.Kind {
	case schema.Struct:
		fields := make(map[string]any, len(values))
		for i, value := range values {
			fields[t.Fields[i].Name] = value
		}
		return fields
	case schema.Map:
		entries := make([]schema.MapEntry, len(values)/2)
		for i := range entries {
			entries[i] = schema.MapEntry{Key: values[2*i], Value: values[2*i+1]}
		}
		return entries
	default:
		return values
	}
}

// Describe spells the leading columns of a row for a message, such as: edge_id=42, name="Main".
func Describe(row Row, columns []schema.Column) string {
	parts := make([]string, len(row))
	for i := range row {
		var text string
		switch value := Value(&row[i], &columns[i].Type).(type) {
		case string:
			text = strconv.Quote(value)
		case []byte:
			text = fmt.Sprintf("0x%x", value)
		case time.Time:
			text = value.Format(timeLayouts[columns[i].Type.Kind])
		default:
			text = fmt.Sprint(value)
		}
		parts[i] = columns[i].Name + "=" + text
	}
	return strings.Join(parts, ", ")
}

var timeLayouts = map[schema.Kind]string{
	schema.Date:         time.DateOnly,
	schema.Timestamp:    time.RFC3339Nano,
	schema.TimestampNTZ: "2006-01-02T15:04:05.999999",
}
