package reads

import (
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

// An item of a nested value may be stored in one byte, and take many in Arrow. Rows that cannot grow past
// unclaimedArrowBytes in that way are not measured.
const unclaimedArrowBytes = 2 << 20

// nestedArrowBytes returns about how much the nested columns of some rows take in Arrow, or 0 if that must be little.
func nestedArrowBytes(rows *batch.Vectors) (bytes int) {
	most := 0
	for i := range rows.Columns {
		v := &rows.Columns[i]
		if t := &v.Column.Type; t.Kind.Nested() {
			most += rows.Len()*slotBytes(t) + len(v.Data)*widestItem(t)
		}
	}
	if most <= unclaimedArrowBytes {
		return 0
	}
	for i := range rows.Columns {
		v := &rows.Columns[i]
		if t := &v.Column.Type; t.Kind.Nested() {
			for row := range rows.Len() {
				bytes += slotBytes(t) + contentBytes(v.Bytes(row), t)
			}
		}
	}
	return bytes
}

// slotBytes is about what any value of a type takes, even a null.
func slotBytes(t *schema.Type) (bytes int) {
	switch t.Kind {
	case schema.Bool, schema.Int8:
		return 1
	case schema.Int64, schema.Uint64, schema.Float64, schema.Timestamp, schema.TimestampNTZ:
		return 8
	case schema.Decimal:
		return cell.WideDecimalBytes
	case schema.Struct:
		for i := range t.Fields {
			bytes += slotBytes(&t.Fields[i].Type)
		}
		return bytes
	default:
		return 4
	}
}

// widestItem returns the largest slotBytes of anything within a type.
func widestItem(t *schema.Type) (bytes int) {
	for i := range t.Fields {
		field := &t.Fields[i].Type
		bytes = max(bytes, slotBytes(field), widestItem(field))
	}
	return bytes
}

// contentBytes returns what a valid value takes beyond its slot.
func contentBytes(value []byte, t *schema.Type) (bytes int) {
	if !t.Kind.Nested() {
		return len(value)
	}
	var item cell.Cell
	for len(value) > 0 {
		for i := range t.Fields {
			field := &t.Fields[i]
			value, _ = cell.Next(value, field, &item)
			bytes += contentBytes(item.Bytes, &field.Type)
			if t.Kind != schema.Struct { // whose own slot has its fields'
				bytes += slotBytes(&field.Type)
			}
		}
	}
	return bytes
}
