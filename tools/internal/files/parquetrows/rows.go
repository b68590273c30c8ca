package parquetrows

import (
	"context"
	"errors"
	"fmt"
	"io"

	parquetfile "github.com/apache/arrow-go/v18/parquet/file"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

// deltaBytes is shared out among the open leaves, for the values that they build from DELTA_BYTE_ARRAY.
const deltaBytes = 64 << 20

// Options say how to read rows.
type Options struct {
	// Columns are those that the shapes of the file's fields give.
	Columns []schema.Column
	// DropNanos rounds timestamps down to the microsecond instead of failing with errs.ErrNanos.
	DropNanos bool
	// NewSpool returns an empty temporary file, for a row group with many large columns. It may drop the last one.
	NewSpool func() (Spool, error)
}

// Spool is a temporary file.
type Spool interface {
	io.WriteSeeker
	io.ReaderAt
}

// Rows reads one row group after another.
type Rows struct {
	file    *File
	options Options
	checker *pageChecker

	row    cell.Row
	copies []*copiedBand // the open group's first columns, if it is wide
	direct *band         // the rest

	opened   int   // row groups
	taken    int64 // rows
	groupEnd int64 // the value of taken at the end of the open group
}

// Rows starts at the file's first row.
func (f *File) Rows(options Options) *Rows {
	return &Rows{file: f, options: options, checker: newPageChecker(f.stored), row: make(cell.Row, len(f.columns))}
}

// Done returns the share of the rows that have been read.
func (r *Rows) Done() float64 {
	return float64(r.taken) / float64(max(1, r.taken, r.file.reader.NumRows()))
}

// Next returns a row, lent until the next call, or nil at the end.
func (r *Rows) Next(ctx context.Context) (cell.Row, error) {
	for r.taken == r.groupEnd {
		if err := r.closeGroup(); err != nil || r.opened == r.file.reader.NumRowGroups() {
			return nil, err
		}
		if err := r.openGroup(ctx); err != nil {
			return nil, err
		}
	}
	r.taken++
	for _, copied := range r.copies {
		if err := copied.read(r.row); err != nil {
			return nil, err
		}
	}
	return r.row, r.direct.read(r.row, r.taken)
}

func (r *Rows) openGroup(ctx context.Context) error {
	group := r.file.reader.RowGroup(r.opened)
	r.opened++
	if group.NumRows() == 0 || len(r.file.columns) == 0 {
		return nil
	}
	r.groupEnd += group.NumRows()
	spans, err := r.file.bandsOf(group.MetaData())
	if err != nil {
		return err
	}
	last := len(spans) - 1
	if last > 0 {
		if err := r.copyBands(ctx, group, spans[:last]); err != nil {
			return err
		}
	}
	r.direct, err = r.openBand(ctx, group, spans[last])
	return err
}

func (r *Rows) closeGroup() error {
	direct := r.direct
	r.copies = nil
	r.direct = nil
	if direct == nil {
		return nil
	}
	return direct.finish()
}

// span is a range of the file's columns.
type span struct{ first, end int }

// band reads a span of columns in one row group.
type band struct {
	span
	columns []*assembler
}

func (r *Rows) openBand(ctx context.Context, group *parquetfile.RowGroupReader, columns span) (*band, error) {
	nodes := r.file.columns[columns.first:columns.end]
	deltaBudget := deltaBytes / (nodes[len(nodes)-1].endLeaf - nodes[0].firstLeaf)
	open := func(n *node, t *schema.Type) (*leaf, error) {
		l := &leaf{column: r.file.reader.MetaData().Schema.Column(n.firstLeaf), deltaBudget: deltaBudget, padsNulls: r.file.byDuckDB}
		convert := conversion{
			physical: l.column.PhysicalType(), from: n.scalar, to: t,
			calendar: r.file.calendar, byDuckDB: r.file.byDuckDB, dropNanos: r.options.DropNanos,
		}
		if err := r.openLeaf(ctx, group, n.firstLeaf, l, convert); err != nil {
			return nil, l.damaged(err)
		}
		return l, nil
	}
	b := &band{span: columns}
	leaves := make([]*leaf, group.NumColumns())
	for i, n := range nodes {
		column, err := newAssembler(n, &r.options.Columns[columns.first+i].Type, leaves, open)
		if err != nil {
			return nil, err
		}
		b.columns = append(b.columns, column)
	}
	return b, nil
}

func (r *Rows) openLeaf(ctx context.Context, group *parquetfile.RowGroupReader, index int, l *leaf, convert conversion) error {
	chunk, err := group.MetaData().ColumnChunk(index)
	if err != nil {
		return err
	}
	if err := r.checker.check(ctx, chunk); err != nil {
		return err
	}
	if l.pages, err = group.GetColumnPageReader(index); err != nil {
		return err
	}
	size := int(min(max(1, chunk.NumValues()), maxBatch))
	l.defs = make([]int16, size)
	l.reps = make([]int16, size)
	l.newDecoder = func(reader parquetfile.ColumnChunkReader) decoder { return convert.decoder(reader, size) }
	l.usual = l.newPageDecoder(l.column)
	return nil
}

// read sets the band's cells in a row, whose number is for errors.
func (b *band) read(row cell.Row, number int64) error {
	cells := row[b.first:b.end]
	size := 0
	for i, column := range b.columns {
		err := column.read(levels{}, &cells[i])
		size += len(cells[i].Bytes)
		if err == nil && size > schema.MaxRowBytes && column.scalar == nil { // each nested column takes room of its own
			err = &ValueError{Err: fmt.Errorf("the row is larger than its limit of %d MiB", schema.MaxRowBytes>>20)}
		}
		if err == nil {
			continue
		}
		if bad, ok := errors.AsType[*ValueError](err); ok {
			bad.Row = number
			bad.Column = column.name
		}
		return err
	}
	return nil
}

// finish checks that the row group's last row took every entry.
func (b *band) finish() error {
	for _, column := range b.columns {
		for _, leaf := range column.leaves {
			if _, err := leaf.peek(); err != nil {
				return err
			}
			if leaf.entries > 0 {
				return leaf.damaged(errors.New("it has more rows than its row group"))
			}
		}
	}
	return nil
}
