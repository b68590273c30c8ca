package extsort

import (
	"encoding/binary"
	"math/bits"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/key"
)

// entry stands for a row while it is sorted.
type entry struct {
	word uint64 // the part of its key that is being compared
	row  uint32
}

const (
	sortBytesPerRow = 2*16 + 4 // an entry, a spare to move it to, and a place in the result
	// insertionLimit is the group size below which counting into buckets costs more than it saves.
	insertionLimit = 24
	maxBucketBits  = 11
	// A string's word is its next wordBytes bytes and then how many are left, or goesOn if that is more.
	wordBytes = 7
	goesOn    = wordBytes + 1
)

// radixSort orders rows without moving them. It sorts by one word of the key, and then each tie by the next.
type radixSort struct {
	rows           cell.Columns
	entries, spare []entry
	order          []uint32
	counts         [4 << maxBucketBits]uint32
}

// sort lists the rows in the order of some columns. The list is lent until the next call.
func (s *radixSort) sort(rows cell.Columns, by []int) []uint32 {
	s.order, _ = cell.Extend(s.order[:0], rows.Len())
	if rows.AscendingUntil(by, 0) == rows.Len() {
		for row := range s.order {
			s.order[row] = uint32(row)
		}
		return s.order
	}
	s.rows = rows
	s.entries, _ = cell.Extend(s.entries[:0], rows.Len())
	s.spare, _ = cell.Extend(s.spare[:0], rows.Len())
	for row := range s.entries {
		s.entries[row].row = uint32(row)
	}
	s.sortFrom(s.entries, by, 0)
	for i, e := range s.entries {
		s.order[i] = e.row
	}
	s.rows = nil
	return s.order
}

// sortFrom sorts a group by some columns. If the first has strings, the group's agree on their first depth bytes.
func (s *radixSort) sortFrom(group []entry, by []int, depth int) {
	column := &s.rows[by[0]]
	if column.Offsets == nil {
		for i := range group {
			group[i].word = key.IntWord(column.Ints[group[i].row])
		}
	} else {
		depth += sharedBytes(group, column, depth)
		for i := range group {
			group[i].word = stringWord(column.Bytes(int(group[i].row))[depth:])
		}
	}
	s.sortWords(group, s.counts[:0])
	for start := 0; start < len(group)-1; {
		word := group[start].word
		end := start + 1
		for end < len(group) && group[end].word == word {
			end++
		}
		switch {
		case end-start == 1:
		case column.Offsets != nil && byte(word) == goesOn:
			s.sortFrom(group[start:end], by, depth+wordBytes)
		case len(by) > 1:
			s.sortFrom(group[start:end], by[1:], 0)
		}
		start = end
	}
}

// sharedBytes returns how many more bytes than depth a group's strings agree on.
func sharedBytes(group []entry, column *cell.Vector, depth int) int {
	shared := column.Bytes(int(group[0].row))[depth:]
	for i := len(group) - 1; i > 0 && len(shared) > 0; i-- {
		shared = shared[:key.CommonPrefix(shared, column.Bytes(int(group[i].row))[depth:])]
	}
	return len(shared)
}

func stringWord(rest []byte) uint64 {
	if len(rest) > wordBytes {
		return binary.BigEndian.Uint64(rest)&^0xff | goesOn
	}
	word := uint64(len(rest))
	for i, b := range rest {
		word |= uint64(b) << ((56 - 8*i) & 63)
	}
	return word
}

// sortWords deals a group into buckets that divide the range of its words evenly, and then sorts those. It counts
// in the room that is left after counts.
func (s *radixSort) sortWords(group []entry, counts []uint32) {
	if len(group) <= insertionLimit {
		insertionSort(group)
		return
	}
	least, greatest := group[0].word, group[0].word
	for i := range group {
		least = min(least, group[i].word)
		greatest = max(greatest, group[i].word)
	}
	if least == greatest {
		return
	}
	bucketBits := min(bits.Len(uint(len(group)))+1, maxBucketBits)
	if len(group) > 1<<maxBucketBits { // it takes two passes, so leave each bucket enough to be worth the second
		bucketBits = min(bits.Len(uint(len(group)))-8, maxBucketBits)
	}
	shift := uint(max(bits.Len64(greatest-least)-bucketBits, 0)) & 63
	counts, ends := cell.Extend(counts, int((greatest-least)>>shift)+1)
	clear(ends)
	for i := range group {
		ends[(group[i].word-least)>>shift]++
	}
	var start, largest uint32
	for bucket, count := range ends {
		ends[bucket] = start
		start += count
		largest = max(largest, count)
	}
	spare := s.spare[:len(group)]
	for _, e := range group {
		at := &ends[(e.word-least)>>shift]
		spare[*at] = e
		*at++
	}
	copy(group, spare)
	if shift == 0 {
		return
	}
	if largest <= insertionLimit { // one pass sorts every bucket
		insertionSort(group)
		return
	}
	start = 0
	for _, end := range ends {
		if end-start > 1 {
			s.sortWords(group[start:end], counts)
		}
		start = end
	}
}

func insertionSort(group []entry) {
	for i := 1; i < len(group); i++ {
		moving := group[i]
		at := i
		for ; at > 0 && group[at-1].word > moving.word; at-- {
			group[at] = group[at-1]
		}
		group[at] = moving
	}
}
