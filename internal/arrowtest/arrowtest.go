// Package arrowtest reads record batches back in tests. It is apart from package tabletest so that only its users link Arrow.
package arrowtest

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

// Rows checks a record batch, and returns its rows as the Go values that package schema lists.
func Rows(t testing.TB, record arrow.RecordBatch, columns []schema.Column) (rows [][]any) {
	t.Helper()
	require.NoError(t, array.ValidateRecordFull(record))
	decoder := &arrowconv.Decoder{Columns: columns}
	require.NoError(t, decoder.Reset(record))
	for i := range int(record.NumRows()) {
		cells, _, err := decoder.Row(i)
		require.NoError(t, err)
		row := make([]any, len(cells))
		for at := range cells {
			row[at] = cell.Value(&cells[at], &columns[at].Type)
		}
		rows = append(rows, row)
	}
	return rows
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
