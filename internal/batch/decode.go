package batch

import (
	"github.com/cistern/cistern/internal/cell"
)

// plan is how a batch's columns are decoded.
type plan uint8

const (
	unplanned plan = iota
	// wholeSpan unpacks the only span straight into the result.
	wholeSpan
	// unpackAndGather unpacks every span, one after another, and gathers the picks from them.
	unpackAndGather
	// pickByPick decodes only the picked rows.
	pickByPick
)

// Unpacking pays if spans are long, and at least one row in sparseShare is picked.
const (
	sparseShare   = 6
	leastSpanRows = 3
)

// decoding is a batch's working memory.
type decoding struct {
	plan plan
	// positions has the place of each pick among the unpacked rows, of which there are unpackedRows.
	positions    []int32
	unpackedRows int
	spanStarts   []int32

	unpacked, ends, ints  []int64
	intSlots, storedSlots []int // for appendScattered
	nulls, blanks         []bool
	values                [][]byte
	prefixes              [][]byte // of each span, in a key column
	joined                []byte   // key strings, each after its block's prefix
}

// resize keeps none of the elements.
func resize[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n, max(n, 2*cap(s)))
	}
	return s[:n]
}

func (b *Batch) planned() plan {
	if b.plan == unplanned {
		b.plan = b.makePlan()
	}
	return b.plan
}

func (b *Batch) makePlan() plan {
	if len(b.Picks) == 0 {
		return wholeSpan
	}
	if len(b.Picks) < leastSpanRows*len(b.Spans) {
		return pickByPick
	}
	b.unpackedRows = 0
	b.spanStarts = b.spanStarts[:0]
	for i := range b.Spans {
		b.spanStarts = append(b.spanStarts, int32(b.unpackedRows-b.Spans[i].From))
		b.unpackedRows += b.Spans[i].Rows
	}
	if sparseShare*len(b.Picks) < b.unpackedRows {
		return pickByPick
	}
	b.positions = resize(b.positions, len(b.Picks))
	positions, starts := b.positions, b.spanStarts
	for i, pick := range b.Picks {
		positions[i] = starts[pick.Span] + int32(pick.Row)
	}
	return unpackAndGather
}

// slotIn returns a column's slot in a span's block, or -1.
func (b *Batch) slotIn(span *Span, slot int) int { return b.Layouts[span.Layout].Slots[slot] }

// Cell reads one value into c. A key string may be joined at the end of scratch, which is returned.
func (b *Batch) Cell(slot, i int, c *cell.Cell, scratch []byte) []byte {
	span, row := b.At(i)
	stored := b.slotIn(span, slot)
	if stored < 0 {
		*c = cell.Cell{Null: true}
		return scratch
	}
	return span.Block.Cell(stored, row, c, scratch)
}

// Nulls says which rows of a column are null. It returns nil if the blocks have no nulls in it.
func (b *Batch) Nulls(slot int) []bool {
	if !b.mayHaveNulls(slot) {
		return nil
	}
	return b.readNulls(slot)
}

func (b *Batch) readNulls(slot int) []bool {
	b.nulls = resize(b.nulls, b.Len())
	for i := range b.nulls {
		span, row := b.At(i)
		stored := b.slotIn(span, slot)
		b.nulls[i] = stored < 0 || span.Block.Null(stored, row)
	}
	return b.nulls
}

func (b *Batch) mayHaveNulls(slot int) bool {
	for i := range b.Spans {
		span := &b.Spans[i]
		stored := b.slotIn(span, slot)
		if stored < 0 || span.Block.HasNulls(stored) {
			return true
		}
	}
	return false
}

// Ints returns a column that cells hold as integers, lent until the next call. The values of nulls are arbitrary.
func (b *Batch) Ints(slot int) []int64 {
	b.ints = resize(b.ints, b.Len())
	if len(b.Picks) == 0 && slot >= len(b.Shared) {
		b.unpackInts(&b.Spans[0], slot, b.ints)
	} else {
		b.readInts(slot, b.ints)
	}
	return b.ints
}

// readInts is Ints into the caller's memory, which has one element for each row.
func (b *Batch) readInts(slot int, dst []int64) {
	if slot < len(b.Shared) {
		value := b.Shared[slot].Int
		for i := range dst {
			dst[i] = value
		}
		return
	}
	switch b.planned() {
	case wholeSpan:
		b.unpackInts(&b.Spans[0], slot, dst)
	case unpackAndGather:
		b.unpacked = resize(b.unpacked, b.unpackedRows)
		rest := b.unpacked
		for i := range b.Spans {
			span := &b.Spans[i]
			b.unpackInts(span, slot, rest[:span.Rows])
			rest = rest[span.Rows:]
		}
		gather(dst, b.unpacked, b.positions)
	default:
		for i, pick := range b.Picks {
			span := &b.Spans[pick.Span]
			if stored := b.slotIn(span, slot); stored >= 0 {
				dst[i] = span.Block.Int(stored, int(pick.Row))
			}
		}
	}
}

func (b *Batch) unpackInts(span *Span, slot int, dst []int64) {
	if stored := b.slotIn(span, slot); stored >= 0 {
		span.Block.Ints(stored, span.From, dst)
	}
}

func gather(dst, src []int64, positions []int32) {
	dst = dst[:len(positions)]
	for i, at := range positions {
		dst[i] = src[at]
	}
}

// Bounds is the quickest way to a column that cells hold as bytes, if the batch is one whole span whose block has the
// column. It says where in that block each value starts and ends, after the prefix that they all have.
func (b *Batch) Bounds(slot int) (block, prefix []byte, starts, ends []int64, ok bool) {
	span := &b.Spans[0]
	stored := b.slotIn(span, slot)
	if len(b.Picks) > 0 || stored < 0 {
		return nil, nil, nil, nil, false
	}
	b.unpacked = resize(b.unpacked, span.Rows+1)
	b.ends = resize(b.ends, span.Rows)
	starts, ends = span.Block.Spans(stored, span.From, b.unpacked, b.ends)
	return span.Block, span.Block.Prefix(stored), starts, ends[:len(starts)], true
}

// PrefetchBytes starts loading the values of a column that cells hold as bytes.
func (b *Batch) PrefetchBytes(slot int) {
	for i := range b.Spans {
		span := &b.Spans[i]
		if stored := b.slotIn(span, slot); stored >= 0 {
			span.Block.PrefetchData(stored, span.From, span.From+span.Rows)
		}
	}
}

// Bytes returns a column that cells hold as bytes, lent until the next call. The values of nulls are arbitrary.
// Unless the column is in the key, each value is a part of its block, and is lent for as long as that is.
func (b *Batch) Bytes(slot int) [][]byte {
	b.values = resize(b.values, b.Len())
	b.joined = b.joined[:0]
	values := b.values
	if block, prefix, starts, ends, ok := b.Bounds(slot); ok {
		for i, start := range starts {
			values[i] = b.join(prefix, block[start:ends[i]:ends[i]])
		}
		return values
	}
	if b.planned() == unpackAndGather && b.unpackBounds(slot) {
		spans, positions, starts, ends := b.Spans, b.positions[:len(values)], b.unpacked, b.ends
		for i, pick := range b.Picks[:len(values)] {
			at := positions[i]
			values[i] = spans[pick.Span].Block[starts[at]:ends[at]:ends[at]]
		}
		if len(b.prefixes) > 0 {
			for i, pick := range b.Picks {
				values[i] = b.join(b.prefixes[pick.Span], values[i])
			}
		}
		return values
	}
	var value cell.Cell
	for i := range values {
		b.joined = b.Cell(slot, i, &value, b.joined)
		values[i] = value.Bytes
	}
	return values
}

func (b *Batch) join(prefix, suffix []byte) []byte {
	if len(prefix) == 0 {
		return suffix
	}
	start := len(b.joined)
	b.joined = append(b.joined, prefix...)
	b.joined = append(b.joined, suffix...)
	return b.joined[start:len(b.joined):len(b.joined)]
}

// unpackBounds puts where every span's values start in unpacked, and where they end in ends. It gives up on a block
// that lacks the column.
func (b *Batch) unpackBounds(slot int) bool {
	b.unpacked = resize(b.unpacked, b.unpackedRows+1)
	b.ends = resize(b.ends, b.unpackedRows)
	b.prefixes = b.prefixes[:0]
	at := 0
	for i := range b.Spans {
		span := &b.Spans[i]
		stored := b.slotIn(span, slot)
		if stored < 0 {
			return false
		}
		if stored < len(b.Layouts[span.Layout].Schema.Key) {
			b.prefixes = append(b.prefixes, span.Block.Prefix(stored))
		}
		_, ends := span.Block.Spans(stored, span.From, b.unpacked[at:], b.ends[at:at+span.Rows])
		copy(b.ends[at:], ends)
		at += span.Rows
	}
	return true
}
