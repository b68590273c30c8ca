// Package arrowtest reads record batches back in tests. It is apart from package tabletest so that only its users link Arrow.
package arrowtest

import (
	"math"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

// Rows checks a record batch, and returns its rows as the Go values that package schema lists.
func Rows(t testing.TB, record arrow.RecordBatch, columns []schema.Column) (rows [][]any) {
	t.Helper()
	if err := array.ValidateRecordFull(record); err != nil {
		require.ErrorContains(t, err, "is not valid utf8") // a string has the bytes that were written, as in Spark
	}
	require.EqualValues(t, len(columns), record.NumCols())
	decoded := batch.VectorsOf(withStringsAsBinary(columns))
	for at, values := range record.Columns() {
		c := &decoded.Columns[at]
		require.NoError(t, arrowconv.Decoder{}.Reader(values, &c.Column.Type, 0)(&c.Vector, int(record.NumRows()), math.MaxInt32))
	}
	for i := range int(record.NumRows()) {
		row := make([]any, len(columns))
		for at := range row {
			row[at] = cell.Value(new(decoded.Columns[at].Cell(i)), &columns[at].Type)
		}
		rows = append(rows, row)
	}
	return rows
}

// withStringsAsBinary lets the decoder take any bytes.
func withStringsAsBinary(columns []schema.Column) []schema.Column {
	columns = slices.Clone(columns)
	for i := range columns {
		t := &columns[i].Type
		t.Fields = withStringsAsBinary(t.Fields)
		if t.Kind == schema.String {
			t.Kind = schema.Binary
		}
	}
	return columns
}

// AllRows is Rows for every batch of a reader.
func AllRows(t testing.TB, records array.RecordReader, columns []schema.Column) (rows [][]any) {
	t.Helper()
	for records.Next() {
		rows = append(rows, Rows(t, records.RecordBatch(), columns)...)
	}
	require.NoError(t, records.Err())
	return rows
}

// WithFound returns the columns and rows that a get gives. An absent row is nil.
func WithFound(columns []schema.Column, rows [][]any) (allColumns []schema.Column, allRows [][]any) {
	for _, column := range columns {
		column.Nullable = true
		allColumns = append(allColumns, column)
	}
	for _, row := range rows {
		full := make([]any, len(columns)+1)
		copy(full, row)
		full[len(columns)] = row != nil
		allRows = append(allRows, full)
	}
	return append(allColumns, schema.Column{Name: "_found", Type: schema.Type{Kind: schema.Bool}}), allRows
}
