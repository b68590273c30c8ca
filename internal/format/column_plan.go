package format

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/key"
)

// columnPlan is how one column of a block will be stored. It borrows the values.
type columnPlan struct {
	plain       encoding
	mayHaveRuns bool
	// After maxUniqueBytes of strings with no repeat, a dictionary is unlikely to pay.
	maxUniqueBytes int

	values   cell.Vector
	entries  *cell.Vector // values, or runs
	hasNulls bool
	encoding encoding
	codes    []int64 // what is packed
	packing  packing
	slope    uint64
	prefix   []byte // shared by every key string

	runs       cell.Vector
	runStarts  []uint32
	dictionary dictionary
	scratch    []int64
}

// plan picks the smallest form of some values, and returns its size. String positions are still relative to the
// column's data.
func (c *columnPlan) plan(values *cell.Vector, from, to int) (size int) {
	c.values = values.Slice(from, to)
	c.entries = &c.values
	c.encoding = c.plain
	c.hasNulls = slices.Contains(c.values.Nulls, true)
	switch c.plain {
	case encodingInts:
		size = c.planInts()
	case encodingKeyStrings:
		size = c.planKeyStrings()
	default:
		size = c.planStrings()
	}
	if c.hasNulls {
		size += bitmapBytes(to - from)
	}
	return size
}

func (c *columnPlan) planInts() int {
	c.codes = c.values.Ints
	if c.hasNulls {
		c.planAroundNulls()
	} else {
		c.packing = packingOf(c.codes)
	}
	size := c.packing.size(len(c.codes))
	if !c.mayHaveRuns {
		return size
	}
	runs := c.findRuns()
	if runs*runEndBytes+c.packing.size(runs) >= size {
		return size
	}
	c.useRuns()
	c.codes = c.runs.Ints
	c.packing = packingOf(c.codes)
	return runs*runEndBytes + c.packing.size(runs)
}

// planAroundNulls packs the values that are there, and gives each null the code 0.
func (c *columnPlan) planAroundNulls() {
	values := c.values.Ints
	c.scratch, c.codes = cell.Extend(c.scratch[:0], len(values))
	present := 0
	for row, null := range c.values.Nulls {
		c.codes[present] = values[row]
		if !null {
			present++
		}
	}
	c.packing = codedPacking(c.codes[:max(present, 1)])
	for row, null := range c.values.Nulls {
		value := values[row]
		if null {
			value = c.packing.base
		}
		c.codes[row] = value
	}
}

// findRuns returns how many runs of equal values there are.
func (c *columnPlan) findRuns() int {
	v := &c.values
	starts := c.runStarts[:0]
	starts = append(starts, 0)
	for row := 1; row < len(v.Ints); row++ {
		if v.Ints[row] != v.Ints[row-1] {
			starts = append(starts, uint32(row))
		}
	}
	for row := 1; row < len(v.Offsets)-1; row++ {
		if !bytes.Equal(v.Bytes(row), v.Bytes(row-1)) {
			starts = append(starts, uint32(row))
		}
	}
	c.runStarts = starts
	return len(starts)
}

func (c *columnPlan) useRuns() {
	if c.plain != encodingInts {
		c.runs.Offsets = append(c.runs.Offsets[:0], 0)
	}
	c.runs.Truncate(0)
	c.runs.Gather(&c.values, c.runStarts)
	c.entries = &c.runs
}

func (c *columnPlan) planKeyStrings() int {
	rows := c.values.Len()
	c.prefix = c.values.Bytes(0)
	for row := rows - 1; row > 0 && len(c.prefix) > 0; row-- {
		c.prefix = c.prefix[:key.CommonPrefix(c.prefix, c.values.Bytes(row))]
	}
	size := c.planOffsets() + headBytes*rows
	if c.mayHaveRuns && c.findRuns() < rows {
		c.useRuns()
		if withRuns := c.planOffsets() + (headBytes+runEndBytes)*c.runs.Len(); withRuns < size {
			size = withRuns
		} else {
			c.entries = &c.values
			c.planOffsets()
		}
	}
	return size + len(c.prefix) + prefixLengthBytes
}

func (c *columnPlan) planStrings() int {
	size := c.planOffsets()
	d := &c.dictionary
	if !d.build(&c.values, c.maxUniqueBytes) {
		return size
	}
	if bitmapBytes(len(d.codes)*bits.Len(uint(len(d.rows)-1)))+d.size() >= size {
		return size
	}
	c.encoding = encodingDictionary
	c.codes = d.codes
	c.packing = packingOf(d.codes)
	return c.packing.size(len(c.codes)) + d.size()
}

// planOffsets lays the entries end to end, and returns the bytes that they and their offsets take.
func (c *columnPlan) planOffsets() int {
	offsets := c.entries.Offsets
	entries := len(offsets) - 1
	dataBytes := int(offsets[entries]-offsets[0]) - entries*len(c.prefix)
	c.slope = uint64(dataBytes) << slopeShift / uint64(entries)
	c.scratch, c.codes = cell.Extend(c.scratch[:0], len(offsets))
	codes := c.codes[:len(offsets)]
	line := int64(offsets[0]) << slopeShift
	step := int64(c.slope) + int64(len(c.prefix))<<slopeShift
	var least, greatest int64
	for i, offset := range offsets {
		code := int64(offset) - line>>slopeShift
		codes[i] = code
		least = min(least, code)
		greatest = max(greatest, code)
		line += step
	}
	c.packing = packing{least, 1, bits.Len64(uint64(greatest - least))}
	return c.packing.size(len(codes)) + dataBytes
}

// appendArrays adds what precedes the column's codes, then those, and fills in its descriptor.
func (c *columnPlan) appendArrays(block []byte, slot int) []byte {
	entries := c.entries.Len()
	if rows := c.values.Len(); entries < rows {
		for _, start := range c.runStarts[1:] {
			block = le.AppendUint16(block, uint16(start))
		}
		block = le.AppendUint16(block, uint16(rows))
	}
	form := byte(c.encoding)
	step := c.packing.step
	if c.encoding == encodingKeyStrings {
		block = append(block, c.prefix...)
		for i := range entries {
			block = le.AppendUint32(block, head(c.entries.Bytes(i)[len(c.prefix):]))
		}
		block = le.AppendUint16(block, uint16(len(c.prefix)))
	}
	if c.hasNulls {
		form |= hasNullsFlag
		block = appendNullBitmap(block, c.values.Nulls)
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
	le.PutUint16(d[22:], uint16(entries))
	return c.packing.appendCodes(block, c.codes)
}

// appendStrings adds the column's string data, and moves its base along by where that starts.
func (c *columnPlan) appendStrings(block []byte, slot int) []byte {
	if c.encoding == encodingInts {
		return block
	}
	le.PutUint64(Block(block).descriptor(slot)[0:], uint64(c.packing.base+int64(len(block))))
	v := c.entries
	switch {
	case c.encoding == encodingDictionary:
		return c.dictionary.appendTo(block, v)
	case len(c.prefix) == 0:
		return append(block, v.Data[v.Offsets[0]:v.Offsets[v.Len()]]...)
	}
	for i := range v.Len() {
		block = append(block, v.Bytes(i)[len(c.prefix):]...)
	}
	return block
}
