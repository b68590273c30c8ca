package arrowconv

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// Decoder turns record batches into rows.
type Decoder struct {
	// Columns are those that the shapes of the batches' fields give.
	Columns []schema.Column
	// DropNanos rounds timestamps down to the microsecond instead of failing with errs.ErrNanos.
	DropNanos bool

	readers []valueReader
	row     cell.Row
	arena   []byte // the bytes of the current row that no array holds
}

// valueReader sets c to an array's value at i.
type valueReader func(i int, c *cell.Cell) error

// Reset starts on a batch, which must stay alive until the next Reset.
func (d *Decoder) Reset(batch arrow.RecordBatch) error {
	if int(batch.NumCols()) != len(d.Columns) {
		return errs.Invalid("a batch has %d columns, but its schema has %d", batch.NumCols(), len(d.Columns))
	}
	d.readers = make([]valueReader, len(d.Columns))
	d.row = make(cell.Row, len(d.Columns))
	for i, values := range batch.Columns() {
		if int64(values.Len()) < batch.NumRows() {
			return errs.Invalid("column %q has fewer values than its batch has rows", d.Columns[i].Name)
		}
		d.readers[i] = d.readerOf(values, &d.Columns[i].Type)
	}
	return nil
}

// Row returns a row of the batch, lent until the next call. With an error it returns the column at fault.
func (d *Decoder) Row(i int) (row cell.Row, column string, err error) {
	d.arena = d.arena[:0]
	for at, read := range d.readers {
		if err := read(i, &d.row[at]); err != nil {
			return nil, d.Columns[at].Name, errs.Invalid("%w", err)
		}
	}
	return d.row, "", nil
}

func (d *Decoder) keep(b []byte) []byte {
	start := len(d.arena)
	d.arena = append(d.arena, b...)
	return d.arena[start:]
}

func (d *Decoder) readerOf(values arrow.Array, t *schema.Type) valueReader {
	switch values := values.(type) {
	case *array.Null:
		return func(_ int, c *cell.Cell) error { *c = cell.Cell{Null: true}; return nil }
	case array.ExtensionArray:
		return d.readerOf(values.Storage(), t)
	case *array.RunEndEncoded:
		return indirect(d.readerOf(values.Values(), t), values.GetPhysicalIndex)
	}
	read := d.presentReader(values, t)
	if values.NullN() == 0 {
		return read
	}
	validity := values.NullBitmapBytes()
	offset := values.Data().Offset()
	return func(i int, c *cell.Cell) error {
		if bit := uint(offset + i); validity[bit/8]>>(bit%8)&1 == 0 {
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
func (d *Decoder) presentReader(values arrow.Array, t *schema.Type) valueReader {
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
		return d.nestedReader(t, []arrow.Array{values.ListValues()}, values.ValueOffsets)
	}
	return d.scalarReader(values, t)
}

// nestedReader serves lists, maps and structs alike: each is a span of positions in some arrays.
func (d *Decoder) nestedReader(t *schema.Type, parts []arrow.Array, span func(i int) (start, end int64)) valueReader {
	readers := make([]valueReader, len(parts))
	for i, part := range parts {
		readers[i] = d.readerOf(part, &t.Fields[i].Type)
	}
	var encoded []byte
	return func(i int, c *cell.Cell) error {
		encoded = encoded[:0]
		mark := len(d.arena)
		for at, end := span(i); at < end; at++ {
			for part, read := range readers {
				err := read(int(at), c)
				if err == nil {
					encoded, err = AppendPart(encoded, &t.Fields[part], c)
				}
				if err != nil {
					return err
				}
				d.arena = d.arena[:mark]
			}
		}
		*c = cell.Cell{Bytes: d.keep(encoded)}
		return nil
	}
}

// stringsOf lends the values of a string array, whose own accessor would cost a copy to turn into bytes.
func stringsOf[O int32 | int64](values arrow.Array) func(i int) []byte {
	data := values.Data()
	if data.Len() == 0 || data.Buffers()[2] == nil {
		return func(int) []byte { return nil }
	}
	offsets := arrow.GetOffsets[O](data, 1)
	all := data.Buffers()[2].Bytes()
	return func(i int) []byte { return all[offsets[i]:offsets[i+1]] }
}
