package format

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/cistern/cistern/internal/key"
)

// columnPlan is how a full column will be stored.
type columnPlan struct {
	encoding encoding
	entries  []int64 // one value for each row, or for each run
	codes    []int64 // what is packed
	packing  packing
	slope    uint64

	runEnds, runValues, offsets []int64
}

// plan picks the smallest form of the first rows values. String positions are still relative to the column's data.
func (c *columnBuilder) plan(rows int) {
	c.truncate(rows)
	c.encoding = c.plain
	c.entries = c.values
	if c.mayHaveRuns {
		for row, v := range c.values {
			if row+1 == rows || c.values[row+1] != v {
				c.runEnds = append(c.runEnds, int64(row+1))
				c.runValues = append(c.runValues, v)
			}
		}
	}
	switch c.plain {
	case encodingInts:
		c.planInts()
	case encodingKeyStrings:
		c.planKeyStrings()
	default:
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
	if c.mayHaveRuns && intRunsBytes(len(c.runValues), stats.width) < bitmapBytes(len(c.values)*stats.width) {
		c.entries = c.runValues
		c.packing = packingOf(c.runValues)
	}
	c.codes = c.entries
}

func (c *columnBuilder) planKeyStrings() {
	prefix := c.strings.get(0)
	for number := range c.strings.count() {
		if value := c.strings.get(number); !bytes.HasPrefix(value, prefix) {
			prefix = prefix[:key.CommonPrefix(value, prefix)]
		}
	}
	c.prefixBytes = len(prefix)
	plainSize := c.planOffsets() + headBytes*len(c.entries)
	if c.mayHaveRuns && len(c.runValues) < len(c.values) {
		c.entries = c.runValues
		if c.planOffsets()+(headBytes+runEndBytes)*len(c.entries) >= plainSize {
			c.entries = c.values
			c.planOffsets()
		}
	}
}

func (c *columnBuilder) planStrings() {
	if dictionaryBytes(len(c.values), c.strings.count(), len(c.strings.data)) >= c.planOffsets() {
		return
	}
	for row := range c.values {
		c.values[row] *= dictionaryOffsetBytes
	}
	c.encoding = encodingDictionary
	c.codes = c.values
	c.packing = packingOf(c.values)
}

// planOffsets lays the entries end to end, and returns the bytes that they and their offsets take.
func (c *columnBuilder) planOffsets() int {
	var end int64
	c.offsets = append(c.offsets[:0], 0)
	for _, number := range c.entries {
		end += int64(len(c.strings.get(int(number))) - c.prefixBytes)
		c.offsets = append(c.offsets, end)
	}
	c.slope = uint64(end) << slopeShift / uint64(len(c.entries))
	for i := range c.offsets {
		c.offsets[i] -= int64(c.slope * uint64(i) >> slopeShift)
	}
	least := slices.Min(c.offsets)
	c.codes = c.offsets
	c.packing = packing{least, 1, bits.Len64(uint64(slices.Max(c.offsets) - least))}
	return bitmapBytes(len(c.offsets)*c.packing.width) + int(end)
}

// appendArrays adds what precedes the column's codes, then those, and fills in its descriptor.
func (c *columnBuilder) appendArrays(block []byte, slot int) []byte {
	if len(c.entries) < len(c.values) {
		block = packing{step: 1, width: 8 * runEndBytes}.appendCodes(block, c.runEnds)
	}
	form := byte(c.encoding)
	step := c.packing.step
	if c.encoding == encodingKeyStrings {
		block = append(block, c.strings.get(0)[:c.prefixBytes]...)
		for _, number := range c.entries {
			block = le.AppendUint32(block, head(c.strings.get(int(number))[c.prefixBytes:]))
		}
		block = le.AppendUint16(block, uint16(c.prefixBytes))
	}
	if len(c.nullRows) > 0 {
		form |= hasNullsFlag
		bitmap := len(block)
		block = append(block, make([]byte, bitmapBytes(len(c.values)))...)
		for _, row := range c.nullRows {
			block[bitmap+row>>3] |= 1 << (row & 7)
		}
	}
	if c.encoding >= encodingStrings {
		step = c.slope
	}
	d := Block(block).descriptor(slot)
	le.PutUint64(d[0:], uint64(c.packing.base))
	le.PutUint64(d[8:], step)
	le.PutUint32(d[16:], uint32(len(block)))
	d[20] = byte(c.packing.width)
	d[21] = form
	le.PutUint16(d[22:], uint16(len(c.entries)))
	return c.packing.appendCodes(block, c.codes)
}

// appendStrings adds the column's string data, and moves its base along by where that starts.
func (c *columnBuilder) appendStrings(block []byte, slot int) []byte {
	if c.encoding == encodingInts {
		return block
	}
	le.PutUint64(Block(block).descriptor(slot)[0:], uint64(c.packing.base+int64(len(block))))
	if c.encoding == encodingDictionary {
		start := len(block) + len(c.strings.ends)*dictionaryOffsetBytes
		for _, end := range c.strings.ends {
			block = le.AppendUint32(block, uint32(start)+end)
		}
	}
	if c.encoding == encodingDictionary || c.prefixBytes == 0 && len(c.entries) == c.strings.count() {
		return append(block, c.strings.data...)
	}
	for _, number := range c.entries {
		block = append(block, c.strings.get(int(number))[c.prefixBytes:]...)
	}
	return block
}
