package engine

import (
	"cmp"
	"context"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/query"
)

// passCacheBytes sets how far a pass reads ahead, and how many layers it opens at once.
const passCacheBytes = 64 << 20

// Selection says what Records yields.
type Selection struct {
	Queries []query.Query
	// WithDead also yields the dead keys in range. The queries must then have no conditions.
	WithDead bool
	KeysOnly bool
}

// Everything selects every key, dead or alive.
func Everything() Selection { return Selection{Queries: []query.Query{query.All()}, WithDead: true} }

// Record is what a layer has for a key.
type Record struct {
	// Row is in the stored order of the version's schema, and is lent. Of a dead one only the key is set.
	Row  cell.Row
	Dead bool
	// WriteID names the layer.
	WriteID string
}

// Records is a scan of a Pass's version, as cells. It must be stopped.
type Records struct {
	Record

	scanner    scanner
	tally      tally
	next, rows int // of the scanner's batch
	scratch    []byte
	err        error
}

// Records starts a scan, which keeps the queries.
func (v *Version) Records(selection Selection) *Records {
	r := &Records{Record: Record{Row: make(cell.Row, len(v.Schema.Stored))}}
	if selection.KeysOnly {
		r.Row = r.Row[:len(v.Schema.Key)]
	}
	r.scanner = scanner{tally: &r.tally, withDead: selection.WithDead, toEnd: true}
	r.scanner.start(v, selection.Queries)
	return r
}

// Next moves to the next row, and reports false at the end or after an error.
func (r *Records) Next(ctx context.Context) bool {
	s := &r.scanner
	if r.next == r.rows {
		b, err := s.next(ctx, batch.MaxRows)
		if b == nil {
			r.err = err
			return false
		}
		r.next = 0
		r.rows = b.Len()
	}
	c, at := s.source(r.next)
	r.next++
	r.WriteID = c.Index.WriteID
	r.Dead = c.leaf.Dead.Has(c.blockAt, at)
	row := r.Row
	if r.Dead {
		row = row[:len(s.version.Schema.Key)]
	}
	r.scratch, r.err = s.version.readRow(c.block, c.layout, at, row, r.scratch[:0])
	return r.err == nil
}

// Err returns why Next reported false, or nil at the end.
func (r *Records) Err() error { return r.err }

// Stop ends any reading ahead.
func (r *Records) Stop() { r.scanner.stop() }

// Each calls fn with each row of a selection, until an error.
func (v *Version) Each(ctx context.Context, selection Selection, fn func(*Records) error) error {
	r := v.Records(selection)
	defer r.Stop()
	for r.Next(ctx) {
		if err := fn(r); err != nil {
			return err
		}
	}
	return r.err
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
