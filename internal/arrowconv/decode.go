package arrowconv

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

// Decoder makes readers of Arrow arrays.
type Decoder struct {
	// DropNanos rounds timestamps down to the microsecond instead of failing with errs.ErrNanos.
	DropNanos bool
}

// Reader reads an array from a position, as a type that its field's shape gives. Arrays fill in some of their fields on
// first use, so one goroutine must make all the readers of an array. Any may then use one.
func (d Decoder) Reader(values arrow.Array, t *schema.Type, from int) Reader {
	at := &cursor{position: from}
	if read := d.bulkReader(values, t, at); read != nil {
		return read
	}
	read := d.readerOf(values, t)
	var value cell.Cell
	return func(dst *cell.Vector, count, limit int) error {
		for range count {
			if err := read(at.position, &value); err != nil {
				return &ValueError{Err: err}
			}
			if len(value.Bytes) > mostValueBytes {
				return &ValueError{Err: errValueTooLarge}
			}
			dst.AppendCell(&value)
			at.position++
			if len(dst.Data) >= limit && dst.Offsets != nil {
				break
			}
		}
		return nil
	}
}

// valueReader sets c to an array's value at any position. The bytes are lent until its next call. It serves the parts
// of nested values, and the arrays that have no bulk reader.
type valueReader func(i int, c *cell.Cell) error

func (d Decoder) readerOf(values arrow.Array, t *schema.Type) valueReader {
	switch values := values.(type) {
	case *array.Null:
		return func(_ int, c *cell.Cell) error { *c = cell.Cell{Null: true}; return nil }
	case array.ExtensionArray:
		return d.readerOf(values.Storage(), t)
	case *array.RunEndEncoded:
		return indirect(d.readerOf(values.Values(), t), values.GetPhysicalIndex)
	}
	read := d.presentReader(values, t)
	valid := validityOf(values)
	if !valid.hasNulls {
		return read
	}
	return func(i int, c *cell.Cell) error {
		if valid.isNull(i) {
			*c = cell.Cell{Null: true}
			return nil
		}
		return read(i, c)
	}
}

func indirect(read valueReader, index func(int) int) valueReader {
	return func(i int, c *cell.Cell) error { return read(index(i), c) }
}

// presentReader returns a reader for the values that are not null.
func (d Decoder) presentReader(values arrow.Array, t *schema.Type) valueReader {
	switch values := values.(type) {
	case *array.Dictionary:
		return indirect(d.readerOf(values.Dictionary(), t), values.GetValueIndex)
	case *array.Struct:
		fields := make([]arrow.Array, len(t.Fields))
		for i, field := range t.Fields {
			at, _ := values.DataType().(*arrow.StructType).FieldIdx(field.Name)
			fields[i] = values.Field(at)
		}
		return d.nestedReader(t, fields, func(i int) (start, end int64) { return int64(i), int64(i) + 1 })
	case *array.Map:
		entries := values.ListValues().(*array.Struct)
		return d.nestedReader(t, []arrow.Array{entries.Field(0), entries.Field(1)}, values.ValueOffsets)
	case array.ListLike:
		if read := d.numberListReader(values, &t.Fields[0]); read != nil {
			return read
		}
		return d.nestedReader(t, []arrow.Array{values.ListValues()}, values.ValueOffsets)
	}
	return d.scalarReader(values, t)
}

// nestedReader serves lists, maps and structs alike: each is a span of positions in some arrays.
func (d Decoder) nestedReader(t *schema.Type, parts []arrow.Array, span func(i int) (start, end int64)) valueReader {
	readers := make([]valueReader, len(parts))
	for i, part := range parts {
		readers[i] = d.readerOf(part, &t.Fields[i].Type)
	}
	var encoded []byte
	return func(i int, c *cell.Cell) error {
		encoded = encoded[:0]
		for at, end := span(i); at < end; at++ {
			for part, read := range readers {
				err := read(int(at), c)
				if err == nil {
					encoded, err = AppendPart(encoded, &t.Fields[part], c)
				}
				if err != nil {
					return err
				}
			}
		}
		*c = cell.Cell{Bytes: encoded}
		return nil
	}
}

// numberListReader encodes many elements of a list at once. It returns nil unless they are numbers with a bulk reader.
func (d Decoder) numberListReader(lists array.ListLike, element *schema.Column) valueReader {
	const mostAtOnce = 4096
	if cell.IsBytes(&element.Type) {
		return nil
	}
	at := new(cursor)
	read := d.bulkReader(lists.ListValues(), &element.Type, at)
	if read == nil {
		return nil
	}
	var numbers cell.Vector
	var encoded []byte
	return func(i int, c *cell.Cell) (err error) {
		encoded = encoded[:0]
		start, end := lists.ValueOffsets(i)
		for at.position = int(start); at.position < int(end); {
			numbers.Truncate(0)
			failed := read(&numbers, min(int(end)-at.position, mostAtOnce), mostValueBytes)
			if encoded, err = AppendNumbers(encoded, element, &numbers); err != nil {
				return err
			}
			if failed != nil {
				return failed.(*ValueError).Err //nolint:errorlint // a bulk reader has no other kind
			}
		}
		*c = cell.Cell{Bytes: encoded}
		return nil
	}
}
