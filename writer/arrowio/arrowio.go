// Package arrowio builds a table from Arrow record batches. It is apart from package writer so that only
// its users link Arrow.
package arrowio

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// Write reads batches to their end and commits their rows, in any order, as the table's next version. Its
// results are those of writer.Writer's Commit. Each batch is decoded on every core, a few megabytes at a time, and is
// not used once the next is asked for. The caller still releases the reader.
//
// The columns come from the reader's schema, so options.Columns must be empty. Each takes the type of the
// same name, whatever its layout (large, view, fixed-size, dictionary, run-end encoded or extension), and:
//
//	uint8, uint16, uint32, float16    int16, int32, int64, float32
//	date32, date64                    date
//	timestamp                         timestamp if it has a zone, else timestamp_ntz
//	decimal32 to decimal256           decimal, of up to 38 digits
//	null                              the type that the table has there, else string
//	arrow.uuid                        binary if the table has that there, else string
//
// A struct's fields match the table's by name, in any order. A named RangeIndex in pandas' metadata is a last
// column, of int64.
//
// Times of day, durations, intervals and unions are refused, and so are the extension types for variants, opaque
// values, and pandas' periods and intervals. Nothing is rounded: a value that its column cannot hold, such as a
// timestamp that is no whole number of microseconds, is a *writer.RowError.
func Write(ctx context.Context, st store.Store, batches array.RecordReader, options writer.Options) (schema.Commit, error) {
	if len(options.Columns) > 0 {
		return schema.Commit{}, errs.Invalid("Options.Columns must be empty: the columns come from the Arrow schema")
	}
	indexes, err := arrowconv.RangeIndexesOf(batches.Schema())
	if err != nil {
		return schema.Commit{}, err
	}
	fields := append(batches.Schema().Fields(), indexes.Fields()...)
	if options.Columns, err = columnsOf(ctx, st, fields); err != nil {
		return schema.Commit{}, err
	}
	w, err := writer.New[*batch.Vectors](ctx, st, options)
	if err != nil {
		return schema.Commit{}, err
	}
	defer func() { _ = w.Close() }() // the outcome is settled by then
	if err := newFeeder(ctx, w, options.Columns, indexes).addAll(batches); err != nil {
		return schema.Commit{}, err
	}
	return w.Commit(ctx)
}

func columnsOf(ctx context.Context, st store.Store, fields []arrow.Field) (_ []schema.Column, err error) {
	shapes := make([]arrowconv.Shape, len(fields))
	for i, field := range fields {
		if shapes[i], err = arrowconv.ShapeOf(field); err != nil {
			return nil, err
		}
		if unit := shapes[i].TimeSpan(); unit != "" {
			return nil, errs.Invalid("column %q: no column type holds Arrow's %s: cast it to a string or an integer", field.Name, unit)
		}
	}
	var table []schema.Column
	if slices.ContainsFunc(shapes, arrowconv.Shape.DependsOnTable) { // most writes need not load the table
		base, err := catalog.LoadBase(ctx, st)
		if err != nil {
			return nil, err
		}
		if base.Manifest.Version > 0 {
			table = base.Schema.Columns
		}
	}
	columns := make([]schema.Column, len(fields))
	for i, shape := range shapes {
		var known *schema.Column
		if at, err := schema.Find(table, fields[i].Name); err == nil {
			known = &table[at]
		}
		columns[i] = shape.Column(known)
	}
	return columns, schema.Validate(columns)
}
