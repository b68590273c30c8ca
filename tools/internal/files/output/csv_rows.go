package output

import (
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/schema"
)

// CSVRows is Object for CSV: it spells a row at a time, as a Writer would. It is safe for concurrent use.
type CSVRows struct {
	lines  *csvLines
	object *Object
}

// NewCSVRows keeps columns. exact is as Options.ExactCSV.
func NewCSVRows(columns []schema.Column, exact bool) *CSVRows {
	return &CSVRows{newCSV(columns, exact), NewObject(columns)}
}

// AppendHeader appends the line of names.
func (c *CSVRows) AppendHeader(dst []byte) []byte { return c.lines.appendHeader(dst, false) }

// Append appends the line of a row that is not absent.
func (c *CSVRows) Append(dst []byte, v *batch.Vectors, row int) ([]byte, error) {
	return c.lines.appendRow(dst, v, row, false, false)
}

// MostBytes is as Object's. A field is no longer than its JSON would be with every byte doubled.
func (c *CSVRows) MostBytes(v *batch.Vectors, row, enough int) int {
	return 2 * c.object.MostBytes(v, row, enough/2)
}
