package build

import (
	"cmp"
	"context"
	"slices"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/ordered"
)

const (
	// A chunk's last block is short, so a chunk has many. This much still fits in a core's cache.
	usualChunkBytes   = 2 << 20
	minChunkBytes     = 256 << 10
	minBlocksPerChunk = 4
)

// layerWriter turns rows that come by partition and then by key into files. It encodes on every core.
type layerWriter struct {
	*layout
	config   *Config
	bounds   [][]byte // those that were chosen beforehand
	pipeline ordered.Pipeline[*chunk]
	files    *fileWriter

	kept    []uint32
	scratch cell.Columns
}

// newLayerWriter returns a writer whose chunks under way take about memory bytes.
func newLayerWriter(files *fileWriter, memory int64) *layerWriter {
	w := &layerWriter{layout: files.layout, config: files.config, bounds: files.index.Bounds, files: files, scratch: files.newRows()}
	w.pipeline.MostBytes = int(memory / 2) // their blocks take as much as their rows
	w.pipeline.MostKeptBytes = max(2*w.chunkBytes(), w.pipeline.MostBytes)
	return w
}

// chunkBytes returns the size of the rows that write should be given at a time.
func (w *layerWriter) chunkBytes() int {
	return max(min(usualChunkBytes, w.pipeline.MostBytes/2), minChunkBytes, minBlocksPerChunk*w.config.BlockSize)
}

// write takes some rows, and returns where to put the next. If more may come, the last row is left there, since only
// the next shows whether it is a duplicate. If rows are out of order or duplicates, write leaves everything as it was.
func (w *layerWriter) write(ctx context.Context, rows cell.Columns, more bool) (next cell.Columns, err error) {
	if w.kept, err = w.distinctRows(w.kept[:0], rows, w.config.Keep); err != nil || len(w.kept) == 0 {
		return rows, err
	}
	c, ok := w.pipeline.Spare()
	if !ok {
		if c, err = newChunk(w); err != nil {
			return nil, err
		}
	}
	next = c.rows
	next.Reset(w.chunkBytes())
	kept := w.kept
	if more {
		next.Gather(rows, kept[len(kept)-1:])
		kept = kept[:len(kept)-1]
	}
	if w.config.DropDead {
		kept = slices.DeleteFunc(kept, func(row uint32) bool { return w.isDead(rows, int(row)) })
	}
	c.rows = w.only(rows, kept)
	return next, cmp.Or(ctx.Err(), w.pipeline.Send(c, c.rows.Size()))
}

// only returns some of the rows, in the same memory or in exchange for it.
func (w *layerWriter) only(rows cell.Columns, kept []uint32) cell.Columns {
	if len(kept) == 0 || int(kept[len(kept)-1]) == len(kept)-1 {
		rows.Truncate(len(kept))
		return rows
	}
	gathered := w.scratch
	gathered.Reset(w.chunkBytes())
	gathered.Gather(rows, kept)
	w.scratch = rows
	return gathered
}

// close ends the open file or, given the error that stopped the rows, abandons it.
func (w *layerWriter) close(cause error) error {
	return w.files.close(cmp.Or(cause, w.pipeline.Wait()))
}
