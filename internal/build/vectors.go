package build

import (
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
)

// Source gives rows to add, with every column in stored order, and stops at the first error. dead says which rows
// delete their keys, or is empty if none does. Only the key of such a row is read. Both are lent until add returns.
type Source func(add func(rows *batch.Vectors, dead []bool) error) error

// Rows gives the same rows one at a time.
func (s Source) Rows(add func(row cell.Row, dead bool) error) error {
	return s(func(rows *batch.Vectors, dead []bool) error {
		row := make(cell.Row, len(rows.Columns))
		for i := range rows.Len() {
			for slot := range row {
				row[slot] = rows.Columns[slot].Cell(i)
			}
			if err := add(row, len(dead) > 0 && dead[i]); err != nil {
				return err
			}
		}
		return nil
	})
}
