package wire

import (
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
)

// blockBytes is about the most that a block holds, unless it is one row or has very many columns. A client can use none
// of a block until it has it all, so that is also the most that a broken connection loses.
const blockBytes = 32 << 10

// BlockEncoder gathers the rows of a reply, and spells them as Block frames. It is for one goroutine at a time.
type BlockEncoder struct {
	*Layout
	rows    *batch.Vectors
	tags    []int64
	columns []cell.Vector
}

// NewBlockEncoder returns one for some of a schema's slots, in any order.
func NewBlockEncoder(s *format.Schema, slots []int) *BlockEncoder {
	layout := NewLayout(s, slots)
	return &BlockEncoder{
		Layout:  layout,
		rows:    batch.NewVectors(s, layout.Asked),
		columns: make([]cell.Vector, len(layout.Schema.Stored)),
	}
}

// Add copies a batch's rows, under a fault guard. tags has one for each of the request's keys or queries.
// After a failure or a fault, the encoder has only the rows that it had before.
func (e *BlockEncoder) Add(b *batch.Batch, tags []int) error {
	if err := e.rows.Append(b); err != nil {
		return err
	}
	for _, key := range b.Keys {
		e.tags = append(e.tags, int64(tags[key]))
	}
	for len(e.tags) < e.rows.Len() {
		e.tags = append(e.tags, int64(tags[b.Query]))
	}
	return nil
}

// Size returns about how many bytes the rows take, before their integers are packed.
func (e *BlockEncoder) Size() int { return 8*len(e.tags) + e.rows.Size() }

// BlockBytes returns the Size that fills a block.
func (e *BlockEncoder) BlockBytes() int {
	return max(blockBytes, 8*format.BlockOverhead(len(e.columns)))
}

// AppendFrames adds frames with all the rows, if there are any, and empties the encoder.
func (e *BlockEncoder) AppendFrames(dst []byte) []byte {
	most := e.BlockBytes()
	blocks := e.Size()/most + 1
	rowsEach := min(len(e.tags)/blocks+1, format.MaxBlockRows)
	for from := 0; from < len(e.tags); {
		to := min(len(e.tags), from+rowsEach)
		for to-from > 1 && e.stringBytes(from, to) > most {
			to = (from + to) / 2
		}
		start := len(dst)
		dst = startFrame(dst, Block)
		dst = format.AppendPlainBlock(dst, to-from, e.columnsOf(from, to))
		sealFrame(dst[start:])
		from = to
	}
	e.tags = e.tags[:0]
	e.rows.Reset()
	return dst
}

func (e *BlockEncoder) stringBytes(from, to int) (bytes int) {
	for i := range e.rows.Columns {
		if offsets := e.rows.Columns[i].Offsets; offsets != nil {
			bytes += int(offsets[to] - offsets[from])
		}
	}
	return bytes
}

// columnsOf lends some of the rows.
func (e *BlockEncoder) columnsOf(from, to int) []cell.Vector {
	e.columns[0].Ints = e.tags[from:to]
	for i := range e.rows.Columns {
		e.columns[1+i] = e.rows.Columns[i].Slice(from, to)
	}
	return e.columns
}
