package format

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"sort"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/raw"
)

// Range is the rows [Lo, Hi), which are equal in the first Depth key columns, and so sorted by the next. An empty
// range marks where such rows would be.
type Range struct{ Lo, Hi, Depth int }

// All returns the range of every row.
func (b Block) All() Range { return Range{Hi: b.Rows()} }

// Narrow returns the rows of r whose keys start with prefix. r must already match the first r.Depth columns of prefix.
func (b Block) Narrow(r Range, prefix cell.Row) Range {
	for ; r.Depth < len(prefix) && r.Lo < r.Hi; r.Depth++ {
		d := b.descriptor(r.Depth)
		if !b.hasRuns(d) {
			r.Lo, r.Hi = b.equalEntries(d, r.Lo, r.Hi, &prefix[r.Depth])
			continue
		}
		first, last := 0, d.entries()-1
		if r.Depth > 0 {
			first, last = b.runOf(d, r.Lo), b.runOf(d, r.Hi-1)
		}
		first, last = b.equalEntries(d, first, last+1, &prefix[r.Depth])
		r.Lo, r.Hi = b.runStart(d, first, r), b.runStart(d, last, r)
	}
	return r
}

// runStart returns a run's first row, clamped to r.
func (b Block) runStart(d *descriptor, entry int, r Range) int {
	if entry == 0 {
		return r.Lo
	}
	return min(max(int(b.code(b.runEnds(d), entry-1)), r.Lo), r.Hi)
}

// Seek returns the first row whose key is not below key, which may be just the leading columns.
func (b Block) Seek(key cell.Row) int { return b.SeekIn(b.All(), key) }

// SeekIn is Seek within r, which must match the first r.Depth columns of key.
func (b Block) SeekIn(r Range, key cell.Row) int {
	last := len(key) - 1
	if r.Depth < last {
		r = b.Narrow(r, key[:last])
	}
	if r.Depth > last || r.Lo == r.Hi {
		return r.Lo
	}
	if d := b.descriptor(last); d.encoding() == encodingInts && !b.hasRuns(d) {
		row, _ := b.seekInt(d, r.Lo, r.Hi, key[last].Int)
		return row
	}
	return b.Narrow(r, key).Lo
}

// Candidate returns the only row of r that can have key, or -1. Where it can, it prefetches the last key column's
// string instead of comparing it, so that it loads along with the rest of the row. Confirm does the comparison.
func (b Block) Candidate(r Range, key cell.Row) int { return b.BreakTie(b.Ties(r, key), key) }

// Ties is the first half of Candidate. It reads only the heads of the last key column's strings, and starts loading the
// strings of the rows that those leave.
func (b Block) Ties(r Range, key cell.Row) Range {
	last := len(key) - 1
	if r.Depth < last {
		r = b.Narrow(r, key[:last])
	}
	if r.Lo == r.Hi {
		return r
	}
	d := b.descriptor(last) // the last key column never has runs
	if d.encoding() == encodingInts {
		if row, found := b.seekInt(d, r.Lo, r.Hi, key[last].Int); found {
			return Range{row, row + 1, last}
		}
		return Range{}
	}
	r.Lo, r.Hi, _ = b.equalHeads(d, r.Lo, r.Hi, key[last].Bytes)
	if r.Lo < r.Hi {
		b.prefetchStrings(d, r.Lo, r.Hi)
	}
	return r
}

// BreakTie is the second half: it returns the only one of the Ties that can have key, or -1.
func (b Block) BreakTie(ties Range, key cell.Row) int {
	switch ties.Hi - ties.Lo {
	case 0:
		return -1
	case 1:
		return ties.Lo
	}
	return b.lastNotAbove(ties, key)
}

// lastNotAbove takes key to start with what the ties share; if it does not, none has it. It compares the eight bytes
// that come next, and whole strings only if those tie too.
func (b Block) lastNotAbove(ties Range, sought cell.Row) int {
	d := b.descriptor(len(sought) - 1)
	target := sought[len(sought)-1].Bytes[len(b.prefix(d)):]
	row := ties.Lo
	offset := key.CommonPrefix(b.suffix(d, row), b.suffix(d, ties.Hi-1))
	want := wordAt(target, offset)
	for n := ties.Hi - ties.Lo; n > 1; n -= n >> 1 {
		probe := b.suffix(d, row+n>>1)
		word := wordAt(probe, offset)
		_, isAbove := bits.Sub64(want, word, 0)
		if word == want && bytes.Compare(probe, target) > 0 {
			isAbove = 1
		}
		row += n >> 1 & (int(isAbove) - 1)
	}
	return row
}

// Confirm reports whether the row that Candidate returned has the key.
func (b Block) Confirm(key cell.Row, row int) bool {
	last := len(key) - 1
	d := b.descriptor(last)
	return d.encoding() == encodingInts || bytes.Equal(b.suffix(d, row), key[last].Bytes[len(b.prefix(d)):])
}

// equalEntries returns the entries in [lo, hi), which is sorted and not empty, that equal target.
func (b Block) equalEntries(d *descriptor, lo, hi int, target *cell.Cell) (int, int) {
	if d.encoding() != encodingInts {
		lo, hi, suffix := b.equalHeads(d, lo, hi, target.Bytes)
		return b.equalSuffixes(d, lo, hi, suffix)
	}
	lo, found := b.seekInt(d, lo, hi, target.Int)
	switch {
	case !found:
		return lo, lo
	case d.step() == 0:
		return lo, hi
	case d.width() == 0:
		return lo, lo + 1
	default:
		return lo, b.endOfEqual(d.packed(), lo, hi)
	}
}

// seekInt returns the first entry in [lo, hi) that is not below target, or hi, and whether it is equal.
func (b Block) seekInt(d *descriptor, lo, hi int, target int64) (entry int, found bool) {
	if target < d.base() {
		return lo, false
	}
	want := uint64(target - d.base())
	exact := true
	switch step := d.step(); {
	case step > 1:
		quotient := want / step
		exact = quotient*step == want
		if !exact {
			quotient++
		}
		want = quotient
	case step == 0 && want == 0:
		return lo, true
	case step == 0:
		return hi, false
	}
	p := d.packed()
	if p.width == 0 {
		entry = int(min(max(want, uint64(lo)), uint64(hi)))
		return entry, exact && entry < hi && uint64(entry) == want
	}
	entry = b.seekCode(p, lo, hi, want)
	return entry, exact && entry < hi && b.code(p, entry) == want
}

// below returns all ones if the code at a bit is below want, and else zero.
func (b Block) below(bit uint, mask, want uint64) uint {
	_, borrow := bits.Sub64(b.bits(bit, mask), want, 0)
	return -uint(borrow)
}

// seekCode returns the first code in [lo, hi) that is not below want, or hi. The codes must be sorted, and lo < hi.
// The search is branchless, since a random key would mispredict half of a binary search's branches.
func (b Block) seekCode(p packed, lo, hi int, want uint64) int {
	// before is the bit position of code at-1. Updating it directly keeps a multiplication off the critical path.
	at := uint(lo)
	before := p.start + uint(lo-1)*p.width
	for n := uint(hi - lo); n > 1; {
		half := n >> 1
		stride := half * p.width
		move := b.below(before+stride, p.mask, want)
		at += half & move
		before += stride & move
		n -= half
	}
	return int(at - b.below(before+p.width, p.mask, want))
}

// endOfEqual returns the end of the equal codes that start at lo.
func (b Block) endOfEqual(p packed, lo, hi int) int {
	value := b.code(p, lo)
	if lo+1 == hi || b.code(p, lo+1) != value {
		return lo + 1
	}
	if value == ^uint64(0) {
		return hi
	}
	return b.seekCode(p, lo+1, hi, value+1)
}

// equalHeads narrows [lo, hi) using only the column's prefix and heads, and returns target without the prefix.
func (b Block) equalHeads(d *descriptor, lo, hi int, target []byte) (_, _ int, suffix []byte) {
	prefix := b.prefix(d)
	if len(target) < len(prefix) || string(target[:len(prefix)]) != string(prefix) {
		if bytes.Compare(target, prefix) < 0 {
			return lo, lo, nil
		}
		return hi, hi, nil
	}
	suffix = target[len(prefix):]
	heads := d.heads()
	want := head(suffix)
	lo = b.seekHead(d.headsAt(), lo, hi, want)
	if lo == hi || b.code(heads, lo) != uint64(want) {
		return lo, lo, nil
	}
	return lo, b.endOfEqual(heads, lo, hi), suffix
}

// seekHead is seekCode for heads. They are whole bytes and need no shift, which makes each step a third shorter.
func (b Block) seekHead(heads uint, lo, hi int, want uint32) int {
	below := func(at uint) uint { return uint((int64(uint32(raw.Load64(b, at))) - int64(want)) >> 63) }
	before := heads + uint(lo-1)*headBytes
	for n := uint(hi - lo); n > 1; n -= n >> 1 {
		stride := n >> 1 * headBytes
		before += stride & below(before+stride)
	}
	return int((before+headBytes-heads)/headBytes - below(before+headBytes))
}

func (b Block) equalSuffixes(d *descriptor, lo, hi int, suffix []byte) (int, int) {
	if hi-lo > 1 {
		b.prefetchStrings(d, lo, hi)
	}
	skipped, found := sort.Find(hi-lo, func(i int) int { return bytes.Compare(suffix, b.suffix(d, lo+i)) })
	lo += skipped
	if !found {
		return lo, lo
	}
	if lo+1 == hi || !bytes.Equal(b.suffix(d, lo+1), suffix) {
		return lo, lo + 1
	}
	return lo, lo + sort.Search(hi-lo, func(i int) bool { return !bytes.Equal(b.suffix(d, lo+i), suffix) })
}

// head returns the first four bytes, padded with zeros, as a number that sorts the same way. A string key column
// stores each entry's head, so that a search seldom has to load the strings.
func head(suffix []byte) uint32 {
	if len(suffix) >= headBytes {
		return binary.BigEndian.Uint32(suffix)
	}
	var padded [headBytes]byte
	copy(padded[:], suffix)
	return binary.BigEndian.Uint32(padded[:])
}
