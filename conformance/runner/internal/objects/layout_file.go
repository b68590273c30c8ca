package objects

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cistern/cistern/conformance/runner/internal/model"
)

// Shape is how a layer's records are stored. The zero value gives each partition one file, of one leaf and one block.
type Shape struct {
	// These are the most that each file, leaf and block holds.
	FileRows, LeafRows, BlockRows int
	// RunContainers stores a block's dead rows as Roaring's runs, where that is smaller.
	RunContainers bool
	// Wrapping stores the integers outside the key so that base + step * code passes 64 bits.
	Wrapping bool
}

// cut returns parts of the given size, or for 0 a single part.
func cut[T any](items []T, size int) [][]T {
	return slices.Collect(slices.Chunk(items, cmp.Or(size, len(items))))
}

// child is what a root or a leaf records of a leaf or a block.
type child struct {
	bytes         []byte
	offset, count int
	lastKey       model.Row
}

// layOutFile completes the file's entry. Each leaf's filter passes every key.
func (p Plan) layOutFile(records []record, file *File) (data []byte) {
	var leaves []child
	for _, underLeaf := range cut(records, p.LeafRows) {
		var blocks []child
		var dead [][]uint16
		for _, inBlock := range cut(underLeaf, p.BlockRows) {
			block := p.block(inBlock)
			blocks = append(blocks, child{block, len(data), len(inBlock), inBlock[len(inBlock)-1].key})
			data = append(data, block...)
			rows := deadRows(inBlock)
			dead = append(dead, rows)
			file.Dead += uint32(len(rows))
		}
		data = padded(data)
		leaf := p.node(blocks, bytes.Repeat([]byte{0xff}, lineBytes), roaring(dead, p.RunContainers))
		leaves = append(leaves, child{leaf, len(data), len(blocks), underLeaf[len(underLeaf)-1].key})
		data = append(data, leaf...)
	}
	data = padded(data)
	root := p.node(leaves, nil, nil)
	file.RootOffset = uint32(len(data))
	file.RootLength = uint32(len(root))
	file.RootCRC = crc(root)
	data = slices.Concat(data, root, footer(*file))
	file.Size = uint32(len(data))
	file.CRC = crc(data)
	return data
}

func deadRows(block []record) (rows []uint16) {
	for i, r := range block {
		if r.dead {
			rows = append(rows, uint16(i))
		}
	}
	return rows
}

// node makes a root or a leaf (SPEC.md, section 7.1).
func (p Plan) node(children []child, filter, dead []byte) []byte {
	var offsets, details []byte
	var keys []record
	for _, c := range children {
		offsets = le.AppendUint32(offsets, uint32(c.offset))
		details = le.AppendUint32(details, uint32(len(c.bytes)))
		details = le.AppendUint32(details, crc(c.bytes))
		details = le.AppendUint16(details, uint16(c.count))
		keys = append(keys, record{key: c.lastKey})
	}
	node := slices.Concat(filter, offsets, details, blockOf(len(keys), p.keyColumns(keys)), dead)
	node = le.AppendUint32(node, uint32(len(filter)/lineBytes))
	node = le.AppendUint32(node, uint32(len(dead)))
	node = le.AppendUint16(node, uint16(len(children)))
	return le.AppendUint16(node, 0) // no front
}
