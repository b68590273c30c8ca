package input

import (
	"context"
	"fmt"
	"io"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/parquetcols"
	"github.com/cistern/cistern/tools/internal/files/readahead"
)

func (f *file) openParquet(stored *io.SectionReader) (*typedFile, error) {
	parquet, err := parquetcols.Open(stored, f.wants)
	if err != nil {
		return nil, err
	}
	opened := &typedFile{description: &description{allNames: parquet.Names}, schema: parquet.Schema, groupBytes: parquet.LargestGroupBytes()}
	opened.expect = func() { f.expect(firstChunks(parquet)...) }
	for _, name := range parquet.Unknown {
		opened.notes = append(opened.notes, fmt.Sprintf("has an unknown annotation on %q, so its values are read as they are stored", name))
	}
	opened.start = func(ctx context.Context, columns []schema.Column) typedRows {
		rows := &parquetRows{scratch: file{name: f.name, settings: f.settings}}
		_, isDistant := f.stored.(storedObject)
		rows.reader = parquet.Read(ctx, parquetcols.Options{
			Columns: columns, DropNanos: f.settings.DropNanos, Distant: isDistant, NewSpool: rows.newSpool,
		})
		return rows
	}
	return opened, nil
}

// firstChunks returns those to fetch while earlier files are read. A file's reader fetches the rest ahead by itself.
func firstChunks(parquet *parquetcols.File) (spans []readahead.Span) {
	left := int64(readahead.AheadBytes)
	for start, end := range parquet.Chunks() {
		if end-start < 0 || end-start > left {
			break
		}
		spans = append(spans, readahead.Span{Start: start, End: end})
		left -= end - start
	}
	return spans
}

type parquetRows struct {
	reader  *parquetcols.Reader
	scratch file // spools the columns of wide row groups
}

func (r *parquetRows) advance() (left int64, rowBytes int, _ error) {
	left, rowBytes = r.reader.Advance()
	return left, rowBytes, nil
}

func (r *parquetRows) next(rows int) []arrowconv.Reader { return r.reader.Next(rows) }

func (r *parquetRows) done() float64 { return r.reader.Done() }

func (r *parquetRows) close() {
	r.reader.Close()
	_ = r.scratch.dropSpool() // nothing in it is needed any more
}

func (r *parquetRows) newSpool() (parquetcols.Spool, error) {
	if err := r.scratch.startSpool(); err != nil {
		return nil, fmt.Errorf("copying columns of %s: %w", r.scratch.name, err)
	}
	return r.scratch.spool, nil
}
