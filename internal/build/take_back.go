package build

import (
	"cmp"
	"context"
	"fmt"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/ordered"
)

// spanBytes is the most that one read of a streamed file fetches, unless a block is larger.
const spanBytes = 4 << 20

// takeBack reads the stream's files into the sort, and deletes them. Their rows are numbered anew, which changes
// nothing unless duplicates were dropped, and then only the order of the numbers matters.
func (b *Builder) takeBack(ctx context.Context) error {
	s := b.stream
	if err := s.during(ctx, func() error { return s.close(nil) }); err != nil {
		return err
	}
	b.stream = nil
	defer s.discard()
	later, added := b.buffer, b.rows
	b.startBuffer(b.newRows())
	b.rows = 0
	if err := b.readFiles(ctx, s.files.index.WriteID, s.files.files); err != nil {
		return fmt.Errorf("read back the rows that came in key order, to sort them with the rest: %w", err)
	}
	err := b.sortBuffer(ctx)
	b.dropped = added - b.rows - int64(later.Len())
	b.buffer = later
	b.rows = added
	return err
}

func (b *Builder) readFiles(ctx context.Context, writeID string, files []format.File) (err error) {
	reads := ordered.Pipeline[*span]{MostBytes: int(b.config.Memory / chunkDivisor), MostKeptBytes: spanBytes}
	for i := 0; i < len(files) && err == nil; i++ {
		file := streamedFile{b, ctx, format.FilePath(writeID, files[i].Name)}
		err = file.eachSpan(files[i].Root, func(blocks []format.Child) error {
			next, ok := reads.Spare()
			if !ok {
				next = new(span)
			}
			next.streamedFile = file
			next.blocks = blocks
			return reads.Send(next, next.length())
		})
	}
	return cmp.Or(reads.Wait(), err)
}

type streamedFile struct {
	builder *Builder
	ctx     context.Context
	path    string
}

func (f streamedFile) readNode(at format.Extent, isLeaf bool) (format.Node, error) {
	data, err := catalog.ReadExtent(f.ctx, f.builder.store, f.path, at)
	if err != nil {
		return format.Node{}, err
	}
	return format.ParseNode(data, at.Offset, f.builder.schema.Key, isLeaf)
}

// eachSpan gives the file's blocks to visit, a few neighbours at a time.
func (f streamedFile) eachSpan(rootAt format.Extent, visit func([]format.Child) error) error {
	root, err := f.readNode(rootAt, false)
	if err != nil {
		return err
	}
	for i := range root.Len() {
		leaf, err := f.readNode(root.Child(i).Extent, true)
		if err != nil {
			return err
		}
		var blocks []format.Child
		for j := range leaf.Len() {
			blocks = append(blocks, leaf.Child(j))
			if j+1 < leaf.Len() && leaf.Child(j+1).End()-int64(blocks[0].Offset) <= spanBytes {
				continue
			}
			if err := visit(blocks); err != nil {
				return err
			}
			blocks = nil
		}
	}
	return nil
}

// span is some neighbouring blocks, which are fetched beside other spans and then added to the Builder in their turn.
type span struct {
	streamedFile
	blocks []format.Child

	data, inflated []byte
	err            error
}

func (s *span) length() int { return int(s.blocks[len(s.blocks)-1].End()) - int(s.blocks[0].Offset) }

// Work fetches the blocks.
func (s *span) Work() {
	s.data, _ = cell.Extend(s.data[:0], s.length())
	s.err = catalog.ReadAt(s.ctx, s.builder.store, s.path, s.data, int64(s.blocks[0].Offset))
}

// Finish adds their rows.
func (s *span) Finish() error {
	if s.err != nil {
		return s.err
	}
	schema := s.builder.schema
	slots := schema.SlotsIn(schema)
	rows := batch.NewVectors(schema, slots)
	lent := batch.Batch{Layouts: []batch.Layout{{Schema: schema, Slots: slots}}}
	for _, child := range s.blocks {
		stored := s.data[child.Offset-s.blocks[0].Offset:][:child.Length]
		if err := child.Check(stored); err != nil {
			return err
		}
		block, err := format.ParseBlock(stored, int(child.Count), schema, &s.inflated)
		if err != nil {
			return err
		}
		rows.Reset()
		for from := 0; from < block.Rows(); from += batch.MaxRows {
			lent.Reset()
			lent.AddSpan(block, from, min(block.Rows()-from, batch.MaxRows), 0)
			if err := rows.Append(&lent); err != nil {
				return err
			}
		}
		if err := s.builder.addVectors(s.ctx, rows, nil); err != nil {
			return err
		}
	}
	return nil
}
