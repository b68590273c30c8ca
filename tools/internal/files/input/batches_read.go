package input

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/errs"
)

// smallFileBytes is the size up to which a file is one chunk. To open such a file takes about as long as to decode it,
// so the chunk does both.
const smallFileBytes = 256 << 10

func (f *batchFormat) read(pass *pass, chunks *pipeline) error {
	r := &typedReader{batchFormat: f, ctx: chunks.ctx}
	closeOnce := sync.OnceValue(r.closeFile) // which then lets go of r
	r.close = closeOnce
	chunks.atEnd = append(chunks.atEnd, func() { _ = closeOnce() }) // it is still open only after a failure
	if f.size <= int64(cmp.Or(f.settings.ChunkBytes, smallFileBytes)) {
		c := spare[smallFile](chunks)
		c.file = r
		return chunks.send(c, smallFileChunkBytes+f.groupBytes)
	}
	r.users.Store(1)
	if err := r.cut(pass, chunks); err != nil {
		return cmp.Or(chunks.wait(), r.close(), err)
	}
	return r.release()
}

// typedReader cuts one file into slices.
type typedReader struct {
	*batchFormat
	ctx    context.Context
	opened *typedFile
	rows   typedRows
	slicer arrowconv.Slicer // has the types in which the file's values are taken

	users atomic.Int64 // the slices that are not finished, and the cutting
	close func() error
}

func (r *typedReader) start() (err error) {
	if r.opened, err = r.openTyped(); err != nil {
		return err
	}
	if len(r.opened.shapes) != len(r.columns) {
		return r.changed()
	}
	r.slicer.Bytes = r.settings.ChunkBytes
	for i, c := range r.columns {
		if err := c.checkUnits(); err != nil {
			return err
		}
		r.slicer.Columns = append(r.slicer.Columns, r.opened.shapes[i].ColumnToward(&c.Type))
	}
	r.rows = r.opened.start(r.ctx, r.slicer.Columns[:r.opened.schema.NumFields()])
	return nil
}

// nextSlice returns nil at the end of the file. It also returns about how much of the file's pages or batches the slice holds.
func (r *typedReader) nextSlice() (slice *arrowconv.Slice, heldBytes int, _ error) {
	err := r.catchPanic(func() error {
		left, rowBytes, err := r.rows.advance()
		if left == 0 || err != nil {
			return err
		}
		slice = r.slicer.Next(left, rowBytes, func(rows int) []arrowconv.Reader {
			heldBytes = rows * rowBytes
			return append(r.rows.next(rows), r.opened.indexes.Readers(r.slicer.Taken())...)
		})
		return nil
	})
	if slice != nil || err != nil {
		return slice, heldBytes, err
	}
	if err := r.opened.indexes.Check(r.slicer.Taken()); err != nil {
		return nil, 0, errs.Invalid("%s: %w", r.name, err)
	}
	return nil, 0, nil
}

// cut sends a chunk for each slice.
func (r *typedReader) cut(pass *pass, chunks *pipeline) error {
	if err := r.start(); err != nil {
		return err
	}
	for {
		slice, heldBytes, err := r.nextSlice()
		if slice == nil {
			return err
		}
		c := spare[typedChunk](chunks)
		c.reset(r, slice)
		r.users.Add(1)
		if err := chunks.send(c, max(slice.Bytes(), heldBytes)); err != nil {
			return err
		}
		if err := pass.reach(int64(r.rows.done() * float64(r.size))); err != nil {
			return err
		}
	}
}

func (r *typedReader) release() error {
	if r.users.Add(-1) > 0 {
		return nil
	}
	return r.close()
}

func (r *typedReader) closeFile() error {
	if r.opened == nil {
		return nil
	}
	if r.rows != nil {
		r.rows.close()
	}
	return r.opened.close()
}

// smallFileChunkBytes is about what a small file holds besides its pages: itself and one slice.
const smallFileChunkBytes = 2 << 20

// smallFile is a whole file as one chunk. Any slices after its first are decoded in its turn.
type smallFile struct {
	file  *typedReader
	chunk typedChunk
	ended bool
	err   error // once it has
}

func (c *smallFile) decode() {
	c.err = c.file.start()
	c.ended = c.err != nil
	if !c.ended {
		c.decodeNext()
	}
}

func (c *smallFile) decodeNext() {
	slice, _, err := c.file.nextSlice()
	c.ended = slice == nil
	c.err = err
	if !c.ended {
		c.chunk.reset(c.file, slice)
		c.chunk.decode()
	}
}

func (c *smallFile) finish(out *emitter) error {
	for ; !c.ended; c.decodeNext() {
		if err := cmp.Or(c.chunk.emit(out), c.file.ctx.Err()); err != nil {
			return err
		}
	}
	return cmp.Or(c.file.close(), c.err)
}
