package format

import (
	"bytes"
	"hash/maphash"
)

// stringSet numbers distinct strings in the order that they first come.
type stringSet struct {
	data   []byte
	ends   []uint32 // starts with 0
	hashes []uint32
	table  []uint32 // open addressing; an entry's number plus one
}

// The seed only places entries in the table, so it does not show in a block.
var stringSeed = maphash.MakeSeed()

func (s *stringSet) count() int { return len(s.ends) - 1 }

func (s *stringSet) get(entry int) []byte { return s.data[s.ends[entry]:s.ends[entry+1]] }

func (s *stringSet) append(value []byte) int {
	s.data = append(s.data, value...)
	s.ends = append(s.ends, uint32(len(s.data)))
	return s.count() - 1
}

// addSorted looks for a repeat only in the last entry, which is where sorted strings have theirs.
func (s *stringSet) addSorted(value []byte) int {
	if last := s.count() - 1; last >= 0 && bytes.Equal(s.get(last), value) {
		return last
	}
	return s.append(value)
}

func (s *stringSet) add(value []byte) int {
	if 4*len(s.hashes) >= len(s.table) {
		s.grow()
	}
	hash := uint32(maphash.Bytes(stringSeed, value))
	mask := uint32(len(s.table) - 1)
	at := hash & mask
	for ; s.table[at] != 0; at = (at + 1) & mask {
		if entry := int(s.table[at] - 1); s.hashes[entry] == hash && bytes.Equal(s.get(entry), value) {
			return entry
		}
	}
	s.hashes = append(s.hashes, hash)
	s.table[at] = uint32(len(s.hashes))
	return s.append(value)
}

func (s *stringSet) grow() {
	s.table = make([]uint32, max(16, 2*len(s.table)))
	mask := uint32(len(s.table) - 1)
	for entry, hash := range s.hashes {
		at := hash & mask
		for s.table[at] != 0 {
			at = (at + 1) & mask
		}
		s.table[at] = uint32(entry + 1)
	}
}

// truncate drops later entries. Only get and reset may follow.
func (s *stringSet) truncate(entries int) {
	s.ends = s.ends[:entries+1]
	s.data = s.data[:s.ends[entries]]
}

func (s *stringSet) reset() {
	clear(s.table)
	s.data = s.data[:0]
	s.ends = append(s.ends[:0], 0)
	s.hashes = s.hashes[:0]
}
