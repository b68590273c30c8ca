package writer

import (
	"context"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// Add copies rows. A row that cannot be stored gives a *RowError.
func (w *Writer[R]) Add(ctx context.Context, rows ...R) error {
	if w.err == nil {
		w.err = ctx.Err()
	}
	for i := 0; i < len(rows) && w.err == nil && w.replayed == nil; i++ {
		if w.encode == nil {
			w.err = w.addVectors(ctx, any(rows[i]).(*batch.Vectors))
		} else {
			w.err = w.addRow(ctx, w.encode(rows, i, w.row))
		}
		if w.err != nil {
			w.err = w.explainMissing(ctx, w.err)
		}
	}
	return w.err
}

// addRow adds w.row, unless there was an error in making it.
func (w *Writer[R]) addRow(ctx context.Context, err error) error {
	w.rows++
	if err == nil {
		err = w.recode()
	}
	if err == nil {
		err = w.checkRow()
	}
	if err == nil {
		return w.builder.AddRow(ctx, w.row)
	}
	if inColumn, ok := errors.AsType[*bind.ColumnError](err); ok {
		return &RowError{w.rows, inColumn.Column, inColumn.Err}
	}
	return &RowError{Row: w.rows, Err: err}
}

// addVectors is how the module's own readers of Arrow and of files add rows: their R is *batch.Vectors, with the
// columns of Options.Columns.
func (w *Writer[R]) addVectors(ctx context.Context, v *batch.Vectors) (err error) {
	rows := make(cell.Columns, len(v.Columns))
	for at, slot := range w.schema.Slots {
		rows[slot] = v.Columns[at].Vector
	}
	if len(w.recoded) == 0 && w.surelyValid(rows) {
		w.rows += int64(rows.Len())
		return w.builder.Add(ctx, rows, nil)
	}
	for i := 0; i < rows.Len() && err == nil; i++ {
		rows.Row(i, w.row)
		err = w.addRow(ctx, nil)
	}
	return err
}

// surelyValid reports true only if checkRow would pass every row. It looks at a column at a time.
func (w *Writer[R]) surelyValid(rows cell.Columns) bool {
	keyBytes := 0
	for slot := range rows {
		isKey := slot < len(w.schema.Key)
		if (isKey || !w.schema.Stored[slot].Nullable) && slices.Contains(rows[slot].Nulls, true) {
			return false
		}
		if isKey {
			keyBytes += longest(&rows[slot])
		}
	}
	if first := &rows[0]; w.options.Partitioner == schema.RDDHash && first.Offsets != nil {
		for i := range first.Len() {
			if !utf8.Valid(first.Bytes(i)) {
				return false
			}
		}
	}
	return keyBytes <= schema.MaxKeyBytes && rows.Size() <= schema.MaxRowBytes
}

// longest returns the most that one of a column's values counts towards the limits.
func longest(v *cell.Vector) int {
	if v.Offsets == nil {
		return 8
	}
	var most int32
	for i, end := range v.Offsets[1:] {
		most = max(most, end-v.Offsets[i])
	}
	return int(most)
}

var (
	errNullKey = errs.Invalid("it is null or missing, and a key never is")
	errNull    = errs.Invalid("it is null or missing, and the column is not nullable")
	errNotUTF8 = errs.Invalid("it is not UTF-8, so the JVM would give it another rdd-hash")
)

func (w *Writer[R]) checkRow() error {
	keys := len(w.schema.Key)
	size := 0
	for slot := range w.row {
		c := &w.row[slot]
		column := &w.schema.Stored[slot]
		switch {
		case c.Null && slot < keys:
			return &bind.ColumnError{Column: column.Name, Err: errNullKey}
		case c.Null && !column.Nullable:
			return &bind.ColumnError{Column: column.Name, Err: errNull}
		case c.Null:
			*c = cell.Cell{Null: true}
		case cell.IsBytes(&column.Type):
			size += len(c.Bytes)
		default:
			size += 8
		}
		if slot == keys-1 && size > schema.MaxKeyBytes {
			return errs.Invalid("its key has %d bytes, past the limit of %d", size, schema.MaxKeyBytes)
		}
	}
	if size > schema.MaxRowBytes {
		return errs.Invalid("it has %d bytes, past the limit of %d MiB", size, schema.MaxRowBytes>>20)
	}
	first := &w.schema.Key[0]
	if w.options.Partitioner == schema.RDDHash && !utf8.Valid(w.row[0].Bytes) {
		return &bind.ColumnError{Column: first.Name, Err: errNotUTF8}
	}
	return nil
}
