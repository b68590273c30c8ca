package format

import (
	"math/bits"
	"slices"

	"github.com/cistern/cistern/internal/cell"
)

// AppendPlainBlock adds a block of 1 to MaxBlockRows rows to dst. It works a column at a time, and looks for no
// dictionary, common divisor or run, so it is several times as fast as a BlockBuilder and its blocks may be larger.
// That suits a block that is sent and not stored. Key columns must be integers.
func AppendPlainBlock(dst []byte, rows int, columns []cell.Vector) []byte {
	start := len(dst)
	dst = le.AppendUint16(dst, uint16(rows))
	dst = le.AppendUint16(dst, uint16(len(columns)))
	dst = append(dst, make([]byte, len(columns)*descriptorBytes)...)
	for slot := range columns {
		c := &columns[slot]
		var d descriptor
		if slices.Contains(c.Nulls, true) {
			dst = appendNullBitmap(dst, c.Nulls)
			d[21] = hasNullsFlag
		}
		le.PutUint32(d[16:], uint32(len(dst)-start))
		le.PutUint16(d[22:], uint16(rows))
		if c.Offsets == nil {
			dst = appendPlainInts(dst, &d, c.Ints)
		} else {
			dst = appendPlainStrings(dst, &d, c)
		}
		copy(dst[start+blockHeaderBytes+slot*descriptorBytes:], d[:])
	}
	return append(dst, make([]byte, slackBytes)...)
}

func appendNullBitmap(dst []byte, nulls []bool) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, bitmapBytes(len(nulls)))...)
	for row, null := range nulls {
		if null {
			dst[start+row>>3] |= 1 << (row & 7)
		}
	}
	return dst
}

func appendPlainInts(dst []byte, d *descriptor, values []int64) []byte {
	least, greatest := cell.Bounds(values)
	p := packing{base: least, width: bits.Len64(uint64(greatest - least))}
	if p.width > maxShiftedWidth {
		p.width = 64
	}
	if p.width > 0 { // with no codes, a step would make a series of a constant
		p.step = 1
	}
	le.PutUint64(d[0:], uint64(p.base))
	le.PutUint64(d[8:], p.step)
	d[20] = byte(p.width)
	return p.appendCodes(dst, values)
}

// appendPlainStrings puts the strings straight after their offsets. If all are of one length, it needs no offsets.
func appendPlainStrings(dst []byte, d *descriptor, c *cell.Vector) []byte {
	first := c.Offsets[0]
	data := c.Data[first:c.Offsets[len(c.Offsets)-1]]
	before := len(dst)
	if length, even := evenLength(c.Offsets); even {
		le.PutUint64(d[8:], uint64(length)<<slopeShift)
	} else if len(data) < 1<<16 {
		d[20] = 16
		for _, offset := range c.Offsets {
			dst = le.AppendUint16(dst, uint16(offset-first))
		}
	} else {
		d[20] = 32
		for _, offset := range c.Offsets {
			dst = le.AppendUint32(dst, uint32(offset-first))
		}
	}
	le.PutUint64(d[0:], uint64(d.at())+uint64(len(dst)-before))
	d[21] |= byte(encodingStrings)
	return append(dst, data...)
}

func evenLength(offsets []int32) (length int32, even bool) {
	length = offsets[1] - offsets[0]
	for i := 2; i < len(offsets); i++ {
		if offsets[i]-offsets[i-1] != length {
			return 0, false
		}
	}
	return length, true
}
