package main

import (
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/output"
	"github.com/cistern/cistern/tools/internal/selection"
)

// listing is a table of results on standard output. It is never cut to the terminal's width, since its ids and paths
// are there to be copied.
type listing struct {
	*output.Writer
	row *batch.Vectors
}

// newListing aligns the columns of text that are named last as it does numbers.
func (c *console) newListing(columns []schema.Column, alignRight ...string) (*listing, error) {
	w, err := output.New(c.stdout, output.Options{Format: output.Table, Columns: columns, AlignRight: alignRight})
	return &listing{w, batch.VectorsOf(columns)}, err
}

// add lists a row, which has a value of each column's type.
func (l *listing) add(values ...any) error {
	cells := make(cell.Row, len(l.row.Columns))
	for i := range cells {
		cells[i] = selection.Cell(values[i], &l.row.Columns[i].Column.Type)
	}
	l.row.Reset()
	l.row.AppendRow(cells)
	return l.Write(l.row)
}

func listed(name string, kind schema.Kind) schema.Column {
	return schema.Column{Name: name, Type: schema.Type{Kind: kind}}
}
