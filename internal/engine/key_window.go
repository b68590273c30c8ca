package engine

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// keyWindow is the keys of some consecutive rows of a block, unpacked so that a merge compares them at little cost.
// It leaves out the leading columns that all of a query's rows agree on.
type keyWindow struct {
	from, to int
	// words order the rows as their first column does, if that is a number, and ties as their second does, if both are.
	// Otherwise they are all equal.
	words, ties []int64
	columns     []keyColumn
}

// keyColumn has a number for each row or, in a column of strings, where each starts in data and the last ends.
type keyColumn struct {
	values  []int64
	data    []byte
	isBytes bool
}

func (c *keyColumn) bytes(i int) []byte { return c.data[c.values[i]:c.values[i+1]] }

var equalWords [batch.MaxRows]int64

// reset starts a window of some rows, with the key's columns from one on.
func (w *keyWindow) reset(key []schema.Column, from, to int) {
	w.from, w.to = from, to
	w.columns = slices.Grow(w.columns[:0], len(key))[:len(key)]
	for i := range w.columns {
		c := &w.columns[i]
		c.isBytes = cell.IsBytes(&key[i].Type)
		c.data = c.data[:0]
		c.values = slices.Grow(c.values[:0], to-from+1)[:to-from+1]
		c.values[0] = 0
	}
	w.words = equalWords[:]
	w.ties = equalWords[:]
	if !w.columns[0].isBytes {
		w.words = w.columns[0].values
		if len(key) > 1 && !w.columns[1].isBytes {
			w.ties = w.columns[1].values
		}
	}
}

// load unpacks at most batch.MaxRows of a block's keys, from the column in one slot on.
func (w *keyWindow) load(block format.Block, key []schema.Column, firstSlot, from, to int) {
	w.reset(key[firstSlot:], from, to)
	for i := range w.columns {
		c := &w.columns[i]
		slot := firstSlot + i
		if c.isBytes {
			c.data = block.AppendStrings(c.data, slot, from, c.values[1:])
		} else {
			block.Ints(slot, from, c.values[:to-from])
		}
	}
}

// set copies one key, from the column in one slot on, as that of a row.
func (w *keyWindow) set(cells cell.Row, key []schema.Column, firstSlot, row int) {
	w.reset(key[firstSlot:], row, row+1)
	for i := range w.columns {
		c := &w.columns[i]
		value := &cells[firstSlot+i]
		c.data = append(c.data, value.Bytes...)
		c.values[0] = value.Int
		c.values[1] = int64(len(c.data))
	}
}

// lend fills the last cells of a key with those of a row.
func (w *keyWindow) lend(key cell.Row, row int) {
	key = key[len(key)-len(w.columns):]
	for i := range w.columns {
		if c := &w.columns[i]; c.isBytes {
			key[i] = cell.Cell{Bytes: c.bytes(row - w.from)}
		} else {
			key[i] = cell.Cell{Int: c.values[row-w.from]}
		}
	}
}

// compare orders the key of a row and that of a row in another window.
func (w *keyWindow) compare(row int, other *keyWindow, otherRow int) (order int) {
	i, j := row-w.from, otherRow-other.from
	for at := 0; at < len(w.columns) && order == 0; at++ {
		a, b := &w.columns[at], &other.columns[at]
		if a.isBytes {
			//fault:merge-string-order
			order = bytes.Compare(a.bytes(i), b.bytes(j))
		} else {
			order = cmp.Compare(a.values[i], b.values[j])
		}
	}
	return order
}
