// Package arrowio builds a table from Arrow record batches. It is apart from package writer so that only
// its users link Arrow.
package arrowio

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// Write reads batches to their end and commits their rows, in any order, as the table's next version. Its
// results are those of writer.Writer's Commit. It keeps no batch, and the caller still releases the reader.
//
// The columns come from the reader's schema, so options.Columns must be empty. Each takes the type of the
// same name, whatever its layout (large, view, fixed-size, dictionary, run-end encoded or extension), and:
//
//	uint8, uint16, uint32, float16    int16, int32, int64, float32
//	date32, date64                    date
//	timestamp                         timestamp if it has a zone, else timestamp_ntz
//	decimal32 to decimal256           decimal, of up to 38 digits
//	null                              string
//
// Times of day, durations, intervals and unions are refused. Nothing is rounded: a value that its column
// cannot hold, such as a timestamp that is no whole number of microseconds, is a *writer.RowError.
func Write(ctx context.Context, st store.Store, batches array.RecordReader, options writer.Options) (schema.Commit, error) {
	if len(options.Columns) > 0 {
		return schema.Commit{}, errs.Invalid("Options.Columns must be empty: the columns come from the Arrow schema")
	}
	var err error
	if options.Columns, err = arrowconv.Columns(batches.Schema()); err != nil {
		return schema.Commit{}, err
	}
	w, err := writer.New[cell.Row](ctx, st, options)
	if err != nil {
		return schema.Commit{}, err
	}
	defer func() { _ = w.Close() }() // the outcome is settled by then
	if err := addAll(ctx, w, batches, &arrowconv.Decoder{Columns: options.Columns}); err != nil {
		return schema.Commit{}, err
	}
	return w.Commit(ctx)
}

func addAll(ctx context.Context, w *writer.Writer[cell.Row], batches array.RecordReader, decoder *arrowconv.Decoder) error {
	promised, rows := batches.Schema(), make([]cell.Row, 1)
	var count int64
	for batches.Next() {
		batch := batches.RecordBatch()
		if err := checkBatch(batch, promised); err != nil {
			return errs.Invalid("the batch after row %d: %w", count, err)
		}
		if err := decoder.Reset(batch); err != nil {
			return err
		}
		for i := range int(batch.NumRows()) {
			count++
			row, column, err := decoder.Row(i)
			if err != nil {
				return &writer.RowError{Row: count, Column: column, Err: withFix(err)}
			}
			rows[0] = row
			if err := w.Add(ctx, rows...); err != nil {
				return err
			}
		}
	}
	if err := batches.Err(); err != nil {
		return fmt.Errorf("reading the batch after row %d: %w", count, err)
	}
	return nil
}

// checkBatch holds a reader to its schema, which nothing in Arrow does.
func checkBatch(batch arrow.RecordBatch, promised *arrow.Schema) error {
	if int(batch.NumCols()) != promised.NumFields() {
		return fmt.Errorf("it has %d columns, but the reader's schema has %d", batch.NumCols(), promised.NumFields())
	}
	for i, values := range batch.Columns() {
		if field := promised.Field(i); batch.ColumnName(i) != field.Name || !arrow.TypeEqual(values.DataType(), field.Type) {
			return fmt.Errorf("it has %q of %s where the reader's schema has %q of %s",
				batch.ColumnName(i), values.DataType(), field.Name, field.Type)
		}
	}
	return nil
}

func withFix(err error) error {
	switch {
	case errors.Is(err, errs.ErrNanos):
		return fmt.Errorf("%w: cast the column to microseconds, or to int64 to keep every nanosecond", err)
	case errors.Is(err, arrowconv.ErrNotUTF8):
		return fmt.Errorf("%w: cast the column to binary", err)
	}
	return err
}
