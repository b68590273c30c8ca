package arrowenc

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

// appendVector adds a whole column of some rows.
func (c *column) appendVector(v *batch.Vector, rows int) {
	for i, null := range v.Nulls {
		if null {
			c.markNull(c.length + i)
		}
	}
	switch kind := c.field.Type.Kind; {
	case v.Offsets == nil:
		c.appendInts(v.Ints)
	case kind == schema.String || kind == schema.Binary:
		shift := int32(len(c.values))
		added := extend(&c.offsets, rows)
		for i, end := range v.Offsets[1:] {
			added[i] = end + shift
		}
		copy(extend(&c.values, len(v.Data)), v.Data)
		c.length += rows
	default:
		if kind == schema.List && !cell.IsBytes(&c.children[0].field.Type) { // the elements take about what they are stored in, or more
			c.children[0].values = grow(c.children[0].values, len(v.Data))
		}
		for i := range rows {
			c.appendBytes(v.Bytes(i))
		}
	}
}

// appendInts adds values that cells hold as integers.
func (c *column) appendInts(values []int64) {
	switch c.field.Type.Kind {
	case schema.Bool:
		for _, v := range values {
			c.appendBit(byte(v))
		}
		return
	case schema.Int8:
		narrow(extend(&c.values, len(values)), values)
	case schema.Int16:
		narrow(arrow.GetData[int16](extend(&c.values, 2*len(values))), values)
	case schema.Int32, schema.Date, schema.Float32:
		narrow(arrow.GetData[int32](extend(&c.values, 4*len(values))), values)
	case schema.Uint64:
		added := arrow.GetData[uint64](extend(&c.values, 8*len(values)))
		for i, v := range values {
			added[i] = cell.Uint64(v)
		}
	case schema.Decimal:
		halves := arrow.GetData[int64](extend(&c.values, cell.WideDecimalBytes*len(values)))
		for i, v := range values {
			halves[2*i] = v
			halves[2*i+1] = v >> 63
		}
	default:
		copy(arrow.GetData[int64](extend(&c.values, 8*len(values))), values)
	}
	c.length += len(values)
}

func narrow[T byte | int16 | int32](dst []T, src []int64) {
	dst = dst[:len(src)]
	for i, v := range src {
		dst[i] = T(v)
	}
}

func (c *column) appendBool(v bool) { c.appendBit(byte(cell.OfBool(v).Int)) }

func (c *column) appendBit(bit byte) {
	if c.length%8 == 0 {
		c.values = append(c.values, 0)
	}
	c.values[len(c.values)-1] |= bit << (uint(c.length) % 8)
	c.length++
}

// appendBytes adds a value that cells hold as bytes. No bytes make an empty value, which is what lies under a null.
func (c *column) appendBytes(value []byte) {
	switch c.field.Type.Kind {
	case schema.Decimal:
		added := extend(&c.values, cell.WideDecimalBytes)
		clear(added)
		copy(added, value)
	case schema.Struct:
		c.appendFields(value)
	case schema.List, schema.Map:
		c.appendItems(value)
		extend(&c.offsets, 1)[0] = int32(c.children[0].length)
	default:
		copy(extend(&c.values, len(value)), value)
		extend(&c.offsets, 1)[0] = int32(len(c.values))
	}
	c.length++
}

// appendFields gives the fields of a null struct empty values. Readers refuse a null in a field that allows none.
func (c *column) appendFields(value []byte) {
	if len(value) > 0 {
		c.appendItems(value)
		return
	}
	for i := range c.children {
		child := &c.children[i]
		child.appendCell(&cell.Cell{Null: child.nullUnderNull})
	}
}

// appendItems deals the items of a nested value to the children, in turn.
func (c *column) appendItems(items []byte) {
	first := &c.children[0]
	if c.field.Type.Kind == schema.List && cell.IsFloatListWithoutNulls(first.field, items) {
		first.appendFloats(items)
		return
	}
	var item cell.Cell
	for len(items) > 0 {
		for i := range c.children {
			child := &c.children[i]
			items, _ = cell.Next(items, child.field, &item) // vectors hold only valid values
			child.appendCell(&item)
		}
	}
}

func (c *column) appendCell(value *cell.Cell) {
	if value.Null {
		c.markNull(c.length)
	}
	if cell.IsBytes(&c.field.Type) {
		c.appendBytes(value.Bytes)
	} else {
		c.appendInts([]int64{value.Int})
	}
}

// appendFloats adds the items of a list of floats with no nulls, such as an embedding.
func (c *column) appendFloats(items []byte) {
	width := 4
	if c.field.Type.Kind == schema.Float64 {
		width = 8
	}
	added := extend(&c.values, cell.FloatBytes(c.field, items))
	cell.CopyFloats(added, c.field, items)
	c.length += len(added) / width
}
