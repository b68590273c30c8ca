package wire

import (
	"slices"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// Layout is the columns of a reply's blocks: a tag, which says what key or query a row answers, and then those asked for.
type Layout struct {
	// Asked are slots of the table's schema, ascending.
	Asked []int
	// Its Schema has the tag as its key.
	batch.Layout
}

// NewLayout lays out the reply with some of a schema's slots, in any order.
func NewLayout(s *format.Schema, slots []int) *Layout {
	l := &Layout{Asked: slices.Compact(slices.Sorted(slices.Values(slots)))}
	l.Slots = slices.Repeat([]int{-1}, len(s.Stored))
	stored := []schema.Column{{Name: "tag", Type: schema.Type{Kind: schema.Int64}}}
	for _, slot := range l.Asked {
		l.Slots[slot] = len(stored)
		stored = append(stored, s.Stored[slot])
	}
	l.Schema = &format.Schema{Stored: stored, Key: stored[:1]}
	return l
}

// Parse checks the payload of a Block frame, and borrows it.
func (l *Layout) Parse(payload []byte) (format.Block, error) {
	if len(payload) < format.BlockOverhead(1) || format.IsCompressed(payload) {
		return nil, ErrGarbled
	}
	return format.ParseBlock(payload, format.Block(payload).Rows(), l.Schema, nil)
}

// Tag returns that of a row in a reply's block.
func Tag(block format.Block, row int) int {
	var tag cell.Cell
	block.Cell(0, row, &tag, nil)
	return int(tag.Int)
}
