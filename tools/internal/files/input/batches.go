package input

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// Progress is reported, and cancellation noticed, after this many rows or bytes.
const (
	progressRows  = 1024
	progressBytes = 2 << 20
)

// batchFormat reads a file that has a schema: Parquet or Arrow.
type batchFormat struct {
	*file
	title   string
	open    func(context.Context, *io.SectionReader) (*typedFile, error)
	columns []*column
}

// typedFile is an open Parquet or Arrow file.
type typedFile struct {
	schema *arrow.Schema
	notes  []string
	// start begins to read rows, as the columns that the shapes of the schema's fields give.
	start func(columns []schema.Column) typedRows

	// withFile sets the fields below from the schema.
	indexes arrowconv.RangeIndexes // last columns, which are not stored
	names   []string
	shapes  []arrowconv.Shape
}

// typedRows is a pass over the rows of a typedFile.
type typedRows interface {
	// next returns a row, lent until the next call, or nil at the end. An error about one value is a *valueError.
	next() (cell.Row, error)
	// done returns the share of the file that has been read.
	done() float64
	close()
}

// valueError is about a value that its column cannot hold.
type valueError struct {
	error
	row    int64 // counting from 1
	column string
}

// catchPanic runs a step that decodes the file, and reports a panic as damage. Arrow's libraries panic on damaged
// input.
func (f *batchFormat) catchPanic(step func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = f.damaged(f.title, err)
		}
	}()
	return step()
}

func (f *batchFormat) withFile(ctx context.Context, use func(*typedFile) error) error {
	return f.withBytes(func(stored *io.SectionReader) error {
		var opened *typedFile
		err := f.catchPanic(func() (err error) {
			if opened, err = f.open(ctx, stored); err == nil {
				err = opened.describe()
			}
			if errors.Is(err, errs.ErrInvalid) {
				return errs.Invalid("%s: %w", f.name, err)
			}
			return err
		})
		if err != nil {
			return err
		}
		return use(opened)
	})
}

func (t *typedFile) describe() (err error) {
	if t.indexes, err = arrowconv.RangeIndexesOf(t.schema); err != nil {
		return err
	}
	for _, index := range t.indexes.Fields() {
		t.notes = append(t.notes, fmt.Sprintf("stores the pandas index %q as a range, so each row's value comes from its position: "+
			"if the rows were reordered after they left pandas, call reset_index() there", index.Name))
	}
	for _, field := range append(t.schema.Fields(), t.indexes.Fields()...) {
		shape, err := arrowconv.ShapeOf(field)
		if err != nil {
			return fmt.Errorf("%w; %s", err, castOrDrop)
		}
		t.names = append(t.names, field.Name)
		t.shapes = append(t.shapes, shape)
	}
	return nil
}

const castOrDrop = "cast or drop it where the file is written"

func (f *batchFormat) survey(pass *pass, columns *columnSet, notes *notes) error {
	return f.withFile(pass.ctx, func(opened *typedFile) (err error) {
		for _, note := range opened.notes {
			notes.addForFile("%s %s", f.name, note)
		}
		if f.columns, err = columns.addDistinct(opened.names, f.name); err != nil {
			return err
		}
		for i, c := range f.columns {
			c.declare(opened.shapes[i], f.name)
		}
		return nil
	})
}

func (f *batchFormat) read(pass *pass, chunks *pipeline) error {
	return chunks.byRow(f.columns, func(out *rowBuffer) error { return f.readRows(pass, out) })
}

func (f *batchFormat) readRows(pass *pass, out *rowBuffer) error {
	return f.withFile(pass.ctx, func(opened *typedFile) error {
		if len(opened.shapes) != len(f.columns) {
			return f.changed()
		}
		r := typedReader{batchFormat: f, out: out, indexes: opened.indexes}
		for i, c := range f.columns {
			if err := c.checkUnits(); err != nil {
				return err
			}
			stored := opened.shapes[i].ColumnToward(&c.Type)
			r.stored = append(r.stored, stored)
			r.converts = append(r.converts, !stored.Type.Equal(c.Type))
		}
		r.rows = opened.start(r.stored[:opened.schema.NumFields()])
		defer r.rows.close()
		return r.readAll(pass)
	})
}

func (*batchFormat) line(int64) int64 { return 0 }

// typedReader gives the rows of one file to an emitter.
type typedReader struct {
	*batchFormat
	rows     typedRows
	indexes  arrowconv.RangeIndexes
	stored   []schema.Column // the types in which the file's values are taken
	converts []bool          // whether each is then converted
	out      *rowBuffer

	ended      bool
	unreported int // bytes
}

func (r *typedReader) readAll(pass *pass) error {
	for {
		if err := r.catchPanic(r.setRow); err != nil {
			return err
		}
		if r.ended {
			break
		}
		if err := r.out.endRow(); err != nil {
			return err
		}
		if r.out.rows()%progressRows == 0 || r.unreported > progressBytes {
			r.unreported = 0
			if err := pass.reach(int64(r.rows.done() * float64(r.size))); err != nil {
				return err
			}
		}
	}
	if err := r.indexes.Check(r.out.rows()); err != nil {
		return errs.Invalid("%s: %w", r.name, err)
	}
	return nil
}

func (r *typedReader) setRow() error {
	row, err := r.rows.next()
	if err != nil {
		if bad, ok := errors.AsType[*valueError](err); ok {
			return r.badValue(bad)
		}
		return err
	}
	r.ended = row == nil
	if r.ended {
		return nil
	}
	row = r.indexes.Append(row, r.out.rows())
	for i, c := range r.columns {
		r.unreported += len(row[i].Bytes)
		if !r.converts[i] {
			r.out.row[c.at] = row[i]
		} else if r.out.row[c.at], err = r.out.parserFor(c).Convert(row[i], &r.stored[i].Type, &c.Type); err != nil {
			return r.badValue(&valueError{error: err, row: r.out.rows() + 1, column: c.Name})
		}
	}
	return nil
}

func (r *typedReader) badValue(bad *valueError) error {
	return r.out.badValue(fmt.Sprintf("%s row %d", r.name, bad.row), bad.column, bad.error)
}
