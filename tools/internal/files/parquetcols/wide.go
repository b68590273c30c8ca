package parquetcols

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/internal/cell"
)

const (
	// maxOpenColumnBytes is how much the readers of a row group's columns may hold at once. Further columns are decoded
	// beforehand, a few at a time, into a temporary file.
	maxOpenColumnBytes = 96 << 20
	// A reader holds a dictionary and a page, which writers keep near 1 MiB each, in up to three forms:
	// as stored, inflated and decoded.
	usualPagesBytes = 2 << 20
	pageCopies      = 3

	spooledAtOnce = 8 // columns
	// Each column holds a block of the temporary file. Those of a row group share groupBlockBytes.
	groupBlockBytes = 16 << 20
	mostBlockBytes  = 32 << 10
)

// Spool is a temporary file.
type Spool interface {
	io.WriterAt
	io.ReaderAt
}

// spoolColumns copies the columns that cannot stay open, and has them read from the copy.
func (r *Reader) spoolColumns(g *group) {
	spool, err := r.spool()
	blockBytes := min(mostBlockBytes, max(1<<10, groupBlockBytes/len(g.columns)))
	var size atomic.Int64
	var copies errgroup.Group
	copies.SetLimit(spooledAtOnce)
	for i := range g.columns {
		c := &g.columns[i]
		if !c.isSpooled {
			continue
		}
		copies.Go(func() error {
			copied := &spooledColumn{spool: spool, size: &size, err: err, block: emptyVector(&r.options.Columns[i].Type)}
			if err == nil {
				copied.err = copied.copyFrom(r.ctx, c, g.rows, blockBytes)
			}
			copied.block = emptyVector(&r.options.Columns[i].Type)
			c.leaves = nil
			c.read = copied.read
			c.finish = func() error { return copied.err }
			return nil
		})
	}
	_ = copies.Wait() // each column keeps its error for the row that has it
}

// spooledColumn is a column of a row group, in blocks of the temporary file.
type spooledColumn struct {
	spool  Spool
	size   *atomic.Int64 // of the file
	blocks []spooledBlock
	err    error // of the row after them

	block cell.Vector
	at    int // in block
}

// spooledBlock is a vector's slices, one after another.
type spooledBlock struct {
	offset                     int64
	nulls, ints, offsets, data int
}

func (s *spooledColumn) copyFrom(ctx context.Context, c *groupColumn, rows int64, blockBytes int) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	var encoded []byte
	v := &s.block
	for ; rows > 0; rows -= int64(v.Len()) {
		v.Truncate(0)
		failed := c.read(v, int(min(rows, int64(blockBytes/8))), blockBytes)
		encoded = encoded[:0]
		for _, numbers := range []any{v.Nulls, v.Ints, v.Offsets} {
			encoded, _ = binary.Append(encoded, binary.LittleEndian, numbers) // it knows these types
		}
		encoded = append(encoded, v.Data...)
		offset := s.size.Add(int64(len(encoded))) - int64(len(encoded))
		if _, err := s.spool.WriteAt(encoded, offset); err != nil {
			return err
		}
		s.blocks = append(s.blocks, spooledBlock{offset, len(v.Nulls), len(v.Ints), len(v.Offsets), len(v.Data)})
		if err := cmp.Or(failed, ctx.Err()); err != nil {
			return err
		}
	}
	return c.finish()
}

func (s *spooledColumn) read(dst *cell.Vector, count, limit int) error {
	for dst.Len() < count && len(dst.Data) < limit {
		if s.at == s.block.Len() {
			if len(s.blocks) == 0 {
				return s.err
			}
			if err := s.nextBlock(); err != nil {
				return fmt.Errorf("reading its columns back from a temporary file: %w", err)
			}
		}
		end := min(s.block.Len(), s.at+count-dst.Len())
		dst.AppendRange(&s.block, s.at, end)
		s.at = end
	}
	return nil
}

func (s *spooledColumn) nextBlock() error {
	b := s.blocks[0]
	s.blocks = s.blocks[1:]
	held := newBuffer(b.nulls + 8*b.ints + 4*b.offsets + b.data)
	defer held.release()
	encoded := held.bytes
	if n, err := s.spool.ReadAt(encoded, b.offset); n < len(encoded) {
		return err
	}
	v := &s.block
	v.Nulls, _ = cell.Extend(v.Nulls[:0], b.nulls)
	v.Ints, _ = cell.Extend(v.Ints[:0], b.ints)
	v.Offsets, _ = cell.Extend(v.Offsets[:0], b.offsets)
	for _, numbers := range []any{v.Nulls, v.Ints, v.Offsets} {
		n, _ := binary.Decode(encoded, binary.LittleEndian, numbers) // it knows these types, and they fit
		encoded = encoded[n:]
	}
	v.Data = append(v.Data[:0], encoded...)
	s.at = 0
	return nil
}
