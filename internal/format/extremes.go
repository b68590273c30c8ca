package format

import (
	"bytes"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
)

// Extremes tracks the least and the greatest value of each key column in a file. It starts as nil.
type Extremes []extreme

type extreme struct{ least, greatest cell.Cell }

// Add takes the keys of one or more rows, in order, and copies what it keeps.
func (e *Extremes) Add(keys cell.Columns, from, to int) {
	if *e == nil {
		for _, first := range keys.Row(from, make(cell.Row, len(keys))).Clone() {
			*e = append(*e, extreme{first, cell.Row{first}.Clone()[0]})
		}
	}
	(*e)[0].add(keys[0].Slice(to-1, to)) // the first column ascends
	for slot := 1; slot < len(keys); slot++ {
		(*e)[slot].add(keys[slot].Slice(from, to))
	}
}

func (e *extreme) add(values cell.Vector) {
	if values.Offsets == nil {
		least, greatest := cell.Bounds(values.Ints)
		e.least.Int = min(e.least.Int, least)
		e.greatest.Int = max(e.greatest.Int, greatest)
		return
	}
	for i := range values.Len() {
		if value := values.Bytes(i); bytes.Compare(value, e.greatest.Bytes) > 0 {
			e.greatest.Bytes = append(e.greatest.Bytes[:0], value...)
		} else if bytes.Compare(value, e.least.Bytes) < 0 {
			e.least.Bytes = append(e.least.Bytes[:0], value...)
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
