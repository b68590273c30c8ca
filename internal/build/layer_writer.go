package build

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/ordered"
)

// A chunk's last block is short, so a chunk should have many. But it is encoded fastest while it fits in a core's cache.
const (
	firstChunkBytes   = 2 << 20
	minChunkBytes     = 512 << 10
	maxChunkBytes     = 8 << 20
	blocksPerChunk    = 16
	minBlocksPerChunk = 4
)

// At least bytesPerOffer of rows come between two offers of a bound, since each costs a short block.
const bytesPerOffer = 8 << 20

// layerWriter turns rows that come by partition and then by key into files. It encodes on every core.
type layerWriter struct {
	*layout
	config   *Config
	bounds   [][]byte // those that were chosen beforehand
	pipeline ordered.Pipeline[*chunk]
	files    *fileWriter

	// chunkBytes is the size of the rows that write should be given at a time. The first chunk settles it.
	chunkBytes int
	settled    bool
	sinceOffer int

	kept    []uint32
	scratch cell.Columns
}

// newLayerWriter returns a writer whose chunks under way take about memory bytes.
func newLayerWriter(files *fileWriter, memory int64) *layerWriter {
	w := &layerWriter{layout: files.layout, config: files.config, bounds: files.index.Bounds, files: files, scratch: files.newRows()}
	w.pipeline.MostBytes = int(memory / 2) // their blocks take as much as their rows
	w.chunkBytes = w.config.chunkBytes(firstChunkBytes, w.pipeline.MostBytes)
	return w
}

// chunkBytes returns the nearest size to the one wanted that a chunk may have, if those under way may have so many bytes.
func (c *Config) chunkBytes(wanted, underWay int) int {
	return max(min(wanted, maxChunkBytes, underWay/2), minChunkBytes, minBlocksPerChunk*c.BlockSize)
}

// write takes some rows, and returns where to put the next. If more may come, some are left there: the last, since only the
// next shows whether it is a duplicate, or all that it keeps if they are too few for a chunk. If rows are out of order or
// duplicates, write leaves everything as it was.
func (w *layerWriter) write(ctx context.Context, rows cell.Columns, more bool) (next cell.Columns, err error) {
	if w.kept, err = w.distinctRows(w.kept[:0], rows, w.config.Keep); err != nil || len(w.kept) == 0 {
		return rows, err
	}
	if w.config.DropDead {
		last := w.kept[len(w.kept)-1]
		w.kept = slices.DeleteFunc(w.kept, func(row uint32) bool { return w.isDead(rows, int(row)) && (row != last || !more) })
	}
	rows, w.scratch = keepRows(rows, w.kept, w.scratch, w.chunkBytes)
	if more && (rows.Len() == 1 || rows.Size() < w.chunkBytes/2) {
		return rows, ctx.Err()
	}
	c, ok := w.pipeline.Spare()
	if !ok {
		if c, err = newChunk(w); err != nil {
			return nil, err
		}
	}
	next = c.rows
	next.Reset(w.chunkBytes)
	if more {
		next.AppendRange(rows, rows.Len()-1, rows.Len())
		rows.Truncate(rows.Len() - 1)
	}
	c.rows = rows
	return next, cmp.Or(ctx.Err(), w.send(c))
}

func (w *layerWriter) send(c *chunk) error {
	w.pipeline.MostKeptBytes = 2 * max(w.chunkBytes, c.rows.Size()) // the memory of huge rows is kept while more such come
	c.blockEnd = w.offerBound(c.rows)
	if w.settled {
		return w.pipeline.Send(c, c.rows.Size())
	}
	err := w.pipeline.SendLast(c)
	w.chunkBytes = w.config.chunkBytes(blocksPerChunk*c.rows.Size()/max(len(c.blocks), 1), w.pipeline.MostBytes)
	w.settled = true
	return err
}

// offerBound now and then returns where the first partition key of some rows ends, and otherwise 0. Unless a block is
// made to end there, a partition of keys that have many rows might never get the chance to.
func (w *layerWriter) offerBound(rows cell.Columns) int {
	w.sinceOffer += rows.Size()
	if !w.files.choosesBounds || w.sinceOffer < bytesPerOffer || len(w.schema.PartitionKey) == len(w.schema.Key) {
		return 0
	}
	partitionKey := w.keyOrder[:len(w.schema.PartitionKey)]
	end := sort.Search(rows.Len(), func(row int) bool { return rows.Compare(partitionKey, row, rows, 0) > 0 })
	if end == rows.Len() {
		return 0
	}
	w.sinceOffer = 0
	return end
}

// close ends the open file or, given the error that stopped the rows, abandons it.
func (w *layerWriter) close(cause error) error {
	return w.files.close(cmp.Or(cause, w.pipeline.Wait()))
}
