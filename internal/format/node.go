package format

import (
	"math"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

const (
	childBytes   = 16
	trailerBytes = 8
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
	Front uint16 // how much of a block to prefetch
}

// Node is a root or a leaf, read in place.
type Node struct {
	// Keys holds the last key under each child.
	Keys Block
	// Filter is empty in a root.
	Filter   Filter
	children []byte
}

// ParseNode checks a node that starts at an offset of its file, and keeps data.
func ParseNode(data []byte, offset uint32, key []schema.Column, isLeaf bool) (Node, error) {
	if len(data) < trailerBytes {
		return Node{}, errs.Corrupt("an index of %d bytes is too short", len(data))
	}
	body := len(data) - trailerBytes
	lines, children := int64(le.Uint32(data[body:])), int64(le.Uint32(data[body+4:]))
	filterEnd := lines * LineBytes
	childrenEnd := filterEnd + children*childBytes
	if childrenEnd > int64(body) || (lines > 0) != isLeaf {
		return Node{}, errs.Corrupt("an index of %d bytes declares %d filter lines and %d children", len(data), lines, children)
	}
	n := Node{Filter: data[:filterEnd], children: data[filterEnd:childrenEnd], Keys: data[childrenEnd:body]}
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
	return n, nil
}

// Len returns how many children the node has: at least one.
func (n *Node) Len() int { return len(n.children) / childBytes }

// Child returns the i-th reference.
func (n *Node) Child(i int) Child {
	c := (*[childBytes]byte)(n.children[i*childBytes:])
	return Child{Extent{le.Uint32(c[0:]), le.Uint32(c[4:]), le.Uint32(c[8:])}, le.Uint16(c[12:]), le.Uint16(c[14:])}
}

// NodeBuilder gathers children, in key order, into nodes.
type NodeBuilder struct {
	keys     *BlockBuilder
	keyBytes int // of every child's strings, none shared: one more key can end a common prefix
	children []byte
	hashes   []uint64
	scratch  []byte
}

// NewNodeBuilder returns a builder for a table with this key.
func NewNodeBuilder(key []schema.Column) *NodeBuilder {
	return &NodeBuilder{keys: NewBlockBuilder(key, len(key), math.MaxInt)}
}

// Len returns how many children the node has so far.
func (b *NodeBuilder) Len() int { return b.keys.rows }

// Size returns the most bytes that the node can need so far.
func (b *NodeBuilder) Size() int {
	return filterLines(len(b.hashes))*LineBytes + len(b.children) + b.keys.size + trailerBytes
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

// AddChild copies a reference, and the last key under it, into a node that is not Full.
func (b *NodeBuilder) AddChild(child Child, lastKey cell.Row) {
	b.keys.Add(lastKey)
	for i := range lastKey {
		b.keyBytes += len(lastKey[i].Bytes)
	}
	b.children = le.AppendUint16(le.AppendUint16(child.append(b.children), child.Count), child.Front)
}

func (e Extent) append(dst []byte) []byte {
	return le.AppendUint32(le.AppendUint32(le.AppendUint32(dst, e.Offset), e.Length), e.CRC)
}

// Finish encodes the node into buffer's memory, and starts the next.
func (b *NodeBuilder) Finish(buffer []byte) []byte {
	lines, children := filterLines(len(b.hashes)), b.Len()
	b.scratch, _ = b.keys.Finish(b.scratch)
	node := append(append(appendFilter(buffer[:0], b.hashes), b.children...), b.scratch...)
	b.children, b.hashes, b.keyBytes = b.children[:0], b.hashes[:0], 0
	return le.AppendUint32(le.AppendUint32(node, uint32(lines)), uint32(children))
}

// Magic ends every data file. Its last byte is not 0, which is what a mapping shows past a cut.
const Magic = "CISTERN\n"

// FooterBytes is the length of a data file's footer.
const FooterBytes = 16 + len(Magic)

// Footer returns the footer of a data file with that root.
func Footer(root Extent) []byte { return append(le.AppendUint32(root.append(nil), Version), Magic...) }
