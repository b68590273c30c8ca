package format

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"sort"

	"github.com/cistern/cistern/internal/cell"
)

// Seek returns the first row whose key is not below key, which may be just the leading columns.
func (b Block) Seek(key cell.Row) int {
	if len(key) == 0 {
		return 0
	}
	last := len(key) - 1
	lo, hi := b.equalRange(key[:last])
	if d := b.descriptor(last); d.encoding() == encodingInts {
		lo, _ = b.seekInt(d, lo, hi, key[last].Int)
		return lo
	}
	lo, _ = b.equalStrings(last, lo, hi, key[last].Bytes)
	return lo
}

// SeekPast returns the first row whose key is above key and does not start with it.
func (b Block) SeekPast(key cell.Row) int {
	_, hi := b.equalRange(key)
	return hi
}

// Candidate returns the only row that can have a whole key, or -1. Where it can, it leaves the bytes of the
// last key column untouched, so that they can be loaded along with the rest of the row; Confirm compares them.
func (b Block) Candidate(key cell.Row) int {
	last := len(key) - 1
	lo, hi := b.equalRange(key[:last])
	if d := b.descriptor(last); d.encoding() == encodingInts {
		if row, found := b.seekInt(d, lo, hi, key[last].Int); found {
			return row
		}
		return -1
	}
	lo, hi, suffix := b.equalHeads(last, lo, hi, key[last].Bytes)
	if hi-lo > 1 {
		lo, hi = b.equalSuffixes(last, lo, hi, suffix)
	}
	if lo == hi {
		return -1
	}
	return lo
}

// Confirm reports whether the row that Candidate returned has the key.
func (b Block) Confirm(key cell.Row, row int) bool {
	last := len(key) - 1
	d := b.descriptor(last)
	return d.encoding() == encodingInts || bytes.Equal(b.Suffix(last, row), key[last].Bytes[d.prefixBytes():])
}

// equalRange returns the rows that start with prefix, or the empty range where they would be.
// Among rows that agree on the columns before it, each key column is sorted.
func (b Block) equalRange(prefix cell.Row) (lo, hi int) {
	hi = b.Rows()
	for slot := 0; slot < len(prefix) && lo < hi; slot++ {
		if d := b.descriptor(slot); d.encoding() == encodingInts {
			lo, hi = b.equalInts(d, lo, hi, prefix[slot].Int)
		} else {
			lo, hi = b.equalStrings(slot, lo, hi, prefix[slot].Bytes)
		}
	}
	return lo, hi
}

// seekInt returns the first row in [lo, hi) that is not below target, or hi, and whether it is equal.
func (b Block) seekInt(d *descriptor, lo, hi int, target int64) (row int, found bool) {
	if target < d.base() || lo == hi {
		return lo, false
	}
	want, exact := uint64(target-d.base()), true
	switch step := d.step(); {
	case step == 0 && want == 0:
		return lo, true
	case step == 0:
		return hi, false
	case step > 1:
		quotient := want / step
		if exact = quotient*step == want; !exact {
			quotient++
		}
		want = quotient
	}
	width := d.width()
	if width == 0 {
		row = int(min(max(want, uint64(lo)), uint64(hi)))
		return row, exact && row < hi && uint64(row) == want
	}
	packed := b[d.at():]
	row = seekCode(packed, width, lo, hi, want)
	return row, exact && row < hi && code(packed, width, row) == want
}

func (b Block) equalInts(d *descriptor, lo, hi int, target int64) (int, int) {
	lo, found := b.seekInt(d, lo, hi, target)
	switch {
	case !found:
		return lo, lo
	case d.step() == 0:
		return lo, hi
	case d.width() == 0:
		return lo, lo + 1
	default:
		return lo, endOfRun(b[d.at():], d.width(), lo, hi)
	}
}

// seekCode bisects sorted codes, of which there is at least one, for the first that is not below want.
// A random key would mispredict half of the branches, so it has none.
func seekCode(packed []byte, width, lo, hi int, want uint64) int {
	for n := hi - lo; n > 1; {
		half := n >> 1
		_, below := bits.Sub64(code(packed, width, lo+half-1), want, 0)
		lo += half & -int(below)
		n -= half
	}
	_, below := bits.Sub64(code(packed, width, lo), want, 0)
	return lo + int(below)
}

// endOfRun returns the end of the equal codes that start at lo.
func endOfRun(packed []byte, width, lo, hi int) int {
	run := code(packed, width, lo)
	if lo+1 == hi || code(packed, width, lo+1) != run {
		return lo + 1
	}
	if run == ^uint64(0) {
		return hi
	}
	return seekCode(packed, width, lo+1, hi, run+1)
}

func (b Block) equalStrings(slot, lo, hi int, target []byte) (int, int) {
	lo, hi, suffix := b.equalHeads(slot, lo, hi, target)
	return b.equalSuffixes(slot, lo, hi, suffix)
}

// equalHeads narrows [lo, hi) by the column's prefix and heads alone, and returns target less the prefix.
func (b Block) equalHeads(slot, lo, hi int, target []byte) (_, _ int, suffix []byte) {
	prefix := b.Prefix(slot)
	switch order := bytes.Compare(target[:min(len(prefix), len(target))], prefix); {
	case order < 0 || lo == hi:
		return lo, lo, nil
	case order > 0:
		return hi, hi, nil
	}
	const width = 8 * headBytes
	suffix = target[len(prefix):]
	heads, want := b[b.descriptor(slot).at()-headBytes*b.Rows():], uint64(head(suffix))
	if lo = seekCode(heads, width, lo, hi, want); lo == hi || code(heads, width, lo) != want {
		return lo, lo, nil
	}
	return lo, endOfRun(heads, width, lo, hi), suffix
}

func (b Block) equalSuffixes(slot, lo, hi int, suffix []byte) (int, int) {
	skipped, found := sort.Find(hi-lo, func(i int) int { return bytes.Compare(suffix, b.Suffix(slot, lo+i)) })
	if lo += skipped; !found {
		return lo, lo
	}
	if lo+1 == hi || !bytes.Equal(b.Suffix(slot, lo+1), suffix) {
		return lo, lo + 1
	}
	return lo, lo + sort.Search(hi-lo, func(i int) bool { return !bytes.Equal(b.Suffix(slot, lo+i), suffix) })
}

// head returns the first four bytes, padded with zeros, as a number that orders as they do.
func head(suffix []byte) uint32 {
	if len(suffix) >= headBytes {
		return binary.BigEndian.Uint32(suffix)
	}
	var padded [headBytes]byte
	copy(padded[:], suffix)
	return binary.BigEndian.Uint32(padded[:])
}
