package build

import (
	"bytes"
	"slices"
	"sort"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// chunk is some consecutive rows that become blocks beside other chunks, and then go to the files in their turn.
type chunk struct {
	writer     *layerWriter
	builder    *format.BlockBuilder
	compressor *format.Compressor

	rows cell.Columns
	// blockEnd, unless it is 0, is a row before which a block must end.
	blockEnd int

	blocks []encodedBlock
	data   []byte
	hashes []uint64 // of each block's distinct partition keys
	values format.ValueCounter
	dead   int

	key, lastKey []byte
}

// encodedBlock is a block, and where its parts end in its chunk. They start where those of the block before end.
type encodedBlock struct {
	rowsEnd, dataEnd, hashesEnd int
	partition, front            int
	crc                         uint32
}

func newChunk(w *layerWriter) (c *chunk, err error) {
	c = &chunk{writer: w, builder: format.NewBlockBuilder(w.schema.Stored, len(w.schema.Key), w.config.BlockSize), rows: w.newRows()}
	if w.config.Compression == schema.Zstd {
		c.compressor, err = format.NewCompressor()
	}
	return c, err
}

// Work encodes the rows.
func (c *chunk) Work() {
	w := c.writer
	c.builder.Reset()
	c.blocks = c.blocks[:0]
	if cap(c.data) > 4*max(c.rows.Size(), maxChunkBytes) { // it had a huge row
		c.data = nil
	}
	c.data = slices.Grow(c.data[:0], c.rows.Size())
	c.hashes = c.hashes[:0]
	for from, rows := 0, c.rows.Len(); from < rows; {
		partition := w.partitionOf(w.bounds, c.rows, from)
		to := from + sort.Search(rows-from, func(i int) bool { return w.partitionOf(w.bounds, c.rows, from+i) > partition })
		if from < c.blockEnd {
			to = c.blockEnd
		}
		for from < to {
			from = c.encodeBlock(from, to, partition)
		}
	}
	c.dead = 0
	for _, tag := range c.rows[w.tag].Ints {
		c.dead += int(tag & 1)
	}
	c.values = format.NewValueCounter(w.schema)
	c.values.Add(c.rows, c.dead)
}

// encodeBlock adds a block of the first of some rows, and returns the row after it.
func (c *chunk) encodeBlock(from, to, partition int) int {
	start := len(c.data)
	block := encodedBlock{partition: partition}
	c.data, block.front = c.builder.Append(c.data, c.rows, from, to)
	block.rowsEnd = from + format.Block(c.data[start:]).Rows()
	if c.compressor != nil {
		c.data = append(c.data[:start], c.compressor.Compress(c.data[start:])...)
	}
	block.dataEnd = len(c.data)
	block.crc = format.Checksum(0, c.data[start:])
	key, lastKey := c.key, c.lastKey[:0]
	for row := from; row < block.rowsEnd; row++ {
		key = c.writer.appendPartitionKey(key[:0], c.rows, row)
		if !bytes.Equal(key, lastKey) {
			c.hashes = append(c.hashes, format.FilterHash(key))
			key, lastKey = lastKey, key
		}
	}
	c.key, c.lastKey = key, lastKey
	block.hashesEnd = len(c.hashes)
	c.blocks = append(c.blocks, block)
	return block.rowsEnd
}

// Finish writes the blocks.
func (c *chunk) Finish() error { return c.writer.files.add(c) }
