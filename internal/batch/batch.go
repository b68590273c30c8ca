// Package batch is how rows leave the read path.
//
// A Batch is lent: it names blocks, and the rows that are chosen from each. A scan, a filter, a merge of layers and a
// set of scattered keys all give one. Vectors own their memory: they are columns that are copied from batches and
// checked, and are what the Arrow, CSV, JSON and wire encoders take.
package batch

import (
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
)

// MaxRows is the most rows that a Batch has.
const MaxRows = 512

// Layout is the columns of some blocks.
type Layout struct {
	Schema *format.Schema
	// Slots gives, for each slot of the version's schema, the blocks' own, or -1 if they lack the column.
	Slots []int
}

// Span is consecutive rows of one block.
type Span struct {
	Block      format.Block
	From, Rows int
	// Layout is a position in the batch's Layouts.
	Layout int
}

// Pick is one chosen row: a position in the batch's Spans, and a row of that span's block.
type Pick struct{ Span, Row uint16 }

// Origin is what lends a batch its blocks.
type Origin interface {
	// Intact reports an error if a file that the batch came from has been cut short.
	Intact() error
}

// Batch is some rows, in the order that they are to be given out. It is for one goroutine, and it and all that
// its methods return are lent until its origin is next used. Its blocks may be mapped, so read it under a fault guard.
//
// Methods name a column by its slot in the version's schema. A column that a block lacks is null.
type Batch struct {
	Layouts []Layout
	Spans   []Span
	// Picks has the rows. If it is empty, they are all those of the only span.
	Picks []Pick
	// Query is, in a scan, the position of the query that the rows answer.
	Query int
	// Shared has the values of any leading key columns that are known to be the same in every row.
	Shared cell.Row
	// Keys has, in a get, the position of the key that each row answers.
	Keys   []int
	Origin Origin

	decoding
}

// Reset empties the batch.
func (b *Batch) Reset() {
	b.Spans = b.Spans[:0]
	b.Picks = b.Picks[:0]
	b.Keys = b.Keys[:0]
	b.plan = unplanned
}

// Release is Reset, and lets go of every block too.
func (b *Batch) Release() {
	b.Reset()
	clear(b.Spans[:cap(b.Spans)])
	clear(b.values)
	clear(b.prefixes[:cap(b.prefixes)])
}

// AddSpan adds a span, and returns its position.
func (b *Batch) AddSpan(block format.Block, from, rows, layout int) int {
	at := len(b.Spans)
	if at == cap(b.Spans) {
		b.Spans = append(b.Spans, Span{})
	}
	b.Spans = b.Spans[:at+1]
	// Field by field: a literal would be built aside and copied, which stalls the processor.
	span := &b.Spans[at]
	span.Block = block
	span.From = from
	span.Rows = rows
	span.Layout = layout
	return at
}

// AddFound adds the row that answers one key of a get.
func (b *Batch) AddFound(block format.Block, row, layout, key int) {
	span := b.AddSpan(block, row, 1, layout)
	b.Picks = append(b.Picks, Pick{uint16(span), uint16(row)})
	b.Keys = append(b.Keys, key)
}

// Len returns how many rows there are.
func (b *Batch) Len() int {
	if len(b.Picks) > 0 || len(b.Spans) == 0 {
		return len(b.Picks)
	}
	return b.Spans[0].Rows
}

// At returns the span of the i-th row, and the row's position in its block.
func (b *Batch) At(i int) (span *Span, row int) {
	if len(b.Picks) == 0 {
		return &b.Spans[0], b.Spans[0].From + i
	}
	pick := b.Picks[i]
	return &b.Spans[pick.Span], int(pick.Row)
}

// Keep drops all the rows of a scan's batch but those at some positions, in the order given. They must be ascending
// unless the batch is a whole span.
func (b *Batch) Keep(positions []uint16) {
	b.plan = unplanned
	switch {
	case len(positions) == 0:
		b.Reset()
	case len(b.Picks) == 0:
		from := uint16(b.Spans[0].From)
		for _, at := range positions {
			b.Picks = append(b.Picks, Pick{Row: from + at})
		}
	default:
		for i, at := range positions {
			b.Picks[i] = b.Picks[at]
		}
		b.Picks = b.Picks[:len(positions)]
	}
}

// Truncate drops all but the first rows of a scan's batch, of which at least one must stay.
func (b *Batch) Truncate(rows int) {
	b.plan = unplanned
	if len(b.Picks) == 0 {
		b.Spans[0].Rows = rows
	} else {
		b.Picks = b.Picks[:rows]
	}
}

// Intact must be called after the rows are read, and before anything made of them is given out: a mapped file that has
// been cut short reads as zeros.
func (b *Batch) Intact() error {
	if b.Origin == nil {
		return nil
	}
	return b.Origin.Intact()
}
