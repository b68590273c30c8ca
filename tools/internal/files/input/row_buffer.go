package input

import (
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// rowBuffer gathers rows for a format that reads them one at a time, with no chunk under way.
type rowBuffer struct {
	*emitter
	row    cell.Row    // by the columns' positions in the schema
	parser text.Parser // owns the bytes of the cells that it makes, until endRow

	inFile  []*column
	vectors *batch.Vectors
	bytes   int
}

// byRow runs read with a buffer for a file's columns.
func (p *pipeline) byRow(columns []*column, read func(*rowBuffer) error) error {
	if err := p.inOrder(func(*emitter) error { return nil }); err != nil {
		return err
	}
	if err := p.wait(); err != nil {
		return err
	}
	b := &rowBuffer{emitter: p.out, inFile: columns, vectors: vectorsOf(columns), row: make(cell.Row, len(p.out.columns.settled))}
	b.parser.Nulls = p.out.columns.settings.Nulls
	err := read(b)
	if failed := b.flush(); failed != nil {
		return failed
	}
	return err
}

// parserFor returns the parser, set to a column's spelling.
func (b *rowBuffer) parserFor(c *column) *text.Parser {
	b.parser.Spelling = c.spelling
	b.parser.Exact = c.exact
	return &b.parser
}

// rows returns how many of the file's rows have ended.
func (b *rowBuffer) rows() int64 { return b.part.rows + int64(b.vectors.Len()) }

func (b *rowBuffer) endRow() error {
	for i, c := range b.inFile {
		b.vectors.Columns[i].AppendCell(&b.row[c.at])
		b.bytes += 8 + len(b.row[c.at].Bytes)
	}
	b.vectors.SetLen(b.vectors.Len() + 1)
	b.parser.Reset()
	if b.bytes < emitBytes {
		return nil
	}
	return b.flush()
}

func (b *rowBuffer) flush() error {
	defer b.vectors.Reset()
	b.bytes = 0
	return b.emit(b.inFile, b.vectors)
}
