package bridge

import (
	"context"
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// matrixHeaderBytes has the counts of rows and of columns, and keeps the numbers aligned.
const matrixHeaderBytes = 16

// getMatrix replies with the header, a row of floats for each key, and a byte for each that says whether it was found.
func getMatrix(ctx context.Context, r *request) error {
	v := takeView(&r.arguments)
	names := r.raw()
	lengths := r.givenLengths()
	isWide := r.boolean()
	fill := r.float()
	return v.readColumns(ctx, r, names, func(ctx context.Context, in reading) error {
		if err := in.keys.readMany(r, in.schema.Key); err != nil {
			return err
		}
		widths, err := in.widths(ctx, lengths)
		if err != nil {
			return err
		}
		if isWide {
			return fillMatrix(ctx, r, in, widths, fill)
		}
		return fillMatrix(ctx, r, in, widths, float32(fill))
	})
}

type float interface{ float32 | float64 }

// matrix is the rows that are yet to be filled.
type matrix[T float] struct {
	values []T
	found  []byte
	width  int
	fill   T
	before int // how many have been

	// Memory for lists of the other width.
	narrow []float32
	wide   []float64
}

func fillMatrix[T float](ctx context.Context, r *request, in reading, widths []int, fill T) error {
	m := matrix[T]{fill: fill}
	for _, width := range widths {
		m.width += width
	}
	count := len(in.keys.rows)
	valueBytes := count * m.width * binary.Size(fill)
	if valueBytes > mostMatrixBytes {
		return errs.Invalid("a matrix of %d by %d is past the limit of %d GiB: ask for fewer keys", count, m.width, mostMatrixBytes>>30)
	}
	r.reply = binary.NativeEndian.AppendUint64(r.reply, uint64(count))
	r.reply = binary.NativeEndian.AppendUint64(r.reply, uint64(m.width))
	r.reply, _ = cell.Extend(r.reply, valueBytes+count)
	m.values = arrow.GetData[T](r.reply[matrixHeaderBytes:][:valueBytes])
	m.found = r.reply[matrixHeaderBytes+valueBytes:]
	return in.StreamKeys(ctx, in.keys.rows, in.rows, stretchBytes, func(rows *batch.Vectors) error { return m.add(rows, widths) })
}

// Go ends the process if it cannot allocate, where Python would raise MemoryError.
const mostMatrixBytes = 4 << 30

func (m *matrix[T]) add(rows *batch.Vectors, widths []int) error {
	at := 0
	for i := range rows.Columns {
		column := &rows.Columns[i]
		if column.Offsets == nil {
			m.setNumbers(at, column)
		} else if err := m.setLists(at, widths[i], column); err != nil {
			return err
		}
		at += widths[i]
	}
	for row := range rows.Len() {
		m.found[row] = byte(cell.OfBool(!rows.IsAbsent(row)).Int)
	}
	m.values = m.values[rows.Len()*m.width:]
	m.found = m.found[rows.Len():]
	m.before += rows.Len()
	return nil
}

func (m *matrix[T]) setNumbers(at int, column *batch.Vector) {
	values, width := m.values[at:], m.width
	if kind := column.Column.Type.Kind; kind == schema.Float32 {
		for row, stored := range column.Ints {
			values[row*width] = T(cell.Float32(stored))
		}
	} else {
		for row, stored := range column.Ints {
			values[row*width] = floatOf[T](stored, kind)
		}
	}
	for row, null := range column.Nulls {
		if null {
			values[row*width] = m.fill
		}
	}
}

func floatOf[T float](stored int64, kind schema.Kind) T {
	switch kind {
	case schema.Float32:
		return T(cell.Float32(stored))
	case schema.Float64:
		return T(cell.Float64(stored))
	case schema.Uint64:
		return T(cell.Uint64(stored))
	default:
		return T(stored)
	}
}

func (m *matrix[T]) setLists(at, length int, column *batch.Vector) error {
	element := &column.Column.Type.Fields[0]
	for row := range column.Len() {
		dst := m.values[row*m.width+at:][:length]
		if column.Null(row) {
			for i := range dst {
				dst[i] = m.fill
			}
		} else if items := column.Bytes(row); !m.setFloats(dst, items, element) && m.setList(dst, items, element) != length {
			return errs.Invalid("keys[%d]: column %q has a list of %d, but the matrix has %d columns for it",
				m.before+row, column.Column.Name, listLength(items, element), length)
		}
	}
	return nil
}

// setFloats takes a list of just as many floats as dst has room for, with no null, as an embedding is.
func (m *matrix[T]) setFloats(dst []T, items []byte, element *schema.Column) bool {
	if !cell.IsFloatListWithoutNulls(element, items) {
		return false
	}
	bytes := cell.FloatBytes(element, items)
	switch isWide := element.Type.Kind == schema.Float64; {
	case !isWide && bytes == 4*len(dst):
		copyFloats(dst, &m.narrow, items, element)
	case isWide && bytes == 8*len(dst):
		copyFloats(dst, &m.wide, items, element)
	default:
		return false
	}
	return true
}

func copyFloats[T, Stored float](dst []T, scratch *[]Stored, items []byte, element *schema.Column) {
	if same, ok := any(dst).([]Stored); ok {
		cell.CopyFloats(arrow.GetBytes(same), element, items)
		return
	}
	*scratch, _ = cell.Extend((*scratch)[:0], len(dst))
	cell.CopyFloats(arrow.GetBytes(*scratch), element, items)
	for i, stored := range *scratch {
		dst[i] = T(stored)
	}
}

// setList takes as much of any valid list as fits, and returns its length.
func (m *matrix[T]) setList(dst []T, items []byte, element *schema.Column) (length int) {
	var item cell.Cell
	for ; len(items) > 0; length++ {
		items, _ = cell.Next(items, element, &item)
		switch {
		case length >= len(dst):
		case item.Null:
			dst[length] = m.fill
		default:
			dst[length] = floatOf[T](item.Int, element.Type.Kind)
		}
	}
	return length
}
