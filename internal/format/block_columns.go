package format

import "github.com/cistern/cistern/internal/raw"

// Int returns one value of an integer column. That of a null is arbitrary.
func (b Block) Int(slot, row int) int64 {
	d := b.descriptor(slot)
	return b.value(d, d.packed(), b.entry(d, row))
}

// RowInts reads one row of some integer columns into every stride-th element of dst. A negative slot is skipped. It
// reports whether any slot is negative, or is of a column with nulls, whose values are arbitrary.
func (b Block) RowInts(slots []int, row int, dst []int64, stride int) (mayBeNull bool) {
	rows := b.Rows()
	var forms byte
	for i, slot := range slots {
		if slot < 0 {
			forms |= hasNullsFlag
			continue
		}
		d := b.descriptor(slot)
		forms |= d[21]
		entry := row
		if d.entries() != rows {
			entry = b.entry(d, row)
		}
		dst[i*stride] = b.value(d, d.packed(), entry)
	}
	return forms&hasNullsFlag != 0
}

// Ints fills dst with the values of an integer column from a row on. Those of nulls are arbitrary.
func (b Block) Ints(slot, from int, dst []int64) {
	d := b.descriptor(slot)
	p, base, step := d.packed(), d.base(), d.step()
	switch {
	case b.hasRuns(d):
		b.eachRun(d, from, len(dst), func(entry, lo, hi int) {
			value := b.value(d, p, entry)
			for i := range dst[lo:hi] {
				dst[lo+i] = value
			}
		})
	case p.width == 0:
		for i := range dst {
			dst[i] = base + int64(step*uint64(from+i))
		}
	default:
		b.unpack(p, from, dst, base, step)
	}
}

// unpack sets dst[i] to base + step*code.
func (b Block) unpack(p packed, from int, dst []int64, base int64, step uint64) {
	bit, shift := p.start+uint(from)*p.width, p.width&63
	// Narrow codes come four to a load.
	for ; 4*p.width <= maxShiftedWidth && len(dst) >= 4; dst, bit = dst[4:], bit+4*p.width {
		word := raw.Load64(b, bit>>3) >> (bit & 7)
		dst[0] = base + int64(step*(word&p.mask))
		word >>= shift
		dst[1] = base + int64(step*(word&p.mask))
		word >>= shift
		dst[2] = base + int64(step*(word&p.mask))
		word >>= shift
		dst[3] = base + int64(step*(word&p.mask))
	}
	for i := range dst {
		dst[i] = base + int64(step*b.bits(bit, p.mask))
		bit += p.width
	}
}

// eachRun visits the runs that cover some rows, with the part of those rows, counted from 0, that each covers.
func (b Block) eachRun(d *descriptor, from, rows int, visit func(entry, lo, hi int)) {
	ends := b.runEnds(d)
	for entry, lo := b.runOf(d, from), 0; lo < rows; entry++ {
		hi := min(int(b.code(ends, entry))-from, rows)
		visit(entry, lo, hi)
		lo = hi
	}
}

// AppendStrings adds the values of a string column, from a row on, to dst. It fills ends, which has one element for each
// row, with where in dst each ends.
func (b Block) AppendStrings(dst []byte, slot, from int, ends []int64) []byte {
	d := b.descriptor(slot)
	prefix := b.prefix(d)
	for i := range ends {
		dst = append(dst, prefix...)
		dst = append(dst, b.suffix(d, b.entry(d, from+i))...)
		ends[i] = int64(len(dst))
	}
	return dst
}

// Spans says where in the block a string column's values start and end, after their Prefix, from a row on.
// It fills one of starts and ends for each row, using room for one more in starts.
func (b Block) Spans(slot, from int, room, ends []int64) (_, _ []int64) {
	d := b.descriptor(slot)
	starts := room[:len(ends)]
	switch {
	case b.hasRuns(d):
		b.eachRun(d, from, len(ends), func(entry, lo, hi int) {
			start, end := b.span(d, entry)
			for i := lo; i < hi; i++ {
				starts[i], ends[i] = start, end
			}
		})
	case d.encoding() == encodingDictionary:
		b.Ints(slot, from, ends)
		for i, at := range ends {
			starts[i], ends[i] = b.dictionaryEntry(at)
		}
	default:
		offsets := room[:len(ends)+1]
		b.offsets(d, from, offsets)
		ends = offsets[1:]
	}
	return starts, ends
}

// offsets fills dst with where a string column's entries start, from one on. Each ends where the next starts.
func (b Block) offsets(d *descriptor, from int, dst []int64) {
	base, slope := d.base(), d.step()
	line := slope * uint64(from)
	if d.width() == 0 {
		for i := range dst {
			dst[i] = base + int64(line>>slopeShift)
			line += slope
		}
		return
	}
	b.unpack(d.packed(), from, dst, base, 1)
	for i := range dst {
		dst[i] += int64(line >> slopeShift)
		line += slope
	}
}
