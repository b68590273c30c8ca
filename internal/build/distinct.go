package build

import (
	"errors"
	"fmt"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
)

// Duplicate is the error for two rows with one key. Rows count from 1, in the order that they were added.
type Duplicate struct {
	Key           string
	First, Second int64
}

func (*Duplicate) Error() string { return errs.ErrDuplicateKey.Error() }

var errOutOfOrder = errors.New("is out of order")

// distinctRows checks that rows are in order, and adds to kept the one that stands for each key.
func (l *layout) distinctRows(kept []uint32, rows cell.Columns, keep Keep) ([]uint32, error) {
	for from := 0; from < rows.Len(); {
		end := rows.AscendingUntil(l.keyOrder, from)
		switch {
		case from == 0:
		case rows.Compare(l.keyOrder, from-1, rows, from) > 0:
			return nil, fmt.Errorf("the row with %s %w", l.describeKey(rows, from), errOutOfOrder)
		case keep == KeepFirst:
			from++
		case keep == KeepLast:
			kept = kept[:len(kept)-1]
		default:
			return nil, &Duplicate{l.describeKey(rows, from), l.number(rows, from-1), l.number(rows, from)}
		}
		for ; from < end; from++ {
			kept = append(kept, uint32(from))
		}
	}
	return kept, nil
}

// keepRows returns some of the rows, in their own memory or in that of spare, and whichever memory is left over.
func keepRows(rows cell.Columns, kept []uint32, spare cell.Columns, usualSize int) (_, leftOver cell.Columns) {
	if len(kept) == 0 || int(kept[len(kept)-1]) == len(kept)-1 {
		rows.Truncate(len(kept))
		return rows, spare
	}
	spare.Reset(usualSize)
	spare.Gather(rows, kept)
	return spare, rows
}
