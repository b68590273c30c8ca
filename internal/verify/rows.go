package verify

import (
	"bytes"
	"math"
	"slices"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// blockRows checks the rows of one block after another, a column at a time. Each check looks only at the rows before
// the earliest fault so far, so the one that stands is the first of the first bad row.
type blockRows struct {
	block  format.Block
	file   *file
	schema *format.Schema
	// dead has an element for each row, or is empty if the leaf has no dead rows.
	dead []bool
	// good is how many rows come before fault.
	good  int
	fault error

	keys []keyColumn
	// isNew says which rows have another partition key than the row before.
	isNew            []bool
	ints             []int64
	key              cell.Row
	encoded, scratch []byte
}

// check adds a block's rows to found, if they pass. It is given the encoded key before them, and returns their last in
// the same memory.
func (r *blockRows) check(block format.Block, p place, lastKey []byte, found *totals) ([]byte, error) {
	r.start(block, p)
	r.checkHeads()
	for slot := range r.schema.Stored {
		r.checkValues(slot)
	}
	r.unpackKeys()
	r.checkFirstKey(lastKey)
	r.checkOrder()
	r.checkPartition()
	r.checkFilter(p.leaf.mayContain)
	if r.fault != nil {
		return lastKey, r.fault
	}
	r.count(found)
	return append(lastKey[:0], r.encode(block.Rows()-1, len(r.keys))...), nil
}

func (r *blockRows) start(block format.Block, p place) {
	r.block = block
	r.file = p.leaf.file
	r.schema = r.file.layer.Schema
	r.good = block.Rows()
	r.fault = nil
	r.dead = r.dead[:0]
	for row := 0; p.leaf.Dead != nil && row < block.Rows(); row++ {
		r.dead = append(r.dead, p.leaf.Dead.Has(p.at, row))
	}
}

func (r *blockRows) fail(row int, fault error) {
	r.good = row
	r.fault = fault
}

func (r *blockRows) isDead(row int) bool { return len(r.dead) > 0 && r.dead[row] }

func (r *blockRows) checkHeads() {
	if !slices.ContainsFunc(r.schema.Key, func(c schema.Column) bool { return cell.IsBytes(&c.Type) }) {
		return
	}
	for row := range r.good {
		if err := r.block.CheckHeads(len(r.schema.Key), row); err != nil {
			r.fail(row, err)
			return
		}
	}
}

func (r *blockRows) checkValues(slot int) {
	column := &r.schema.Stored[slot]
	if r.isPlainlyValid(slot, &column.Type) {
		return
	}
	var value cell.Cell
	for row := range r.good {
		if slot >= len(r.schema.Key) && r.isDead(row) {
			continue
		}
		r.scratch = r.block.Cell(slot, row, &value, r.scratch[:0])
		if !value.Null && !cell.Valid(&column.Type, &value) {
			r.fail(row, errs.Corrupt("a value in column %q is not of its type, %s", column.Name, column.Type))
			return
		}
	}
}

// isPlainlyValid reports true if a column passes even with what its nulls and dead rows hold, which need not be valid.
func (r *blockRows) isPlainlyValid(slot int, t *schema.Type) bool {
	switch {
	case cell.IsBytes(t):
		return t.Kind == schema.String || t.Kind == schema.Binary
	case cell.ValidInts(t, []int64{math.MinInt64, math.MaxInt64}):
		return true
	default:
		r.ints = resize(r.ints, r.block.Rows())
		r.block.Ints(slot, 0, r.ints)
		return cell.ValidInts(t, r.ints)
	}
}

func (r *blockRows) count(found *totals) {
	found.rows += int64(r.block.Rows())
	for _, dead := range r.dead {
		if dead {
			found.dead++
		}
	}
	for slot := len(r.keys); slot < len(r.schema.Stored); slot++ {
		if r.block.HasNulls(slot) {
			found.nulls[slot] += r.countNulls(slot)
		}
	}
	for slot := range r.keys {
		least, greatest := r.extremeRows(slot)
		var low, high cell.Cell
		r.scratch = r.block.Cell(slot, least, &low, r.scratch[:0])
		r.scratch = r.block.Cell(slot, greatest, &high, r.scratch)
		found.widen(slot, &low, &high)
	}
}

func (r *blockRows) countNulls(slot int) (nulls int64) {
	for row := range r.block.Rows() {
		if r.block.Null(slot, row) && !r.isDead(row) {
			nulls++
		}
	}
	return nulls
}

// extremeRows returns rows that have the least and the greatest value of a key column.
func (r *blockRows) extremeRows(slot int) (least, greatest int) {
	switch c := &r.keys[slot]; {
	case slot == 0:
		return 0, r.block.Rows() - 1
	case c.isBytes:
		for row := range r.block.Rows() {
			if bytes.Compare(c.suffix(row), c.suffix(least)) < 0 {
				least = row
			} else if bytes.Compare(c.suffix(row), c.suffix(greatest)) > 0 {
				greatest = row
			}
		}
	default:
		low, high := c.ints[0], c.ints[0]
		for row, value := range c.ints {
			if value < low {
				least, low = row, value
			} else if value > high {
				greatest, high = row, value
			}
		}
	}
	return least, greatest
}

// resize keeps none of the elements.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
