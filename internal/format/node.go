package format

import (
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/raw"
	"github.com/cistern/cistern/schema"
)

const (
	// Every read needs a child's offset, so offsets have their own array. The details are read only once for each child.
	offsetBytes  = 4
	detailBytes  = 10
	trailerBytes = 12
)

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
	lines := int64(le.Uint32(data[body:]))
	children := int64(le.Uint16(data[body+8:]))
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
	//fault:node-keys-checked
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

// PrefetchFront starts loading what a search reads first in one of a leaf's blocks.
func (n *Node) PrefetchFront(b Block) { raw.Prefetch(b, 0, n.Front) }

// Len returns how many children the node has: at least one.
func (n *Node) Len() int { return len(n.offsets) / offsetBytes }

// Offset returns where the i-th child starts.
func (n *Node) Offset(i int) uint32 { return le.Uint32(n.offsets[i*offsetBytes:]) }

// Child returns the i-th reference.
func (n *Node) Child(i int) Child {
	detail := n.details[i*detailBytes:]
	return Child{Extent{n.Offset(i), le.Uint32(detail), le.Uint32(detail[4:])}, le.Uint16(detail[8:])}
}

// Sum adds up the lengths and the counts of the children from one up to another.
func (n *Node) Sum(from, to int) (lengths, counts int64) {
	for details := n.details[from*detailBytes : to*detailBytes]; len(details) >= detailBytes; details = details[detailBytes:] {
		lengths += int64(le.Uint32(details))
		counts += int64(le.Uint16(details[8:]))
	}
	return lengths, counts
}
