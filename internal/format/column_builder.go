package format

import (
	"bytes"
	"math/bits"

	"github.com/cistern/cistern/internal/cell"
)

const dictionaryOffsetBytes = 4

// columnBuilder gathers one column of a block.
type columnBuilder struct {
	plain    encoding
	values   []int64 // a row's integer, or its entry in strings
	nullRows []int
	stats    intStats

	strings      stringSet
	plainBytes   int  // of every row's string
	unevenLength bool // some strings differ in length
	prefixBytes  int  // shared by every key string

	// Chosen by plan.
	encoding encoding
	packing  packing
	packed   []int64
	offsets  []int64
}

// add takes the next row's value, and returns the most bytes that the column can now need.
func (c *columnBuilder) add(value *cell.Cell) int {
	if value.Null {
		c.nullRows = append(c.nullRows, len(c.values))
	}
	var size int
	if c.plain != encodingInts {
		size = c.addString(value.Bytes)
	} else {
		if c.values = append(c.values, value.Int); value.Null {
			c.stats.skip()
		} else {
			c.stats.add(value.Int)
		}
		size = bitmapBytes(len(c.values) * c.stats.width)
	}
	if len(c.nullRows) > 0 {
		size += bitmapBytes(len(c.values))
	}
	return size
}

func (c *columnBuilder) addString(value []byte) int {
	var entry int
	if c.plain == encodingKeyStrings {
		entry = c.strings.addSorted(value)
	} else {
		entry = c.strings.add(value)
	}
	c.values = append(c.values, int64(entry))
	c.plainBytes += len(value)
	rows, first := len(c.values), c.strings.get(0)
	c.unevenLength = c.unevenLength || len(value) != len(first)
	if c.plain == encodingStrings {
		return min(c.offsetsBound(c.plainBytes)+c.plainBytes, dictionaryBytes(rows, c.strings.count(), len(c.strings.data)))
	}
	if rows == 1 {
		c.prefixBytes = len(value)
	} else if !bytes.HasPrefix(value, first[:c.prefixBytes]) {
		c.prefixBytes = commonPrefix(value, first)
	}
	suffixBytes := c.plainBytes - rows*c.prefixBytes
	return c.prefixBytes + rows*headBytes + c.offsetsBound(suffixBytes) + suffixBytes
}

func (c *columnBuilder) offsetsBound(dataBytes int) int {
	if !c.unevenLength {
		return 0
	}
	return bitmapBytes((len(c.values) + 1) * bits.Len(uint(dataBytes)))
}

func dictionaryBytes(rows, entries, dataBytes int) int {
	return bitmapBytes(rows*bits.Len(uint(entries-1))) + (entries+1)*dictionaryOffsetBytes + dataBytes
}

func commonPrefix(a, b []byte) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// plan chooses how to store the first rows values. String positions are still relative to the column's data.
func (c *columnBuilder) plan(rows int) {
	c.values = c.values[:rows]
	if last := len(c.nullRows) - 1; last >= 0 && c.nullRows[last] >= rows {
		c.nullRows = c.nullRows[:last]
	}
	c.encoding, c.packed = c.plain, c.values
	if c.plain == encodingInts {
		c.planInts()
	} else {
		c.planStrings()
	}
}

func (c *columnBuilder) planInts() {
	var stats intStats
	nulls := c.nullRows
	for row, v := range c.values {
		if len(nulls) > 0 && nulls[0] == row {
			nulls = nulls[1:]
			stats.skip()
		} else {
			stats.add(v)
		}
	}
	c.packing = stats.packing()
	for _, row := range c.nullRows {
		c.values[row] = c.packing.base
	}
}

func (c *columnBuilder) planStrings() {
	entries := 0
	for _, entry := range c.values {
		entries = max(entries, int(entry)+1)
	}
	c.strings.truncate(entries)
	if c.plain == encodingKeyStrings {
		prefix := c.strings.get(0)
		for entry := range entries {
			if value := c.strings.get(entry); !bytes.HasPrefix(value, prefix) {
				prefix = prefix[:commonPrefix(value, prefix)]
			}
		}
		c.prefixBytes = len(prefix)
	}
	var end int64
	c.offsets = append(c.offsets[:0], 0)
	for _, entry := range c.values {
		end += int64(len(c.strings.get(int(entry))) - c.prefixBytes)
		c.offsets = append(c.offsets, end)
	}
	c.packed, c.packing = c.offsets, packingOf(c.offsets)
	plainSize := bitmapBytes(len(c.offsets)*c.packing.width) + int(end)
	if c.plain == encodingStrings && dictionaryBytes(len(c.values), entries, len(c.strings.data)) < plainSize {
		for row := range c.values {
			c.values[row] *= dictionaryOffsetBytes
		}
		c.encoding, c.packed, c.packing = encodingDictionary, c.values, packingOf(c.values)
	}
}

// appendArrays adds what precedes the column's packed integers, then those, and fills in its descriptor.
func (c *columnBuilder) appendArrays(block []byte, slot int) []byte {
	form := byte(c.encoding)
	if c.encoding == encodingKeyStrings {
		block = append(block, c.strings.get(0)[:c.prefixBytes]...)
		for _, entry := range c.values {
			block = le.AppendUint32(block, head(c.strings.get(int(entry))[c.prefixBytes:]))
		}
	} else if len(c.nullRows) > 0 {
		form |= hasNullsFlag
		bitmap := len(block)
		block = append(block, make([]byte, bitmapBytes(len(c.values)))...)
		for _, row := range c.nullRows {
			block[bitmap+row>>3] |= 1 << (row & 7)
		}
	}
	d := Block(block).descriptor(slot)
	le.PutUint64(d[0:], uint64(c.packing.base))
	le.PutUint64(d[8:], c.packing.step)
	le.PutUint32(d[16:], uint32(len(block)))
	d[20], d[21] = byte(c.packing.width), form
	le.PutUint16(d[22:], uint16(c.prefixBytes))
	return c.packing.appendCodes(block, c.packed)
}

// appendStrings adds the column's string data, and moves its base to where that starts.
func (c *columnBuilder) appendStrings(block []byte, slot int) []byte {
	if c.encoding == encodingInts {
		return block
	}
	le.PutUint64(Block(block).descriptor(slot)[0:], uint64(len(block)))
	if c.encoding == encodingDictionary {
		start := len(block) + len(c.strings.ends)*dictionaryOffsetBytes
		for _, end := range c.strings.ends {
			block = le.AppendUint32(block, uint32(start)+end)
		}
		return append(block, c.strings.data...)
	}
	for _, entry := range c.values {
		block = append(block, c.strings.get(int(entry))[c.prefixBytes:]...)
	}
	return block
}

func (c *columnBuilder) reset() {
	c.strings.reset()
	*c = columnBuilder{plain: c.plain, values: c.values[:0], nullRows: c.nullRows[:0], strings: c.strings, offsets: c.offsets}
}
