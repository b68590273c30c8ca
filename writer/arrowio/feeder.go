package arrowio

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/ordered"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/writer"
)

// mostBytesUnderWay bounds the slices that are being decoded, unless there is only one.
const mostBytesUnderWay = 64 << 20

// feeder decodes slices of record batches on every core, and adds them to a writer in order.
type feeder struct {
	add     func(*batch.Vectors) error
	slicer  *arrowconv.Slicer
	indexes arrowconv.RangeIndexes
	jobs    ordered.Pipeline[*job]
	last    *job // for the last slice of each batch
}

func newFeeder(ctx context.Context, w *writer.Writer[*batch.Vectors], columns []schema.Column, indexes arrowconv.RangeIndexes) *feeder {
	f := &feeder{slicer: &arrowconv.Slicer{Columns: columns}, indexes: indexes}
	f.add = func(rows *batch.Vectors) error { return w.Add(ctx, rows) }
	f.jobs = ordered.Pipeline[*job]{MostBytes: mostBytesUnderWay, MostKeptBytes: mostBytesUnderWay}
	f.last = f.newJob()
	return f
}

func (f *feeder) addAll(batches array.RecordReader) error {
	defer func() { _ = f.jobs.Wait() }() // jobs are left only if Arrow panics
	promised := batches.Schema()
	for batches.Next() {
		record := batches.RecordBatch()
		if err := checkBatch(record, promised); err != nil {
			return errs.Invalid("the batch after row %d: %w", f.slicer.Taken(), err)
		}
		if err := f.addBatch(record); err != nil {
			return err
		}
	}
	if err := batches.Err(); err != nil {
		return fmt.Errorf("reading the batch after row %d: %w", f.slicer.Taken(), err)
	}
	return f.indexes.Check(f.slicer.Taken())
}

// addBatch returns when no job uses the batch, since the reader may write the next one over it.
func (f *feeder) addBatch(record arrow.RecordBatch) error {
	parts, err := arrowconv.Decoder{}.Parts(record.Columns(), record.NumRows(), f.slicer.Columns)
	if err != nil {
		return err
	}
	for parts.Left() > 0 {
		slice := f.slicer.Next(parts.Left(), parts.RowBytes(), func(rows int) []arrowconv.Reader {
			return append(parts.Next(rows), f.indexes.Readers(f.slicer.Taken())...)
		})
		if parts.Left() == 0 {
			f.last.slice = slice
			return f.jobs.SendLast(f.last)
		}
		next, ok := f.jobs.Spare()
		if !ok {
			next = f.newJob()
		}
		next.slice = slice
		if err := f.jobs.Send(next, slice.Bytes()); err != nil {
			return err
		}
	}
	return nil
}

// job is a slice on its way to the writer.
type job struct {
	add   func(*batch.Vectors) error
	slice *arrowconv.Slice
	rows  *batch.Vectors
	err   error // of the row after those
}

func (f *feeder) newJob() *job { return &job{add: f.add, rows: batch.VectorsOf(f.slicer.Columns)} }

func (j *job) Work() { j.err = j.slice.Read(j.rows) }

func (j *job) Finish() error {
	for {
		if err := j.add(j.rows); err != nil {
			return err
		}
		if bad, ok := errors.AsType[*arrowconv.ValueError](j.err); ok {
			return &writer.RowError{Row: bad.Row, Column: bad.Column, Err: withFix(errs.Invalid("%w", bad.Err))}
		}
		if j.err != nil {
			return errs.Invalid("a batch is not valid Arrow: %w", j.err)
		}
		if j.slice.Done() {
			return nil
		}
		j.Work()
	}
}

// checkBatch checks that a batch has the reader's schema, which Arrow does not enforce.
func checkBatch(record arrow.RecordBatch, promised *arrow.Schema) error {
	if int(record.NumCols()) != promised.NumFields() {
		return fmt.Errorf("it has %d columns, but the reader's schema has %d", record.NumCols(), promised.NumFields())
	}
	for i, values := range record.Columns() {
		if field := promised.Field(i); record.ColumnName(i) != field.Name || !arrow.TypeEqual(values.DataType(), field.Type) {
			return fmt.Errorf("it has %q of %s where the reader's schema has %q of %s",
				record.ColumnName(i), values.DataType(), field.Name, field.Type)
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
