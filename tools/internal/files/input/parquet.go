package input

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/parquetrows"
)

func (f *file) openParquet(ctx context.Context, stored *io.SectionReader) (*typedFile, error) {
	parquet, err := parquetrows.Open(stored)
	if err != nil {
		return nil, err
	}
	opened := &typedFile{schema: parquet.Schema}
	for _, name := range parquet.Unknown {
		opened.notes = append(opened.notes, fmt.Sprintf("has an unknown annotation on %q, so its values are read as they are stored", name))
	}
	opened.start = func(columns []schema.Column) typedRows {
		rows := &parquetRows{ctx: ctx, scratch: file{name: f.name, settings: f.settings}}
		rows.rows = parquet.Rows(parquetrows.Options{Columns: columns, DropNanos: f.settings.DropNanos, NewSpool: rows.newSpool})
		return rows
	}
	return opened, nil
}

type parquetRows struct {
	ctx     context.Context
	rows    *parquetrows.Rows
	scratch file // spools the columns of a wide row group
}

func (r *parquetRows) next() (cell.Row, error) {
	row, err := r.rows.Next(r.ctx)
	if err == nil {
		return row, nil
	}
	bad, ok := errors.AsType[*parquetrows.ValueError](err)
	if !ok {
		return nil, err
	}
	if errors.Is(err, parquetrows.ErrLegacyCalendar) {
		return nil, errs.Invalid("%s %w; read the file with Spark 3.1 or later and write it again, with "+
			"spark.sql.parquet.datetimeRebaseModeInWrite and int96RebaseModeInWrite set to CORRECTED", r.scratch.name, err)
	}
	if errors.Is(err, parquetrows.ErrInfinity) {
		return nil, errs.Invalid("%s %w; %s", r.scratch.name, err, castOrDrop)
	}
	return nil, &valueError{row: bad.Row, column: bad.Column, error: bad.Err}
}

func (r *parquetRows) done() float64 { return r.rows.Done() }

func (r *parquetRows) close() { _ = r.scratch.dropSpool() } // nothing in it is needed any more

func (r *parquetRows) newSpool() (parquetrows.Spool, error) {
	r.close()
	if err := r.scratch.startSpool(); err != nil {
		return nil, fmt.Errorf("copying columns of %s: %w", r.scratch.name, err)
	}
	return r.scratch.spool, nil
}
