package format

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/key"
)

const dictionaryOffsetBytes = 4

// columnBuilder gathers one column of a block.
type columnBuilder struct {
	plain       encoding
	mayHaveRuns bool
	// After maxUniqueBytes of strings with no repeat, a dictionary is unlikely to pay, so strings are no longer hashed.
	maxUniqueBytes int

	values   []int64 // a row's integer, or its number in strings
	nullRows []int
	stats    intStats
	runs     int // of equal values, if it may have runs

	strings      stringSet
	plainBytes   int  // of every row's string
	unevenLength bool // some strings differ in length
	prefixBytes  int  // shared by every key string

	columnPlan
}

// add takes the next row's value, and returns the most bytes that the column can now need.
func (c *columnBuilder) add(value *cell.Cell) (size int) {
	if value.Null {
		c.nullRows = append(c.nullRows, len(c.values))
	}
	switch c.plain {
	case encodingKeyStrings:
		size = c.addKeyString(value.Bytes)
	case encodingStrings:
		if len(c.values) == c.strings.count() && c.plainBytes > c.maxUniqueBytes {
			c.addString(c.strings.append(value.Bytes), value.Bytes)
		} else {
			c.addString(c.strings.add(value.Bytes), value.Bytes)
		}
		rows := len(c.values)
		size = min(c.offsetsBytes(rows, c.plainBytes)+c.plainBytes, dictionaryBytes(rows, c.strings.count(), len(c.strings.data)))
	default:
		size = c.addInt(value)
	}
	if len(c.nullRows) > 0 {
		size += bitmapBytes(len(c.values))
	}
	return size
}

func (c *columnBuilder) addInt(value *cell.Cell) int {
	if c.mayHaveRuns && (c.runs == 0 || value.Int != c.values[len(c.values)-1]) {
		c.runs++
	}
	c.values = append(c.values, value.Int)
	if value.Null {
		c.stats.skip()
	} else {
		c.stats.add(value.Int)
	}
	size := bitmapBytes(len(c.values) * c.stats.width)
	if c.mayHaveRuns {
		size = min(size, intRunsBytes(c.runs, c.stats.width))
	}
	return size
}

func intRunsBytes(runs, width int) int { return runs*runEndBytes + bitmapBytes(runs*width) }

func (c *columnBuilder) addString(number int, value []byte) {
	c.values = append(c.values, int64(number))
	c.plainBytes += len(value)
	c.unevenLength = c.unevenLength || len(value) != int(c.strings.ends[1])
}

func (c *columnBuilder) addKeyString(value []byte) int {
	c.addString(c.strings.addSorted(value), value)
	first := c.strings.get(0)
	if len(c.values) == 1 {
		c.prefixBytes = len(value)
	} else if !bytes.HasPrefix(value, first[:c.prefixBytes]) {
		c.prefixBytes = key.CommonPrefix(value, first)
	}
	size := c.keyStringsBytes(len(c.values), c.plainBytes)
	if c.mayHaveRuns {
		runs := c.strings.count()
		size = min(size, runs*runEndBytes+c.keyStringsBytes(runs, len(c.strings.data)))
	}
	return size
}

// keyStringsBytes is the most that key strings with these total bytes can need.
func (c *columnBuilder) keyStringsBytes(entries, total int) int {
	suffixBytes := total - entries*c.prefixBytes
	return c.prefixBytes + entries*headBytes + prefixLengthBytes + c.offsetsBytes(entries, suffixBytes) + suffixBytes
}

// offsetsBytes is the most that string offsets can need: they stray from a straight line by less than all the data.
func (c *columnBuilder) offsetsBytes(entries, dataBytes int) int {
	if !c.unevenLength {
		return 0
	}
	return bitmapBytes((entries + 1) * bits.Len(uint(dataBytes+1)))
}

func dictionaryBytes(rows, entries, dataBytes int) int {
	return bitmapBytes(rows*bits.Len(uint(entries-1))) + (entries+1)*dictionaryOffsetBytes + dataBytes
}

// truncate forgets a last row that did not fit. Only plan may follow.
func (c *columnBuilder) truncate(rows int) {
	c.values = c.values[:rows]
	if last := len(c.nullRows) - 1; last >= 0 && c.nullRows[last] >= rows {
		c.nullRows = c.nullRows[:last]
	}
	if c.plain != encodingInts {
		c.strings.truncate(int(slices.Max(c.values)) + 1)
	}
}

func (c *columnBuilder) reset() {
	c.strings.reset()
	*c = columnBuilder{
		plain: c.plain, mayHaveRuns: c.mayHaveRuns, maxUniqueBytes: c.maxUniqueBytes,
		values: c.values[:0], nullRows: c.nullRows[:0], strings: c.strings,
		columnPlan: columnPlan{runEnds: c.runEnds[:0], runValues: c.runValues[:0], offsets: c.offsets[:0]},
	}
}
