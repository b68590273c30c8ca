package input

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet/metadata"
)

const (
	// maxOpenColumnBytes is how much the readers of a row group's columns may hold at once.
	maxOpenColumnBytes = 96 << 20
	// A reader holds a dictionary and a page, which writers keep near 1 MiB each, in up to three forms:
	// as stored, inflated and decoded.
	usualPagesBytes = 2 << 20
	pageCopies      = 3
)

// columnBands divides a row group's leaf columns into runs that can be open together. None splits a field.
func columnBands(group *metadata.RowGroupMetaData) (bands [][]int, err error) {
	var held int64
	for leaf := range group.Schema.NumColumns() {
		chunk, err := group.ColumnChunk(leaf)
		if err != nil {
			return nil, err
		}
		need := pageCopies * min(chunk.TotalUncompressedSize(), usualPagesBytes)
		if leaf == 0 || held+need > maxOpenColumnBytes && group.Schema.ColumnRoot(leaf) != group.Schema.ColumnRoot(leaf-1) {
			bands, held = append(bands, nil), 0
		}
		bands[len(bands)-1], held = append(bands[len(bands)-1], leaf), held+need
	}
	return bands, nil
}

// openCopies copies bands of a row group, one after another, to a temporary file, from which they can be read
// together in small batches.
func (r *parquetRows) openCopies(ctx context.Context, index int, bands [][]int) error {
	if err := r.scratch.startSpool(); err != nil {
		return fmt.Errorf("copying columns of %s: %w", r.scratch.name, err)
	}
	for _, band := range bands {
		start := r.scratch.size
		if err := r.copyBand(ctx, index, band); err != nil {
			return fmt.Errorf("copying columns of %s: %w", r.scratch.name, err)
		}
		copied, err := ipc.NewReader(bufio.NewReaderSize(io.NewSectionReader(r.scratch.spool, start, r.scratch.size-start), readSize))
		if err != nil {
			return err
		}
		r.bands = append(r.bands, copied)
	}
	return nil
}

func (r *parquetRows) copyBand(ctx context.Context, index int, band []int) error {
	batches, err := r.file.GetRecordReader(ctx, band, []int{index})
	if err != nil {
		return err
	}
	defer batches.Release()
	buffered := bufio.NewWriterSize(r.scratch.spool, readSize)
	w := ipc.NewWriter(buffered, ipc.WithSchema(batches.Schema()))
	for err == nil && batches.Next() {
		if err = ctx.Err(); err == nil {
			err = w.Write(batches.RecordBatch())
		}
	}
	if err = cmp.Or(err, batches.Err(), w.Close(), buffered.Flush()); err == nil {
		r.scratch.size, err = r.scratch.spool.Seek(0, io.SeekCurrent)
	}
	return err
}

// nextAcross puts the next batch of every band side by side. It returns nil at their end.
func nextAcross(bands []array.RecordReader) (arrow.RecordBatch, error) {
	var fields []arrow.Field
	var columns []arrow.Array
	for _, band := range bands {
		if !band.Next() {
			return nil, band.Err()
		}
		if band.RecordBatch().NumRows() != bands[0].RecordBatch().NumRows() {
			return nil, errors.New("its columns differ in length")
		}
		fields, columns = append(fields, band.Schema().Fields()...), append(columns, band.RecordBatch().Columns()...)
	}
	if len(bands) == 0 {
		return nil, nil
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, -1), nil
}
