package format

import (
	"slices"
	"sort"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

const (
	// maxBlockCells bounds a block whose columns pack to almost nothing, and so would never fill it.
	maxBlockCells = 1 << 20
	// A block is aimed at being this full, so that few turn out too large, and is left as it is from enoughFill on.
	aimedFill  = 0.985
	enoughFill = 0.93
	// After so many estimates of a block's rows, the search goes on by halving.
	maxEstimates = 3
)

// BlockBuilder cuts rows, in key order, into blocks. The size of a block is known only once its columns are planned,
// so it estimates how many rows will fit from the block before, and plans again if that was wrong.
type BlockBuilder struct {
	columns []columnPlan
	// costs has what each column last took: for each row or, if it has strings, for each row and each of their bytes.
	costs       []float64
	stringSlots []int
	keys        int
	limit       int
	maxRows     int
}

// NewBlockBuilder returns a builder of blocks of at most limit bytes. The first keys of columns are the key.
func NewBlockBuilder(columns []schema.Column, keys, limit int) *BlockBuilder {
	b := &BlockBuilder{
		columns: make([]columnPlan, len(columns)),
		costs:   make([]float64, len(columns)),
		keys:    keys,
		limit:   limit,
		maxRows: min(MaxBlockRows, maxBlockCells/len(columns)),
	}
	for slot := range columns {
		b.columns[slot] = columnPlan{plain: plainEncoding(&columns[slot], slot < keys), mayHaveRuns: slot < keys-1, maxUniqueBytes: limit / 8}
		if cell.IsBytes(&columns[slot].Type) {
			b.stringSlots = append(b.stringSlots, slot)
		}
	}
	b.Reset()
	return b
}

// Reset forgets the blocks so far, so that the next depend on their own rows alone.
func (b *BlockBuilder) Reset() {
	for slot := range b.costs {
		b.costs[slot] = 1
	}
}

// Append adds one block to dst, with about as many of the rows from one position up to another as fit, and at least one.
// front is the length of the part that a search reads first: the descriptors and the leading key columns.
func (b *BlockBuilder) Append(dst []byte, rows cell.Columns, from, to int) (_ []byte, front int) {
	taken, size := b.fit(rows, from, min(to-from, b.maxRows))
	dst = slices.Grow(dst, size)
	block := le.AppendUint16(dst[len(dst):], uint16(taken))
	block = le.AppendUint16(block, uint16(len(b.columns)))
	block = block[:len(block)+len(b.columns)*descriptorBytes]
	for slot := range b.columns {
		block = b.columns[slot].appendArrays(block, slot)
		if slot == 0 || slot < b.keys && len(block) <= maxPrefetchBytes/2 {
			front = len(block)
		}
	}
	for slot := range b.columns {
		block = b.columns[slot].appendStrings(block, slot)
	}
	block = append(block, make([]byte, slackBytes)...)
	return append(dst, block...), front // it is there already, so nothing is copied
}

// fit plans a block of at most so many rows, and returns its rows and its size.
func (b *BlockBuilder) fit(rows cell.Columns, from, most int) (count, size int) {
	fitting, tooMany := 0, most+1
	count = max(b.estimate(rows, from, most), 1)
	for attempt := 1; ; attempt++ {
		size = b.plan(rows, from, count)
		if size <= b.limit || count == 1 {
			fitting = count
		} else {
			tooMany = count
		}
		if count == fitting && float64(size) >= enoughFill*float64(b.limit) || tooMany-fitting <= 1+fitting/32 {
			break
		}
		next := b.estimate(rows, from, most)
		if count == fitting && next <= count {
			break
		}
		if attempt >= maxEstimates {
			next = min((fitting+tooMany)/2, 2*count)
		}
		count = min(max(next, fitting+1), tooMany-1)
	}
	if count != fitting {
		size = b.plan(rows, from, fitting)
	}
	return fitting, size
}

// estimate returns how many rows would fill a block, at the costs of the last plan.
func (b *BlockBuilder) estimate(rows cell.Columns, from, most int) int {
	room := aimedFill*float64(b.limit) - float64(BlockOverhead(len(b.columns)))
	var rowCost float64
	for _, cost := range b.costs {
		rowCost += cost
	}
	return sort.Search(most, func(last int) bool {
		size := rowCost * float64(last+1)
		for _, slot := range b.stringSlots {
			offsets := rows[slot].Offsets
			size += b.costs[slot] * float64(offsets[from+last+1]-offsets[from])
		}
		return size > room
	})
}

// plan plans a block of exactly so many rows, and returns its size.
func (b *BlockBuilder) plan(rows cell.Columns, from, count int) int {
	total := BlockOverhead(len(b.columns))
	for slot := range b.columns {
		size := b.columns[slot].plan(&rows[slot], from, from+count)
		units := count
		if offsets := rows[slot].Offsets; offsets != nil {
			units += int(offsets[from+count] - offsets[from])
		}
		b.costs[slot] = float64(size) / float64(units)
		total += size
	}
	return total
}
