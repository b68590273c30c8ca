package bridge

import (
	"encoding/binary"
	"strconv"

	"github.com/tinylib/msgp/msgp"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

// appendRow adds the first row as a MessagePack map, which Python makes a dict of in one call.
func appendRow(dst []byte, rows *batch.Vectors) []byte {
	dst = msgp.AppendMapHeader(dst, uint32(len(rows.Columns)))
	for i := range rows.Columns {
		column := &rows.Columns[i]
		c := column.Cell(0)
		dst = msgp.AppendString(dst, column.Column.Name)
		dst = appendCell(dst, &c, &column.Column.Type)
	}
	return dst
}

// appendCell adds a valid value, as the Python type that pyarrow would give for it.
func appendCell(dst []byte, c *cell.Cell, t *schema.Type) []byte {
	if c.Null {
		return msgp.AppendNil(dst)
	}
	switch t.Kind {
	case schema.Bool:
		return msgp.AppendBool(dst, c.Int != 0)
	case schema.Uint64:
		return msgp.AppendUint64(dst, cell.Uint64(c.Int))
	case schema.Float32:
		return msgp.AppendFloat32(dst, cell.Float32(c.Int))
	case schema.Float64:
		return msgp.AppendFloat64(dst, cell.Float64(c.Int))
	case schema.String:
		return msgp.AppendStringFromBytes(dst, c.Bytes)
	case schema.Binary:
		return msgp.AppendBytes(dst, c.Bytes)
	case schema.Date, schema.Timestamp, schema.TimestampNTZ:
		return appendExtension(dst, typeOfKind[t.Kind], strconv.AppendInt(nil, c.Int, 10))
	case schema.Decimal:
		return appendExtension(dst, aDecimal, cell.AppendDecimal(nil, c, t))
	case schema.List:
		return appendItems(dst, c.Bytes, t)
	case schema.Map:
		return appendExtension(dst, aMap, appendItems(nil, c.Bytes, t))
	case schema.Struct:
		return appendFields(dst, c.Bytes, t)
	default:
		return msgp.AppendInt64(dst, c.Int)
	}
}

func appendExtension(dst []byte, typ valueType, data []byte) []byte {
	dst, _ = msgp.AppendExtension(dst, &msgp.RawExtension{Type: int8(typ), Data: data}) // a raw one cannot fail
	return dst
}

// appendItems adds an array of a list's elements, or of a map's keys and values in turn.
func appendItems(dst, items []byte, t *schema.Type) []byte {
	// The longest header has room for any count, which is known only at the end.
	const longestCount = 1<<32 - 1
	header := len(dst)
	dst = msgp.AppendArrayHeader(dst, longestCount)
	count := 0
	var item cell.Cell
	for len(items) > 0 {
		for i := range t.Fields {
			items, _ = cell.Next(items, &t.Fields[i], &item)
			dst = appendCell(dst, &item, &t.Fields[i].Type)
			count++
		}
	}
	binary.BigEndian.PutUint32(dst[header+1:], uint32(count))
	return dst
}

func appendFields(dst, fields []byte, t *schema.Type) []byte {
	dst = msgp.AppendMapHeader(dst, uint32(len(t.Fields)))
	var field cell.Cell
	for i := range t.Fields {
		fields, _ = cell.Next(fields, &t.Fields[i], &field)
		dst = msgp.AppendString(dst, t.Fields[i].Name)
		dst = appendCell(dst, &field, &t.Fields[i].Type)
	}
	return dst
}
