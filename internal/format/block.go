package format

import (
	"encoding/binary"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/raw"
)

const (
	blockHeaderBytes = 4
	descriptorBytes  = 24
	// slackBytes end every block, so that any packed value is one 8-byte load.
	slackBytes = 8
	headBytes  = 4
	// maxShiftedWidth is the widest code that one load holds at any bit position; 64 needs no shift.
	maxShiftedWidth = 56
)

// encoding says what a column's packed integers mean.
type encoding uint8

const (
	encodingInts       encoding = iota // the values themselves
	encodingStrings                    // where each value starts in the block, and where the last ends
	encodingDictionary                 // where each value's start and end are, in a table of them
	encodingKeyStrings                 // as encodingStrings, less a common prefix, and with heads to search

	hasNullsFlag = 0x80
)

var le = binary.LittleEndian

// descriptor locates one column's packed integers: value = base + step*code.
type descriptor [descriptorBytes]byte

func (d *descriptor) base() int64        { return int64(le.Uint64(d[0:])) }
func (d *descriptor) step() uint64       { return le.Uint64(d[8:]) }
func (d *descriptor) at() int            { return int(le.Uint32(d[16:])) }
func (d *descriptor) width() int         { return int(d[20]) }
func (d *descriptor) encoding() encoding { return encoding(d[21] &^ hasNullsFlag) }
func (d *descriptor) hasNulls() bool     { return d[21]&hasNullsFlag != 0 }
func (d *descriptor) prefixBytes() int   { return int(le.Uint16(d[22:])) }

// Block is an uncompressed block that has passed ParseBlock. Its methods take a column's slot and a row's
// position, and lend bytes from the block.
type Block []byte

// Rows returns how many rows the block holds.
func (b Block) Rows() int { return int(le.Uint16(b)) }

func (b Block) descriptor(slot int) *descriptor {
	return (*descriptor)(b[blockHeaderBytes+slot*descriptorBytes:])
}

// code reads the i-th code of an array whose width is not 0.
func code(packed []byte, width, i int) uint64 {
	bit := uint(i * width)
	return le.Uint64(packed[bit>>3:]) >> (bit & 7) & (^uint64(0) >> (-width & 63))
}

// value reads the i-th packed integer. With no bits to store it, the code is i: a constant or an even series.
func (b Block) value(d *descriptor, i int) int64 {
	c := uint64(i)
	if width := d.width(); width != 0 {
		c = code(b[d.at():], width, i)
	}
	return d.base() + int64(d.step()*c)
}

// Int returns a value of an integer column. That of a null is arbitrary.
func (b Block) Int(slot, row int) int64 { return b.value(b.descriptor(slot), row) }

// Ints fills dst with the values of an integer column from a row on.
func (b Block) Ints(slot, from int, dst []int64) {
	d := b.descriptor(slot)
	base, step, width := d.base(), d.step(), uint(d.width())
	if width == 0 {
		for i := range dst {
			dst[i] = base + int64(step*uint64(from+i))
		}
		return
	}
	packed, mask, bit := b[d.at():], ^uint64(0)>>(-width&63), uint(from)*width
	for i := range dst {
		dst[i] = base + int64(step*(le.Uint64(packed[bit>>3:])>>(bit&7)&mask))
		bit += width
	}
}

// HasNulls reports whether any row of a column is null.
func (b Block) HasNulls(slot int) bool { return b.descriptor(slot).hasNulls() }

// Null reports whether a value is null.
func (b Block) Null(slot, row int) bool {
	d := b.descriptor(slot)
	return d.hasNulls() && b[d.at()-bitmapBytes(b.Rows())+row>>3]>>(row&7)&1 != 0
}

func bitmapBytes(bits int) int { return (bits + 7) >> 3 }

// Prefix returns what all of a key column's strings start with. Other columns have none.
func (b Block) Prefix(slot int) []byte {
	d := b.descriptor(slot)
	if d.prefixBytes() == 0 {
		return nil
	}
	end := d.at() - headBytes*b.Rows()
	return b[end-d.prefixBytes() : end]
}

// Suffix returns a value of a string column, after its Prefix. That of a null is empty.
func (b Block) Suffix(slot, row int) []byte {
	start, end := b.span(b.descriptor(slot), row)
	return b[start:end:end]
}

func (b Block) span(d *descriptor, row int) (start, end int) {
	first := b.value(d, row)
	if d.encoding() == encodingDictionary {
		pair := le.Uint64(b[first:])
		return int(uint32(pair)), int(pair >> 32)
	}
	return int(first), int(b.value(d, row+1))
}

// Cell reads any value into c. A key string that has a prefix is joined at the end of scratch, which is returned.
func (b Block) Cell(slot, row int, c *cell.Cell, scratch []byte) []byte {
	d := b.descriptor(slot)
	switch {
	case b.Null(slot, row):
		*c = cell.Cell{Null: true}
	case d.encoding() == encodingInts:
		*c = cell.Cell{Int: b.value(d, row)}
	case d.prefixBytes() == 0:
		*c = cell.Cell{Bytes: b.Suffix(slot, row)}
	default:
		start := len(scratch)
		scratch = append(append(scratch, b.Prefix(slot)...), b.Suffix(slot, row)...)
		*c = cell.Cell{Bytes: scratch[start:len(scratch):len(scratch)]}
	}
	return scratch
}

// Row reads the first len(dst) columns of a row, as Cell does.
func (b Block) Row(row int, dst cell.Row, scratch []byte) []byte {
	for slot := range dst {
		scratch = b.Cell(slot, row, &dst[slot], scratch)
	}
	return scratch
}

// maxPrefetchBytes is about as much as a core can have on its way at once.
const maxPrefetchBytes = 1024

// PrefetchPacked starts loading the packed integers of some rows: for a string column, where its bytes are.
func (b Block) PrefetchPacked(slots []int, from, to int) {
	for _, slot := range slots {
		d := b.descriptor(slot)
		if width := d.width(); width != 0 {
			start := d.at() + from*width>>3
			raw.Prefetch(b, start, min(d.at()+to*width>>3+slackBytes, start+maxPrefetchBytes))
		}
		if d.hasNulls() {
			at := d.at() - bitmapBytes(b.Rows()) + from>>3
			raw.Prefetch(b, at, at)
		}
	}
}

// PrefetchStrings starts loading the bytes of a row's strings. It reads what PrefetchPacked loads.
func (b Block) PrefetchStrings(slots []int, row int) {
	for _, slot := range slots {
		switch d := b.descriptor(slot); d.encoding() {
		case encodingInts:
		case encodingDictionary:
			at := int(b.value(d, row))
			raw.Prefetch(b, at, at+8)
		default:
			start, end := b.span(d, row)
			raw.Prefetch(b, start, min(end, start+maxPrefetchBytes))
		}
	}
}
