package build

import (
	"bytes"
	"cmp"
	"context"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// A leaf is closed when it is this many times the block size, or at maxLeafBytes, so that it stays one cheap read.
const (
	blocksPerLeafSize = 4
	maxLeafBytes      = 64 << 10
)

// fileWriter puts blocks in files, with their leaves and roots. It starts files as it needs them.
type fileWriter struct {
	*layout
	config   *Config
	index    *format.RangeIndex
	fileSize int64
	// choosesBounds has it start a range partition, and add a bound to the index, for each partitionBytes that it writes.
	choosesBounds bool

	files  []format.File
	values format.ValueCounter

	leaf, root *format.NodeBuilder
	out        uploader
	file       *format.File // the last of files while it is open
	extremes   format.Extremes
	rootBytes  int   // of all its files
	endedBytes int64 // of the files that it has ended since it last chose a bound

	lastKey, lastPartitionKey []byte // encoded
	lastCells                 cell.Row
	encoded                   []byte
}

func newFileWriter(ctx context.Context, st store.Store, config *Config, index *format.RangeIndex) *fileWriter {
	s := index.Schema
	return &fileWriter{
		layout: newLayout(config), out: uploader{ctx: ctx, store: st}, config: config, index: index, fileSize: config.FileSize,
		leaf:      format.NewNodeBuilder(s.Key),
		root:      format.NewNodeBuilder(s.Key),
		values:    format.NewValueCounter(s),
		lastCells: make(cell.Row, len(s.Key)),
	}
}

// add writes a chunk's blocks.
func (w *fileWriter) add(c *chunk) error {
	w.values.Merge(&c.values)
	var previous encodedBlock
	for _, block := range c.blocks {
		if err := w.enterPartition(block.partition, c.rows, previous.rowsEnd); err != nil {
			return err
		}
		w.addBlock(c, &previous, &block)
		if err := w.endWhatIsFull(); err != nil {
			return err
		}
		previous = block
	}
	return nil
}

// enterPartition opens a file for the block that starts at a row, unless the open one will do.
func (w *fileWriter) enterPartition(partition int, rows cell.Columns, row int) error {
	x := w.index
	isDue := w.choosesBounds && w.endedBytes+w.out.size >= partitionBytes && x.Partitions < schema.MaxPartitions
	addsBound := isDue && !bytes.Equal(w.appendPartitionKey(nil, rows, row), w.lastPartitionKey)
	if addsBound {
		x.Bounds = append(x.Bounds, bytes.Clone(w.lastPartitionKey))
		x.Partitions++
	}
	if w.choosesBounds {
		partition = len(x.Bounds)
	}
	if w.file != nil && w.file.Partition != partition {
		if err := w.endFile(); err != nil {
			return err
		}
	}
	if addsBound {
		w.endedBytes = 0
	}
	if w.file == nil {
		w.files = append(w.files, format.File{Name: format.NewFileName(partition), Partition: partition, FirstKey: w.appendKey(nil, rows, row)})
		w.file = &w.files[len(w.files)-1]
		w.extremes = nil
		w.out.start(format.FilePath(w.index.WriteID, w.file.Name))
	}
	return nil
}

func (w *fileWriter) addBlock(c *chunk, previous, block *encodedBlock) {
	from, to := previous.rowsEnd, block.rowsEnd
	w.file.Rows += uint32(to - from)
	for row := from; c.dead > 0 && row < to; row++ {
		if w.isDead(c.rows, row) {
			w.file.Dead++
			w.leaf.AddDead(row - from)
		}
	}
	for _, hash := range c.hashes[previous.hashesEnd:block.hashesEnd] {
		w.leaf.AddPartitionKey(hash)
	}
	w.extremes.Add(c.rows[:len(w.schema.Key)], from, to)
	w.lastKey = w.appendKey(w.lastKey[:0], c.rows, to-1)
	w.lastPartitionKey = w.appendPartitionKey(w.lastPartitionKey[:0], c.rows, to-1)
	key.Decode(w.lastCells, w.lastKey, w.schema.Key)

	extent := w.out.write(c.data[previous.dataEnd:block.dataEnd], block.crc)
	w.leaf.AddChild(format.Child{Extent: extent, Count: uint16(to - from)}, w.lastCells, block.front)
}

// endWhatIsFull ends the leaf if that is full, and the file if that is.
func (w *fileWriter) endWhatIsFull() error {
	if w.leaf.Full() || w.leaf.Size() >= min(blocksPerLeafSize*w.index.BlockSize, maxLeafBytes) {
		w.endLeaf()
	}
	if w.root.Full() || w.out.size >= w.fileSize || w.file.Rows > format.MaxFileRows-format.MaxBlockRows {
		return w.endFile()
	}
	return w.out.err
}

func (w *fileWriter) endLeaf() {
	if blocks := w.leaf.Len(); blocks > 0 {
		w.root.AddChild(format.Child{Extent: w.writeNode(w.leaf), Count: uint16(blocks)}, w.lastCells, 0)
	}
}

func (w *fileWriter) writeNode(node *format.NodeBuilder) format.Extent {
	w.out.write(make([]byte, -w.out.size&(format.LineBytes-1)), 0) // pad to a cache line
	w.encoded = node.Finish(w.encoded)
	return w.out.write(w.encoded, format.Checksum(0, w.encoded))
}

func (w *fileWriter) endFile() error {
	w.endLeaf()
	file := w.file
	file.Root = w.writeNode(w.root)
	w.rootBytes += len(w.encoded)
	if w.rootBytes <= maxRootCopyBytes { // or else Stage would drop it
		file.RootCopy = bytes.Clone(w.encoded)
	}
	w.out.write(format.Footer(file.Root), 0)
	file.Size = uint32(w.out.size)
	file.CRC = w.out.crc
	file.LastKey = bytes.Clone(w.lastKey)
	file.Least, file.Greatest = w.extremes.Encode(w.schema.Key)
	w.file = nil
	w.endedBytes += w.out.size
	w.out.size = 0
	return w.out.end()
}

// close ends the open file or, given an error, abandons it. It returns when no file is on its way.
func (w *fileWriter) close(err error) error {
	if w.file != nil && err == nil {
		err = w.endFile()
	}
	w.out.abandon(err)
	w.file = nil
	return cmp.Or(err, w.out.wait(0))
}

// discardFiles deletes files that no range index names.
func discardFiles(ctx context.Context, st store.Store, writeID string, files []format.File) {
	if len(files) == 0 {
		return
	}
	paths := make([]string, len(files))
	for i := range files {
		paths[i] = format.FilePath(writeID, files[i].Name)
	}
	catalog.Discard(ctx, st, paths...)
}
