package format

import (
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

// These bound a builder's memory. Columns that pack to almost nothing would never fill the block.
const (
	maxBuilderCells       = 1 << 20
	maxBuilderStringBytes = 2 * MaxBlockSize
)

// BlockBuilder gathers rows, in key order, into blocks.
type BlockBuilder struct {
	columns []columnBuilder
	keys    int
	limit   int
	maxRows int
	rows    int
	size    int // the most that the block can need
}

// NewBlockBuilder returns a builder of blocks of at most limit bytes. The first keys of columns are the key.
func NewBlockBuilder(columns []schema.Column, keys, limit int) *BlockBuilder {
	b := &BlockBuilder{
		columns: make([]columnBuilder, len(columns)),
		keys:    keys,
		limit:   limit,
		maxRows: min(MaxBlockRows, maxBuilderCells/len(columns)),
	}
	for slot := range columns {
		b.columns[slot] = columnBuilder{plain: plainEncoding(&columns[slot], slot < keys), mayHaveRuns: slot < keys-1, maxUniqueBytes: limit / 8}
		b.columns[slot].reset()
	}
	return b
}

// Rows returns how many rows the block has so far.
func (b *BlockBuilder) Rows() int { return b.rows }

// Add copies a row into the block, or reports false if the block is full; then Finish must come next.
// An empty block takes any row.
func (b *BlockBuilder) Add(row cell.Row) bool {
	if b.rows == b.maxRows {
		return false
	}
	size := BlockOverhead(len(b.columns))
	held := 0
	for slot := range b.columns {
		column := &b.columns[slot]
		size += column.add(&row[slot])
		held += len(column.strings.data)
	}
	if b.rows > 0 && (size > b.limit || held > maxBuilderStringBytes) {
		return false
	}
	b.rows++
	b.size = size
	return true
}

// Finish encodes the rows into buffer's memory, and starts the next block. front is the length of the part that a
// search reads first: the descriptors and the leading key columns.
func (b *BlockBuilder) Finish(buffer []byte) (block Block, front int) {
	out := le.AppendUint16(le.AppendUint16(buffer[:0], uint16(b.rows)), uint16(len(b.columns)))
	out = append(out, make([]byte, len(b.columns)*descriptorBytes)...)
	for slot := range b.columns {
		b.columns[slot].plan(b.rows)
		out = b.columns[slot].appendArrays(out, slot)
		if slot == 0 || slot < b.keys && len(out) <= maxPrefetchBytes/2 {
			front = len(out)
		}
	}
	for slot := range b.columns {
		out = b.columns[slot].appendStrings(out, slot)
		b.columns[slot].reset()
	}
	b.rows = 0
	b.size = 0
	return append(out, make([]byte, slackBytes)...), front
}
