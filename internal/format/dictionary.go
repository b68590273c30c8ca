package format

import (
	"bytes"
	"hash/maphash"
	"math/bits"

	"github.com/cistern/cistern/internal/cell"
)

const (
	dictionaryOffsetBytes = 4
	// minUniqueRows keeps a few long strings, which differ by chance, from passing for a column with no repeats.
	minUniqueRows = 12
)

// dictionary numbers the distinct strings of a block's column, in the order that they first come.
type dictionary struct {
	// codes has, for each row, its entry's number times dictionaryOffsetBytes.
	codes []int64
	// rows has the first row of each entry.
	rows      []uint32
	dataBytes int

	hashes []uint64
	table  []uint16 // open addressing; an entry's number plus one
}

// The seed only places entries in the table, so it does not show in a block.
var stringSeed = maphash.MakeSeed()

// build reports false if it gives up, which it does after maxUniqueBytes of strings with no repeat.
func (d *dictionary) build(v *cell.Vector, maxUniqueBytes int) bool {
	d.codes, _ = cell.Extend(d.codes[:0], v.Len())
	d.table, _ = cell.Extend(d.table[:0], 4<<bits.Len(uint(v.Len())))
	clear(d.table)
	d.rows = d.rows[:0]
	d.hashes = d.hashes[:0]
	d.dataBytes = 0
	for row := range d.codes {
		if len(d.rows) == row && row >= minUniqueRows && d.dataBytes > maxUniqueBytes {
			return false
		}
		d.codes[row] = int64(d.entryOf(v, row)) * dictionaryOffsetBytes
	}
	return true
}

func (d *dictionary) entryOf(v *cell.Vector, row int) int {
	value := v.Bytes(row)
	hash := maphash.Bytes(stringSeed, value)
	mask := uint64(len(d.table) - 1)
	at := hash & mask
	for ; d.table[at] != 0; at = (at + 1) & mask {
		if entry := int(d.table[at] - 1); d.hashes[entry] == hash && bytes.Equal(v.Bytes(int(d.rows[entry])), value) {
			return entry
		}
	}
	d.rows = append(d.rows, uint32(row))
	d.hashes = append(d.hashes, hash)
	d.dataBytes += len(value)
	d.table[at] = uint16(len(d.rows))
	return len(d.rows) - 1
}

// size returns the bytes of the entries and their offsets.
func (d *dictionary) size() int { return (len(d.rows)+1)*dictionaryOffsetBytes + d.dataBytes }

// appendTo adds the entries' offsets within the block, and then the entries.
func (d *dictionary) appendTo(block []byte, v *cell.Vector) []byte {
	offset := uint32(len(block) + (len(d.rows)+1)*dictionaryOffsetBytes)
	block = le.AppendUint32(block, offset)
	for _, row := range d.rows {
		offset += uint32(len(v.Bytes(int(row))))
		block = le.AppendUint32(block, offset)
	}
	for _, row := range d.rows {
		block = append(block, v.Bytes(int(row))...)
	}
	return block
}
