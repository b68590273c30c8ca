package parquetrows

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

const (
	// maxOpenColumnBytes is how much the readers of a row group's columns may hold at once.
	maxOpenColumnBytes = 96 << 20
	// A reader holds a dictionary and a page, which writers keep near 1 MiB each, in up to three forms:
	// as stored, inflated and decoded.
	usualPagesBytes = 2 << 20
	pageCopies      = 3

	spoolBufferBytes = 64 << 10
)

// bandsOf divides the columns into spans that can be open together in a row group.
func (f *File) bandsOf(group *metadata.RowGroupMetaData) (spans []span, _ error) {
	var held int64
	for i, column := range f.columns {
		var need int64
		for leaf := column.firstLeaf; leaf < column.endLeaf; leaf++ {
			chunk, err := group.ColumnChunk(leaf)
			if err != nil {
				return nil, err
			}
			need += pageCopies * min(chunk.TotalUncompressedSize(), usualPagesBytes)
		}
		if i == 0 || held+need > maxOpenColumnBytes {
			spans = append(spans, span{first: i})
			held = 0
		}
		spans[len(spans)-1].end = i + 1
		held += need
	}
	return spans, nil
}

// copyBands copies bands of a row group, one after another, to a temporary file, from which they can be read
// together. A row there is its length, then its cells as the fields of a struct.
func (r *Rows) copyBands(ctx context.Context, group *parquetfile.RowGroupReader, spans []span) error {
	spool, err := r.options.NewSpool()
	if err != nil {
		return err
	}
	var start int64
	for _, columns := range spans {
		copied := &copiedBand{span: columns, fields: slices.Clone(r.options.Columns[columns.first:columns.end])}
		for i := range copied.fields {
			copied.fields[i].Nullable = true
		}
		if err := r.copyBand(ctx, group, copied, spool); err != nil {
			return err
		}
		end, err := spool.Seek(0, io.SeekCurrent)
		if err != nil {
			return err
		}
		copied.rows = bufio.NewReaderSize(io.NewSectionReader(spool, start, end-start), spoolBufferBytes)
		r.copies = append(r.copies, copied)
		start = end
	}
	return nil
}

func (r *Rows) copyBand(ctx context.Context, group *parquetfile.RowGroupReader, copied *copiedBand, spool io.Writer) error {
	source, err := r.openBand(ctx, group, copied.span)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(spool, spoolBufferBytes)
	var encoded []byte
	for number := r.taken + 1; number <= r.groupEnd; number++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := source.read(r.row, number); err != nil {
			return err
		}
		encoded = encoded[:0]
		for i := range copied.fields {
			encoded = cell.Append(encoded, &copied.fields[i], &r.row[copied.first+i])
		}
		_, _ = buffered.Write(binary.AppendUvarint(buffered.AvailableBuffer(), uint64(len(encoded)))) // the next write reports it
		if _, err := buffered.Write(encoded); err != nil {
			return err
		}
	}
	clear(r.row) // or it would keep the band's pages alive
	if err := source.finish(); err != nil {
		return err
	}
	return buffered.Flush()
}

// copiedBand reads a band back from the temporary file.
type copiedBand struct {
	span
	fields  []schema.Column
	rows    *bufio.Reader
	encoded []byte
}

// read sets the band's cells in a row. They are lent until the next call.
func (b *copiedBand) read(row cell.Row) error {
	length, err := binary.ReadUvarint(b.rows)
	if err == nil {
		b.encoded = slices.Grow(b.encoded[:0], int(length))[:length]
		_, err = io.ReadFull(b.rows, b.encoded)
	}
	if err != nil {
		return fmt.Errorf("reading its columns back from a temporary file: %w", err)
	}
	rest := b.encoded
	for i := range b.fields {
		var ok bool
		if rest, ok = cell.Next(rest, &b.fields[i], &row[b.first+i]); !ok {
			return errors.New("the temporary copy of its columns is damaged")
		}
	}
	return nil
}
