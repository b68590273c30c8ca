package verify

import (
	"bytes"
	"fmt"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
)

// totals are what some rows come to. The writer has code of its own for these, so each checks the other.
type totals struct {
	rows, dead int64
	// nulls counts those of the live rows, by slot.
	nulls []int64
	// least and greatest have a value for each key column, or are empty if there are no rows.
	least, greatest cell.Row
}

func newTotals(s *format.Schema) totals { return totals{nulls: make([]int64, len(s.Stored))} }

func (t *totals) add(other *totals) {
	t.rows += other.rows
	t.dead += other.dead
	for slot, nulls := range other.nulls {
		t.nulls[slot] += nulls
	}
	for slot := range other.least {
		t.widen(slot, &other.least[slot], &other.greatest[slot])
	}
}

// widen takes in a range of a key column's values, and copies what it keeps. The first ranges must come in slot order.
func (t *totals) widen(slot int, least, greatest *cell.Cell) {
	isFirst := slot == len(t.least)
	if isFirst {
		t.least = append(t.least, cell.Cell{})
		t.greatest = append(t.greatest, cell.Cell{})
	}
	if kept := &t.least[slot]; isFirst || cell.Compare(least, kept) < 0 {
		*kept = cell.Cell{Int: least.Int, Bytes: append(kept.Bytes[:0], least.Bytes...)}
	}
	if kept := &t.greatest[slot]; isFirst || cell.Compare(greatest, kept) > 0 {
		*kept = cell.Cell{Int: greatest.Int, Bytes: append(kept.Bytes[:0], greatest.Bytes...)}
	}
}

// layer is a range index, and what its files that have passed come to.
type layer struct {
	*format.RangeIndex
	found totals
}

// file is a data file, and what its stretches that have passed come to.
type file struct {
	*format.File
	layer *layer
	at    int // in the layer's Files
	path  string
	root  format.Node

	found totals
	crc   uint32
}

func newFile(l *layer, at int) *file {
	if at == 0 {
		l.found = newTotals(l.Schema)
	}
	entry := &l.Files[at]
	return &file{File: entry, layer: l, at: at, path: format.FilePath(l.WriteID, entry.Name), found: newTotals(l.Schema)}
}

// explain says where an error is, unless it is nil.
func (f *file) explain(err error, offset int64) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s near byte %d: %w", f.path, offset, err)
}

// checkTotals compares the whole file with its entry in the range index. lastKey is encoded.
func (f *file) checkTotals(footer, lastKey []byte) error {
	least := key.Append(nil, f.found.least, f.layer.Schema.Key)
	greatest := key.Append(nil, f.found.greatest, f.layer.Schema.Key)
	switch {
	case !bytes.Equal(footer, format.Footer(f.Root)):
		return errs.Corrupt("the footer is wrong")
	case f.crc != f.CRC:
		return errs.Corrupt("the file as a whole does not match its checksum")
	case f.found.rows != int64(f.Rows):
		return errs.Corrupt("the file has %d rows, not %d", f.found.rows, f.Rows)
	case f.found.dead != int64(f.Dead):
		return errs.Corrupt("the file has %d dead keys, not %d", f.found.dead, f.Dead)
	case !bytes.Equal(lastKey, f.LastKey) || !bytes.Equal(least, f.Least) || !bytes.Equal(greatest, f.Greatest):
		return errs.Corrupt("the last key, or a least or greatest value, is not what the range index says")
	default:
		return nil
	}
}

// addFile takes the next file that has passed, and after the last checks the layer's counts.
func (l *layer) addFile(f *file) error {
	l.found.add(&f.found)
	if f.at < len(l.Files)-1 {
		return nil
	}
	for column, count := range l.ValueCounts {
		if count != l.found.rows-l.found.dead-l.found.nulls[l.Schema.Slots[column]] {
			return errs.Corrupt("%s does not count the values that its files have", format.RangeIndexPath(l.WriteID))
		}
	}
	return nil
}
