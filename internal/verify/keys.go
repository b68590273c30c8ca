package verify

import (
	"bytes"
	"cmp"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
)

// keyColumn is one of a block's, unpacked. Strings stay in the block, and are without the prefix that they all have.
type keyColumn struct {
	isBytes bool
	ints    []int64

	block        format.Block
	starts, ends []int64
	room         []int64 // memory for starts and ends
}

func (c *keyColumn) suffix(row int) []byte { return c.block[c.starts[row]:c.ends[row]] }

// compareWithPrevious orders a row and the one before it.
func (c *keyColumn) compareWithPrevious(row int) int {
	if c.isBytes {
		return bytes.Compare(c.suffix(row), c.suffix(row-1))
	}
	return cmp.Compare(c.ints[row], c.ints[row-1])
}

func (r *blockRows) unpackKeys() {
	rows := r.block.Rows()
	r.keys = resize(r.keys, len(r.schema.Key))
	r.key = resize(r.key, len(r.keys))
	for slot := range r.keys {
		c := &r.keys[slot]
		c.isBytes = cell.IsBytes(&r.schema.Key[slot].Type)
		c.block = r.block
		if c.isBytes {
			c.room = resize(c.room, 2*rows+1)
			c.starts, c.ends = r.block.Spans(slot, 0, c.room[rows:], c.room[:rows])
		} else {
			c.ints = resize(c.ints, rows)
			r.block.Ints(slot, 0, c.ints)
		}
	}
}

// encode lends the encoding of a row's first key columns, and leaves their cells in r.key.
func (r *blockRows) encode(row, columns int) []byte {
	r.scratch = r.scratch[:0]
	for slot := range columns {
		if c := &r.keys[slot]; c.isBytes {
			r.scratch = r.block.Cell(slot, row, &r.key[slot], r.scratch)
		} else {
			r.key[slot] = cell.Cell{Int: c.ints[row]}
		}
	}
	r.encoded = key.Append(r.encoded[:0], r.key[:columns], r.schema.Key)
	return r.encoded
}

func (r *blockRows) failKey(row int, fault string) {
	r.encode(row, len(r.keys))
	r.fail(row, errs.Corrupt("the key %s %s", cell.Describe(r.key, r.schema.Key), fault))
}

func (r *blockRows) checkFirstKey(lastKey []byte) {
	switch first := r.encode(0, len(r.keys)); {
	case r.good == 0:
	case len(lastKey) == 0 && !bytes.Equal(first, r.file.FirstKey):
		r.failKey(0, "is not the first key that the range index gives")
	case bytes.Compare(first, lastKey) <= 0:
		r.failKey(0, "is out of order")
	}
}

// checkOrder sets isNew too.
func (r *blockRows) checkOrder() {
	r.isNew = resize(r.isNew, r.block.Rows())
	r.isNew[0] = true
	keys, partitionKey := r.keys, len(r.schema.PartitionKey)
	for row := 1; row < r.good; row++ {
		slot, order := 0, 0
		for ; slot < len(keys) && order == 0; slot++ {
			order = keys[slot].compareWithPrevious(row)
		}
		r.isNew[row] = slot <= partitionKey
		if order <= 0 {
			r.failKey(row, "is out of order")
			return
		}
	}
}

func (r *blockRows) checkPartition() {
	// The good rows are in order, so a range that has the first and the last has them all.
	if r.good == 0 || r.file.layer.Partitioner == schema.Range && r.isInPartition(0) && r.isInPartition(r.good-1) {
		return
	}
	for row := range r.good {
		if r.isNew[row] && !r.isInPartition(row) {
			r.failKey(row, "is in the wrong partition")
			return
		}
	}
}

func (r *blockRows) isInPartition(row int) bool {
	columns := len(r.schema.PartitionKey)
	encoded := r.encode(row, columns)
	return r.file.layer.Partition(r.key[:columns], encoded, r.schema.Key) == r.file.Partition
}

func (r *blockRows) checkFilter(mayContain func(hash uint64) bool) {
	for row := range r.good {
		if r.isNew[row] && !mayContain(format.FilterHash(r.encode(row, len(r.schema.PartitionKey)))) {
			r.failKey(row, "is missing from its leaf's filter")
			return
		}
	}
}
