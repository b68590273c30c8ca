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
	slackBytes        = 8
	headBytes         = 4
	prefixLengthBytes = 2
	runEndBytes       = 2
	// maxShiftedWidth is the widest code that one load holds at any bit position; 64 needs no shift.
	maxShiftedWidth = 56
	// slopeShift is the number of fraction bits in a string column's mean length.
	slopeShift = 8
)

// encoding says what a column's codes mean. Codes are the bit-packed integers that every column stores.
type encoding uint8

const (
	encodingInts       encoding = iota // a value is base + step*code
	encodingDictionary                 // base + step*code is the position of the string's start and end offsets
	encodingStrings                    // a code is how far the string starts from where the mean length would put it
	encodingKeyStrings                 // as encodingStrings, with the common prefix removed, and with heads (see head)

	hasNullsFlag = 0x80
)

var le = binary.LittleEndian

// masks has the low bits set for each width. It spares the hot paths a variable shift.
var masks = func() (m [256]uint64) {
	for width := range m {
		m[width] = 1<<width - 1
	}
	return m
}()

// descriptor is a column's header in a block. A column has one entry for each row or, if it is run-length encoded, one
// for each run of equal rows. Only key columns have runs.
type descriptor [descriptorBytes]byte

func (d *descriptor) base() int64        { return int64(le.Uint64(d[0:])) }
func (d *descriptor) step() uint64       { return le.Uint64(d[8:]) }
func (d *descriptor) at() uint           { return uint(le.Uint32(d[16:])) }
func (d *descriptor) width() uint8       { return d[20] }
func (d *descriptor) encoding() encoding { return encoding(d[21] &^ hasNullsFlag) }
func (d *descriptor) hasNulls() bool     { return d[21]&hasNullsFlag != 0 }
func (d *descriptor) entries() int       { return int(le.Uint16(d[22:])) }

// Block is an uncompressed block that has passed ParseBlock, and may have other bytes after it.
// Its methods take a column's slot and a row's position, and lend bytes from the block.
type Block []byte

// Rows returns how many rows the block holds.
func (b Block) Rows() int { return int(le.Uint16(b)) }

func (b Block) descriptor(slot int) *descriptor {
	return (*descriptor)(raw.Array24(b, blockHeaderBytes+slot*descriptorBytes))
}

// packed is an array of codes within a block.
type packed struct {
	start, width uint // in bits
	mask         uint64
}

func (d *descriptor) packed() packed { return packed{8 * d.at(), uint(d.width()), masks[d.width()]} }

func (b Block) bits(bit uint, mask uint64) uint64 { return raw.Load64(b, bit>>3) >> (bit & 7) & mask }

func (b Block) code(p packed, i int) uint64 { return b.bits(p.start+uint(i)*p.width, p.mask) }

// value returns an entry of an integer or dictionary column.
func (b Block) value(d *descriptor, p packed, i int) int64 {
	c := uint64(i) // with no codes, it is a constant or an even series
	if p.width != 0 {
		c = b.code(p, i)
	}
	//fault:integer-value
	return d.base() + int64(d.step()*c)
}

// expected predicts the i-th string offset from the mean length. The real offset is that plus the i-th code.
func (d *descriptor) expected(i int) int64 { return d.base() + int64(d.step()*uint64(i)>>slopeShift) }

// span returns where an entry of a string column starts and ends.
func (b Block) span(d *descriptor, i int) (start, end int64) {
	p := d.packed()
	if d.encoding() == encodingDictionary {
		return b.dictionaryEntry(b.value(d, p, i))
	}
	if p.width == 0 { // reading the codes, though there are none, could be a wait for memory
		return d.expected(i), d.expected(i + 1)
	}
	return d.expected(i) + int64(b.code(p, i)), d.expected(i+1) + int64(b.code(p, i+1))
}

func (b Block) dictionaryEntry(at int64) (start, end int64) {
	pair := le.Uint64(b[at:])
	return int64(uint32(pair)), int64(pair >> 32)
}

// suffix returns an entry of a string column, without the column's common prefix.
func (b Block) suffix(d *descriptor, i int) []byte {
	start, end := b.span(d, i)
	return b[start:end:end]
}

// headsAt returns where a string key column's heads start. Before its codes, such a column stores its run ends if it
// has runs, then its prefix, its heads and the prefix's length.

func (d *descriptor) headsAt() uint { return d.at() - prefixLengthBytes - headBytes*uint(d.entries()) }

func (b Block) prefix(d *descriptor) []byte {
	if d.encoding() != encodingKeyStrings {
		return nil
	}
	end := d.headsAt()
	return b[end-uint(le.Uint16(b[d.at()-prefixLengthBytes:])) : end]
}

func (d *descriptor) heads() packed {
	return packed{8 * d.headsAt(), 8 * headBytes, 1<<(8*headBytes) - 1}
}

// runEnds returns the array that holds, for each run, the row after its last.
func (b Block) runEnds(d *descriptor) packed {
	end := d.at()
	if d.encoding() == encodingKeyStrings {
		end = d.headsAt() - uint(len(b.prefix(d)))
	}
	return packed{8 * (end - runEndBytes*uint(d.entries())), 8 * runEndBytes, 1<<(8*runEndBytes) - 1}
}

func (b Block) hasRuns(d *descriptor) bool { return d.entries() != b.Rows() }

// entry returns the entry that holds a row's value.
func (b Block) entry(d *descriptor, row int) int {
	if !b.hasRuns(d) {
		return row
	}
	return b.runOf(d, row)
}

func (b Block) runOf(d *descriptor, row int) int {
	return b.seekCode(b.runEnds(d), 0, d.entries(), uint64(row)+1)
}

func bitmapBytes(bits int) int { return (bits + 7) >> 3 }

func (d *descriptor) nullByte(row int) uint { return d.at() - uint(bitmapBytes(d.entries())-row>>3) }

func (b Block) null(d *descriptor, row int) bool {
	return d.hasNulls() && b[d.nullByte(row)]>>(row&7)&1 != 0
}

// HasNulls reports whether any row of a column is null.
func (b Block) HasNulls(slot int) bool { return b.descriptor(slot).hasNulls() }

// Null reports whether a value is null.
func (b Block) Null(slot, row int) bool { return b.null(b.descriptor(slot), row) }

// Prefix returns what all of a key column's strings start with. Other columns have none.
func (b Block) Prefix(slot int) []byte { return b.prefix(b.descriptor(slot)) }

// Cell reads any value into c. A key string that has a prefix is joined at the end of scratch, which is returned.
func (b Block) Cell(slot, row int, c *cell.Cell, scratch []byte) []byte {
	d := b.descriptor(slot)
	switch i, prefix := b.entry(d, row), b.prefix(d); {
	case b.null(d, row):
		*c = cell.Cell{Null: true}
	case d.encoding() == encodingInts:
		*c = cell.Cell{Int: b.value(d, d.packed(), i)}
	case len(prefix) == 0:
		*c = cell.Cell{Bytes: b.suffix(d, i)}
	default:
		start := len(scratch)
		scratch = append(append(scratch, prefix...), b.suffix(d, i)...)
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

// Values reads a row's value in each of the slots into dst[slot]. None may be a key column. It is faster than Cell
// because it leaves stale data in the fields that a cell's type does not use, and in null cells.
func (b Block) Values(slots []int, row int, dst cell.Row) {
	for _, slot := range slots {
		d := b.descriptor(slot)
		c := &dst[slot]
		c.Null = b.null(d, row)
		if d.encoding() == encodingInts {
			c.Int = b.value(d, d.packed(), row)
		} else {
			c.Bytes = b.suffix(d, row)
		}
	}
}
