package arrowenc

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	flatbuffers "github.com/google/flatbuffers/go"
)

// From Arrow's Message.fbs and Schema.fbs.
const (
	metadataV5        = 4
	recordBatchHeader = 3
	alignment         = 8
)

// message spells a Builder's rows as one message of the IPC stream. Package ipc would first make an array of each
// column, which takes half of the time of a short batch with many columns.
type message struct {
	nodes    []pair // each array's length and count of nulls, depth first
	extents  []pair // each buffer's offset in the body, and its length
	buffers  [][]byte
	length   int // of the body
	metadata flatbuffers.Builder
}

type pair [2]int

func (m *message) append(dst []byte, b *Builder) []byte {
	m.nodes = m.nodes[:0]
	m.extents = m.extents[:0]
	m.buffers = m.buffers[:0]
	m.length = 0
	for i := range b.columns {
		m.addColumn(&b.columns[i])
	}
	metadata := m.encodeMetadata(b.rows)

	dst = slices.Grow(dst, 2*alignment+len(metadata)+m.length)
	dst = append(dst, 0xff, 0xff, 0xff, 0xff)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(aligned(len(metadata))))
	dst = appendAligned(dst, metadata)
	for _, buffer := range m.buffers {
		dst = appendAligned(dst, buffer)
	}
	return dst
}

func aligned(bytes int) int { return (bytes + alignment - 1) / alignment * alignment }

func appendAligned(dst, buffer []byte) []byte {
	var padding [alignment]byte
	dst = append(dst, buffer...)
	return append(dst, padding[:aligned(len(buffer))-len(buffer)]...)
}

// addColumn lists what column.data would make an array of.
func (m *message) addColumn(c *column) {
	var validity []byte
	if c.nulls > 0 {
		c.coverValidity(c.length)
		validity = c.validity
	}
	m.nodes = append(m.nodes, pair{c.length, c.nulls})
	m.addBuffer(validity)
	if c.offsets != nil {
		m.addBuffer(arrow.GetBytes(c.offsets))
	}
	if len(c.children) == 0 {
		m.addBuffer(c.values)
	}
	if c.dataType.ID() == arrow.MAP { // its keys and values are the fields of a struct, which has no nulls
		m.nodes = append(m.nodes, pair{c.children[0].length, 0})
		m.addBuffer(nil)
	}
	for i := range c.children {
		m.addColumn(&c.children[i])
	}
}

func (m *message) addBuffer(buffer []byte) {
	m.buffers = append(m.buffers, buffer)
	m.extents = append(m.extents, pair{m.length, len(buffer)})
	m.length += aligned(len(buffer))
}

// encodeMetadata lends a Message table that holds a RecordBatch table.
func (m *message) encodeMetadata(rows int) []byte {
	b := &m.metadata
	b.Reset()
	nodes := encodePairs(b, m.nodes)
	extents := encodePairs(b, m.extents)

	b.StartObject(3)
	b.PrependInt64Slot(0, int64(rows), 0)
	b.PrependUOffsetTSlot(1, nodes, 0)
	b.PrependUOffsetTSlot(2, extents, 0)
	recordBatch := b.EndObject()

	b.StartObject(4)
	b.PrependInt16Slot(0, metadataV5, 0)
	b.PrependByteSlot(1, recordBatchHeader, 0)
	b.PrependUOffsetTSlot(2, recordBatch, 0)
	b.PrependInt64Slot(3, int64(m.length), 0)
	b.Finish(b.EndObject())
	return b.FinishedBytes()
}

// encodePairs adds a vector of structs of two 64-bit integers. FlatBuffers are built from the end.
func encodePairs(b *flatbuffers.Builder, pairs []pair) flatbuffers.UOffsetT {
	b.StartVector(16, len(pairs), alignment)
	for _, p := range slices.Backward(pairs) {
		b.PlaceInt64(int64(p[1]))
		b.PlaceInt64(int64(p[0]))
	}
	return b.EndVector(len(pairs))
}
