package engine

import (
	"cmp"
	"context"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
)

// Record is what a layer has for a key.
type Record struct {
	// Row is in the stored order of the version's schema, and is lent. Of a dead one only the key is set.
	Row  cell.Row
	Dead bool
	// WriteID names the layer.
	WriteID string
}

// readRow fills dst with the first of a row's cells, in the version's stored order, and checks them.
// They may borrow from the block and from scratch, which is returned.
func (v *Version) readRow(block format.Block, layout, row int, dst cell.Row, scratch []byte) ([]byte, error) {
	for slot, theirs := range v.Layouts[layout].Slots[:len(dst)] {
		c := &dst[slot]
		column := &v.Schema.Stored[slot]
		if theirs < 0 {
			*c = cell.Cell{Null: true}
		} else {
			scratch = block.Cell(theirs, row, c, scratch)
		}
		if c.Null && !column.Nullable || !c.Null && !cell.Valid(&column.Type, c) {
			return scratch, errs.Corrupt("a value in column %q is not of its type, %s", column.Name, column.Type)
		}
	}
	return scratch, nil
}

// FindRows looks up keys, and calls found, in no set order, for each that a layer has. They count in no statistics.
// Unless the version is a Pass's, it must run under a guard.
func (v *Version) FindRows(ctx context.Context, keys []cell.Row, found func(i int, r Record) error) error {
	f := finder{slots: make([][]int, len(v.Layouts)), tally: new(tally)}
	var l Lookup
	var scratch []byte
	row := make(cell.Row, len(v.Schema.Stored))
	return f.findCold(ctx, v, keys, &l, func(i int) (err error) {
		switch {
		case l.dead:
			return found(i, Record{keys[i], true, l.level.Index.WriteID})
		case l.Block == nil:
			return nil
		}
		if scratch, err = v.readRow(l.Block, l.Layout, l.Row, row, scratch[:0]); err != nil {
			return err
		}
		err = found(i, Record{row, false, l.level.Index.WriteID})
		return cmp.Or(l.Intact(), err)
	})
}
