package format

import "github.com/cistern/cistern/internal/raw"

const (
	// maxPrefetchBytes is about how much a core can be loading from memory at once.
	maxPrefetchBytes = 1024
	// maxGuessWidth is the widest offset code for which it pays to prefetch everywhere that a string might be.
	maxGuessWidth = 8
)

// Lines is room for the offsets of cache lines to prefetch.
type Lines [64]uint32

// PrefetchRow starts loading a row's values in the slots, none of which may be a key column. It loads strings too if
// the descriptor alone roughly locates them, and reports whether any are left for PrefetchStrings.
func (b Block) PrefetchRow(slots []int, row int, lines *Lines) (stringsLeft bool) {
	n := 0
	for _, slot := range slots {
		d := b.descriptor(slot)
		width := uint(d.width())
		if width != 0 {
			// The load is of 8 bytes, which may straddle two lines.
			at := uint32(d.at() + uint(row)*width>>3)
			lines[n&63] = at
			lines[(n+1)&63] = at + 7
			n += 2
		}
		if d.hasNulls() {
			lines[n&63] = uint32(d.nullByte(row))
			n++
		}
		switch {
		case d.encoding() == encodingInts:
		case d.encoding() == encodingDictionary || width > maxGuessWidth:
			stringsLeft = true
		default:
			start := int(d.expected(row))
			raw.Prefetch(b, start, min(int(d.expected(row+1))+int(masks[width&63]), start+maxPrefetchBytes))
		}
		if n > len(lines)-3 {
			raw.PrefetchEach(b, lines[:n])
			n = 0
		}
	}
	if n > 0 {
		raw.PrefetchEach(b, lines[:n])
	}
	return stringsLeft
}

// PrefetchStrings starts loading the bytes of a row's strings. It reads what PrefetchRow loads.
func (b Block) PrefetchStrings(slots []int, row int) {
	for _, slot := range slots {
		switch d := b.descriptor(slot); {
		case d.encoding() == encodingDictionary:
			at := int(b.value(d, d.packed(), row))
			raw.Prefetch(b, at, at+8)
		case d.encoding() != encodingInts && d.width() > maxGuessWidth:
			start, end := b.span(d, row)
			raw.Prefetch(b, int(start), int(min(end, start+maxPrefetchBytes)))
		}
	}
}

// PrefetchColumn starts loading what it takes to search, or to start reading, some rows of a column.
func (b Block) PrefetchColumn(slot, from, to int) {
	d := b.descriptor(slot)
	if b.hasRuns(d) {
		raw.Prefetch(b, int(b.runEnds(d).start>>3), int(d.at()))
		from, to = 0, d.entries()
	}
	if d.encoding() == encodingKeyStrings {
		b.prefetchCodes(d.heads(), from, to)
	}
	if d.width() != 0 {
		b.prefetchCodes(d.packed(), from, to)
	}
}

func (b Block) prefetchCodes(p packed, from, to int) {
	start := int(p.start+uint(from)*p.width) >> 3
	end := int(p.start+uint(to)*p.width)>>3 + slackBytes
	raw.Prefetch(b, start, min(end, start+2*maxPrefetchBytes))
}

// prefetchStrings starts loading neighbouring entries of a key column, if they are few enough for that to pay.
func (b Block) prefetchStrings(d *descriptor, lo, hi int) {
	p := d.packed()
	if start, end := d.expected(lo)+int64(b.code(p, lo)), d.expected(hi)+int64(b.code(p, hi)); end-start <= 4*maxPrefetchBytes {
		raw.Prefetch(b, int(start), int(end))
	}
}

// PrefetchData starts loading about where a string column keeps the bytes of some rows.
func (b Block) PrefetchData(slot, from, to int) {
	if d := b.descriptor(slot); d.encoding() >= encodingStrings && !b.hasRuns(d) {
		start := int(d.expected(from))
		raw.Prefetch(b, start, min(int(d.expected(to))+int(d.packed().mask), start+4*maxPrefetchBytes))
	}
}
