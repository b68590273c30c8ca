package writer

import (
	"context"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
)

// addVectors is Add for the module's own readers, whose R is *batch.Vectors with the columns of Options.Columns.
func (w *Writer[R]) addVectors(ctx context.Context, all []*batch.Vectors) error {
	given, err := w.options.schema(nil)
	if err != nil {
		return err
	}
	rows := &Writer[cell.Row]{options: w.options, schema: w.schema, builder: w.builder, row: w.row, rows: w.rows, err: w.err}
	if err := rows.bind(); err != nil {
		return err
	}
	rows.schema = w.schema
	var recoded []int
	for slot := range given.Stored {
		if !given.Stored[slot].Type.Equal(w.schema.Stored[slot].Type) {
			recoded = append(recoded, slot)
		}
	}
	rows.encode = recoding(rows.encode, recoded, given, w.schema)
	row := make(cell.Row, len(w.row))
	for _, v := range all {
		for i := 0; i < v.Len() && rows.err == nil; i++ {
			for at := range row {
				row[at] = v.Columns[at].Cell(i)
			}
			rows.err = rows.Add(ctx, row)
		}
	}
	w.rows = rows.rows
	w.err = rows.err
	return w.err
}
