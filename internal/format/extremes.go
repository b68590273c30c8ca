package format

import (
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
)

// Extremes tracks the least and the greatest value of each key column in a file. It starts as nil.
type Extremes []struct{ least, greatest cell.Cell }

// Add takes a row's key, and copies what it keeps.
func (e *Extremes) Add(row cell.Row) {
	first := *e == nil
	if first {
		*e = make(Extremes, len(row))
	}
	for i := range row {
		column := &(*e)[i]
		value := &row[i]
		if len(value.Bytes)|len(column.greatest.Bytes) == 0 && !first { // the fast path for integers
			column.least.Int = min(column.least.Int, value.Int)
			column.greatest.Int = max(column.greatest.Int, value.Int)
			continue
		}
		above := cell.Compare(value, &column.greatest) > 0
		if first || above {
			column.greatest.Int = value.Int
			column.greatest.Bytes = append(column.greatest.Bytes[:0], value.Bytes...)
		}
		if first || !above && cell.Compare(value, &column.least) < 0 {
			column.least.Int = value.Int
			column.least.Bytes = append(column.least.Bytes[:0], value.Bytes...)
		}
	}
}

// Encode returns the values for File.Least and File.Greatest.
func (e *Extremes) Encode(columns []schema.Column) (least, greatest []byte) {
	for i, column := range *e {
		least = key.Append(least, cell.Row{column.least}, columns[i:])
		greatest = key.Append(greatest, cell.Row{column.greatest}, columns[i:])
	}
	return least, greatest
}
