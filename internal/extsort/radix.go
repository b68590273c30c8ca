package extsort

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/cistern/cistern/internal/key"
)

// entry stands for a record while its buffer is sorted.
type entry struct {
	word   uint64 // eight bytes of its key, padded with zeros
	offset uint32
	size   uint32
}

const (
	sortBytesPerRecord = 2 * 16 // an entry, and a spare to move it to
	// insertionLimit is the group size below which counting into 256 buckets costs more than it saves.
	insertionLimit = 48
)

// radixSort orders a buffer's records stably, without moving them.
type radixSort struct {
	data           []byte
	entries, spare []entry
}

// order lists the records of a buffer by key. The list is lent until the next call.
func (s *radixSort) order(b *buffer) []entry {
	s.data = b.data
	s.entries = slices.Grow(s.entries[:0], b.records)
	for offset := 0; offset < len(b.data); {
		size := recordSize(b.data[offset:])
		s.entries = append(s.entries, entry{offset: uint32(offset), size: uint32(size)})
		offset += size
	}
	s.spare = slices.Grow(s.spare[:0], len(s.entries))[:len(s.entries)]
	s.sortFrom(s.entries, 0)
	return s.entries
}

func (s *radixSort) key(e entry) []byte { return recordKey(s.data[e.offset:]) }

// sortFrom sorts entries whose keys, padded with zeros, agree on their first depth bytes.
func (s *radixSort) sortFrom(group []entry, depth int) {
	longest := 0
	for i := range group {
		whole := s.key(group[i])
		longest = max(longest, len(whole))
		group[i].word = key.Word(whole[min(depth, len(whole)):])
	}
	if longest <= depth { // the keys differ only in trailing zeros, so the shorter is the lesser
		slices.SortStableFunc(group, func(a, b entry) int { return len(s.key(a)) - len(s.key(b)) })
		return
	}
	s.sortWords(group, depth)
}

// sortWords splits a group by the highest eight bits in which its words differ.
func (s *radixSort) sortWords(group []entry, depth int) {
	if len(group) <= insertionLimit {
		s.insertionSort(group)
		return
	}
	var differing uint64
	for i := range group {
		differing |= group[i].word ^ group[0].word
	}
	if differing == 0 {
		s.sortFrom(group, depth+8)
		return
	}
	shift := uint(max(bits.Len64(differing)-8, 0)) & 63
	var ends [256]uint32
	for i := range group {
		ends[byte(group[i].word>>shift)]++
	}
	var start uint32
	for bucket, count := range ends {
		ends[bucket] = start
		start += count
	}
	for _, e := range group {
		bucket := byte(e.word >> shift)
		s.spare[ends[bucket]] = e
		ends[bucket]++
	}
	copy(group, s.spare)
	start = 0
	for _, end := range ends {
		if end-start > 1 {
			s.sortWords(group[start:end], depth)
		}
		start = end
	}
}

func (s *radixSort) insertionSort(group []entry) {
	for i := 1; i < len(group); i++ {
		moving := group[i]
		at := i
		for ; at > 0; at-- {
			before := group[at-1]
			if before.word < moving.word || before.word == moving.word && bytes.Compare(s.key(before), s.key(moving)) <= 0 {
				break
			}
			group[at] = before
		}
		group[at] = moving
	}
}
