package format

import (
	"math"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

const (
	// Offsets, which every read needs, have an array to themselves; the rest is read once for each child.
	offsetBytes  = 4
	detailBytes  = 10
	trailerBytes = 12
)

// Extent refers to a run of a data file's bytes.
type Extent struct{ Offset, Length, CRC uint32 }

// End returns the offset after the last byte.
func (e Extent) End() int64 { return int64(e.Offset) + int64(e.Length) }

// Check reports whether data are the extent's bytes.
func (e Extent) Check(data []byte) error {
	if Checksum(0, data) != e.CRC {
		return errs.Corrupt("%d bytes do not match their checksum", e.Length)
	}
	return nil
}

// Child is a node's reference to a leaf or a block.
type Child struct {
	Extent
	Count uint16 // a block's rows, or a leaf's blocks
}

// Node is a root or a leaf, read in place.
type Node struct {
	// Keys holds the last key under each child.
	Keys Block
	// Filter is empty in a root.
	Filter Filter
	// Front is how much of a leaf's blocks is worth prefetching.
	Front int
	// Dead is nil unless this is a leaf with dead rows.
	Dead             *DeadRows
	guide            guide
	offsets, details []byte
}

// ParseNode checks a node that starts at an offset of its file, and keeps data.
func ParseNode(data []byte, offset uint32, key []schema.Column, isLeaf bool) (Node, error) {
	if len(data) < trailerBytes {
		return Node{}, errs.Corrupt("an index of %d bytes is too short", len(data))
	}
	body := len(data) - trailerBytes
	lines, children := int64(le.Uint32(data[body:])), int64(le.Uint16(data[body+8:]))
	keysEnd := int64(body) - int64(le.Uint32(data[body+4:]))
	filterEnd := lines * LineBytes
	offsetsEnd := filterEnd + children*offsetBytes
	childrenEnd := offsetsEnd + children*detailBytes
	if childrenEnd > keysEnd || (lines > 0) != isLeaf || !isLeaf && keysEnd != int64(body) {
		return Node{}, errs.Corrupt("an index of %d bytes declares %d filter lines, %d children and %d bytes of dead rows",
			len(data), lines, children, int64(body)-keysEnd)
	}
	n := Node{
		Filter: data[:filterEnd], offsets: data[filterEnd:offsetsEnd], details: data[offsetsEnd:childrenEnd],
		Keys: data[childrenEnd:keysEnd], Front: min(int(le.Uint16(data[body+10:])), 2*maxPrefetchBytes),
	}
	if err := checkBlock(n.Keys, int(children), key, len(key)); err != nil {
		return Node{}, err
	}
	var previousEnd int64
	for i := range int(children) {
		child := n.Child(i)
		if int64(child.Offset) < previousEnd || child.End() > int64(offset) || child.Length > maxRawBlockBytes {
			return Node{}, errs.Corrupt("child %d of an index is out of order or out of bounds", i)
		}
		previousEnd = child.End()
	}
	var err error
	n.guide = newGuide(n.Keys)
	n.Dead, err = parseDeadRows(data[keysEnd:body])
	return n, err
}

// Len returns how many children the node has: at least one.
func (n *Node) Len() int { return len(n.offsets) / offsetBytes }

// Offset returns where the i-th child starts.
func (n *Node) Offset(i int) uint32 { return le.Uint32(n.offsets[i*offsetBytes:]) }

// Child returns the i-th reference.
func (n *Node) Child(i int) Child {
	detail := n.details[i*detailBytes:]
	return Child{Extent{n.Offset(i), le.Uint32(detail), le.Uint32(detail[4:])}, le.Uint16(detail[8:])}
}

// NodeBuilder gathers children, in key order, into nodes.
type NodeBuilder struct {
	keys             *BlockBuilder
	keyBytes         int // of every child's strings, none shared: one more key can end a common prefix
	offsets, details []byte
	front            int
	hashes           []uint64
	dead             deadBuilder
	scratch          []byte
}

// NewNodeBuilder returns a builder for a table with this key.
func NewNodeBuilder(key []schema.Column) *NodeBuilder {
	return &NodeBuilder{keys: NewBlockBuilder(key, len(key), math.MaxInt)}
}

// Len returns how many children the node has so far.
func (b *NodeBuilder) Len() int { return b.keys.rows }

// Size returns the most bytes that the node can need so far.
func (b *NodeBuilder) Size() int {
	return filterLines(len(b.hashes))*LineBytes + b.Len()*(offsetBytes+detailBytes) + b.keys.size + b.dead.size + trailerBytes
}

// Full reports that the node may have no room for another child.
func (b *NodeBuilder) Full() bool {
	return b.keys.rows == b.keys.maxRows || b.keyBytes+schema.MaxKeyBytes > maxBuilderStringBytes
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
	b.keys.Add(lastKey)
	for i := range lastKey {
		b.keyBytes += len(lastKey[i].Bytes)
	}
	b.offsets = le.AppendUint32(b.offsets, child.Offset)
	b.details = le.AppendUint16(le.AppendUint32(le.AppendUint32(b.details, child.Length), child.CRC), child.Count)
	b.front = min(max(b.front, front), math.MaxUint16)
	b.dead.endBlock()
}

// Finish encodes the node into buffer's memory, and starts the next.
func (b *NodeBuilder) Finish(buffer []byte) []byte {
	lines, children := filterLines(len(b.hashes)), b.Len()
	b.scratch, _ = b.keys.Finish(b.scratch)
	dead := b.dead.finish()
	node := append(append(append(appendFilter(buffer[:0], b.hashes), b.offsets...), b.details...), b.scratch...)
	node = le.AppendUint32(le.AppendUint32(append(node, dead...), uint32(lines)), uint32(len(dead)))
	node = le.AppendUint16(le.AppendUint16(node, uint16(children)), uint16(b.front))
	b.offsets, b.details, b.hashes, b.front, b.keyBytes = b.offsets[:0], b.details[:0], b.hashes[:0], 0, 0
	return node
}

// Magic ends every data file. Its last byte is not 0, which is what a mapping shows past a cut.
const Magic = "CISTERN\n"

// FooterBytes is the length of a data file's footer.
const FooterBytes = 16 + len(Magic)

// Footer returns the footer of a data file with that root.
func Footer(root Extent) (footer []byte) {
	for _, field := range []uint32{root.Offset, root.Length, root.CRC, Version} {
		footer = le.AppendUint32(footer, field)
	}
	return append(footer, Magic...)
}
