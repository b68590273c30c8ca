package format

import (
	"math"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

// maxNodeKeyBytes bounds a node's keys with no prefix removed, since the next key may not share it.
const maxNodeKeyBytes = 2 * MaxBlockSize

// NodeBuilder gathers children, in key order, into nodes.
type NodeBuilder struct {
	block *BlockBuilder
	keys  cell.Columns
	// keysSize is the size of the keys as a block, when there were planned of them, plus all that has come since.
	keysSize, planned int
	offsets, details  []byte
	front             int
	hashes            []uint64
	dead              deadBuilder
	scratch           []byte
}

// NewNodeBuilder returns a builder for a table with this key.
func NewNodeBuilder(key []schema.Column) *NodeBuilder {
	return &NodeBuilder{block: NewBlockBuilder(key, len(key), math.MaxInt), keys: cell.NewColumns(key)}
}

// Len returns how many children the node has so far.
func (b *NodeBuilder) Len() int { return b.keys.Len() }

// Size returns about how many bytes the node needs so far.
func (b *NodeBuilder) Size() int {
	return filterLines(len(b.hashes))*LineBytes + b.Len()*(offsetBytes+detailBytes) + b.keysSize + b.dead.size + trailerBytes
}

// Full reports that the node may have no room for another child.
func (b *NodeBuilder) Full() bool {
	return b.Len() == b.block.maxRows || b.keys.Size()+schema.MaxKeyBytes > maxNodeKeyBytes
}

// AddPartitionKey puts a FilterHash in a leaf's filter. Equal ones come together, and count once.
func (b *NodeBuilder) AddPartitionKey(hash uint64) {
	if n := len(b.hashes); n == 0 || b.hashes[n-1] != hash {
		b.hashes = append(b.hashes, hash)
	}
}

// AddDead marks a row of the block that will be a leaf's next child.
func (b *NodeBuilder) AddDead(row int) { b.dead.add(b.Len(), row) }

// AddChild copies a reference, and the last key under it, into a node that is not Full.
// front is that of a block, or 0 for a leaf.
func (b *NodeBuilder) AddChild(child Child, lastKey cell.Row, front int) {
	for slot := range b.keys {
		b.keys[slot].AppendCell(&lastKey[slot])
	}
	b.keysSize += b.keys.SizeOf(b.Len()-1, b.Len())
	if b.Len() > b.planned+b.planned/16 { // planning them for every child would take quadratic time
		b.planned = b.Len()
		b.keysSize = b.block.plan(b.keys, 0, b.planned)
	}
	b.offsets = le.AppendUint32(b.offsets, child.Offset)
	b.details = le.AppendUint32(b.details, child.Length)
	b.details = le.AppendUint32(b.details, child.CRC)
	b.details = le.AppendUint16(b.details, child.Count)
	b.front = min(max(b.front, front), math.MaxUint16)
	b.dead.endBlock()
}

// Finish encodes the node into buffer's memory, and starts the next.
func (b *NodeBuilder) Finish(buffer []byte) []byte {
	lines := filterLines(len(b.hashes))
	children := b.Len()
	b.scratch, _ = b.block.Append(b.scratch[:0], b.keys, 0, children)
	dead := b.dead.finish()
	node := appendFilter(buffer[:0], b.hashes)
	node = append(node, b.offsets...)
	node = append(node, b.details...)
	node = append(node, b.scratch...)
	node = append(node, dead...)

	// The trailer.
	node = le.AppendUint32(node, uint32(lines))
	node = le.AppendUint32(node, uint32(len(dead)))
	node = le.AppendUint16(node, uint16(children))
	node = le.AppendUint16(node, uint16(b.front))

	b.offsets = b.offsets[:0]
	b.details = b.details[:0]
	b.hashes = b.hashes[:0]
	b.front = 0
	b.keys.Truncate(0)
	b.keysSize = 0
	b.planned = 0
	return node
}
