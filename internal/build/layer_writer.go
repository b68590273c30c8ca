package build

import (
	"bytes"
	"context"
	"fmt"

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

// layerWriter writes rows that come by partition and then by key, starting files as it needs them.
type layerWriter struct {
	ctx          context.Context
	store        store.Store
	index        *format.RangeIndex
	schema       *format.Schema
	fileSize     int64
	beforeCreate func(path string)

	block      *format.BlockBuilder
	leaf, root *format.NodeBuilder
	compressor *format.Compressor
	out        upload
	files      []format.File
	file       *format.File // the last of files while it is open
	extremes   format.Extremes
	values     format.ValueCounter
	rootBytes  int // of all its files

	key, lastKey []byte // encoded
	lastCells    cell.Row
	partitionKey int // its length in lastKey
	partition    int
	hash         uint64
	encoded      []byte
}

func newLayerWriter(ctx context.Context, st store.Store, index *format.RangeIndex, fileSize int64, beforeCreate func(string)) (w *layerWriter, err error) {
	s := index.Schema
	w = &layerWriter{
		ctx: ctx, store: st, index: index, schema: s, fileSize: fileSize, beforeCreate: beforeCreate,
		block:     format.NewBlockBuilder(s.Stored, len(s.Key), index.BlockSize),
		leaf:      format.NewNodeBuilder(s.Key),
		root:      format.NewNodeBuilder(s.Key),
		values:    format.NewValueCounter(s),
		lastCells: make(cell.Row, len(s.Key)),
	}
	if index.Compression == schema.Zstd {
		w.compressor, err = format.NewCompressor()
	}
	return w, err
}

// add copies a row. It works out the row's partition and checks its order itself, to catch a faulty sort. If the row
// is dead, it clears the cells after the key.
func (w *layerWriter) add(row cell.Row, dead bool) error {
	partitionKey, keys := len(w.schema.PartitionKey), len(w.schema.Key)
	w.key = key.Append(w.key[:0], row[:partitionKey], w.schema.Key)
	partition := w.partition
	partitionKeyBytes := len(w.key)
	if !bytes.Equal(w.key, w.lastKey[:w.partitionKey]) {
		partition = w.partitionOf(row[:partitionKey], w.key)
		w.hash = format.FilterHash(w.key)
	}
	w.key = key.Append(w.key, row[partitionKey:keys], w.schema.Key[partitionKey:])
	if partition < w.partition || partition == w.partition && bytes.Compare(w.key, w.lastKey) <= 0 {
		return fmt.Errorf("the row with %s is out of order", cell.Describe(row[:keys], w.schema.Key))
	}

	if w.file != nil && partition != w.partition {
		if err := w.endBlock(true); err != nil {
			return err
		}
	}
	if dead {
		clear(row[keys:])
	}
	if !w.block.Add(row) {
		if err := w.endBlock(false); err != nil {
			return err
		}
		w.block.Add(row)
	}
	if w.file == nil {
		w.startFile(partition)
	}
	w.file.Rows++
	if dead {
		w.file.Dead++
		w.leaf.AddDead(w.block.Rows() - 1)
	} else {
		w.values.Add(row)
	}
	w.leaf.AddPartitionKey(w.hash)
	w.extremes.Add(row[:keys])
	w.key, w.lastKey = w.lastKey, w.key
	w.partitionKey = partitionKeyBytes
	w.partition = partition
	return nil
}

// partitionOf returns a row's partition. For ranges it tries the current partition first, to avoid a search. A row
// that belongs to an earlier one is then caught by add as out of order.
func (w *layerWriter) partitionOf(partitionKey cell.Row, encoded []byte) int {
	if bounds := w.index.Bounds; w.index.Partitioner == schema.Range && (w.partition == len(bounds) || bytes.Compare(encoded, bounds[w.partition]) <= 0) {
		return w.partition
	}
	return w.index.Partition(partitionKey, encoded, w.schema.Key)
}

func (w *layerWriter) startFile(partition int) {
	w.files = append(w.files, format.File{Name: format.NewFileName(partition), Partition: partition, FirstKey: bytes.Clone(w.key)})
	w.file = &w.files[len(w.files)-1]
	w.extremes = nil
	path := format.FilePath(w.index.WriteID, w.file.Name)
	w.beforeCreate(path)
	w.out.start(w.ctx, w.store, path)
}

// endBlock writes the block, then the leaf if that is full, then the file's end if that is full or asked for.
func (w *layerWriter) endBlock(endFile bool) error {
	rows := w.block.Rows()
	block, front := w.block.Finish(w.encoded)
	stored := []byte(block)
	w.encoded = block
	if w.compressor != nil {
		stored = w.compressor.Compress(block)
	}
	key.Decode(w.lastCells, w.lastKey, w.schema.Key)
	w.leaf.AddChild(format.Child{Extent: w.out.write(stored), Count: uint16(rows)}, w.lastCells, front)

	endFile = endFile || w.out.size >= w.fileSize || w.file.Rows > format.MaxFileRows-format.MaxBlockRows
	if endFile || w.leaf.Full() || w.leaf.Size() >= min(blocksPerLeafSize*w.index.BlockSize, maxLeafBytes) {
		blocks := w.leaf.Len()
		w.root.AddChild(format.Child{Extent: w.writeNode(w.leaf), Count: uint16(blocks)}, w.lastCells, 0)
	}
	if endFile || w.root.Full() {
		return w.endFile()
	}
	return w.out.err
}

func (w *layerWriter) writeNode(node *format.NodeBuilder) format.Extent {
	w.out.write(make([]byte, -w.out.size&(format.LineBytes-1))) // pad to a cache line
	w.encoded = node.Finish(w.encoded)
	return w.out.write(w.encoded)
}

func (w *layerWriter) endFile() error {
	file := w.file
	file.Root = w.writeNode(w.root)
	w.rootBytes += len(w.encoded)
	if w.rootBytes <= maxRootCopyBytes { // or else Stage would drop it
		file.RootCopy = bytes.Clone(w.encoded)
	}
	w.out.write(format.Footer(file.Root))
	file.Size = uint32(w.out.size)
	file.CRC = w.out.crc
	file.LastKey = bytes.Clone(w.lastKey)
	file.Least, file.Greatest = w.extremes.Encode(w.schema.Key)
	w.file = nil
	return w.out.finish(nil)
}

// close ends the open file or, given the error that stopped the rows, abandons it.
func (w *layerWriter) close(cause error) ([]format.File, error) {
	if cause == nil && w.file != nil {
		cause = w.endBlock(true)
	}
	if w.file != nil {
		_ = w.out.finish(cause) // its error would only repeat cause
	}
	return w.files, cause
}
