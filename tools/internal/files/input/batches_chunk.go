package input

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/parquetcols"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// typedChunk is a slice of a Parquet or Arrow file.
type typedChunk struct {
	file  *typedReader
	slice *arrowconv.Slice

	stored    *batch.Vectors // in the file's types
	converted *batch.Vectors // has the memory of the columns whose settled types differ
	rows      *batch.Vectors // lent by those two
	err       error          // of the row after them
}

// reset keeps the chunk's memory if it suits the file.
func (c *typedChunk) reset(file *typedReader, slice *arrowconv.Slice) {
	if c.file != file {
		c.converted = nil
	}
	c.file = file
	c.slice = slice
	if c.stored == nil || !holdAlike(c.stored, file.slicer.Columns) {
		c.stored = batch.VectorsOf(file.slicer.Columns)
		c.rows = c.stored.Empty()
	}
}

func holdAlike(vectors *batch.Vectors, columns []schema.Column) bool {
	return slices.EqualFunc(vectors.Columns, columns, func(v batch.Vector, c schema.Column) bool {
		return (v.Offsets != nil) == cell.IsBytes(&c.Type)
	})
}

func (c *typedChunk) decode() {
	before := c.slice.Before()
	c.err = c.slice.Read(c.stored)
	rows := c.stored.Len()
	for i, settled := range c.file.columns {
		from := &c.file.slicer.Columns[i].Type
		vector := &c.stored.Columns[i].Vector
		if !keepsCells(from, &settled.Type) {
			var err error
			if vector, err = c.convert(i, rows); err != nil {
				rows = vector.Len()
				c.err = &arrowconv.ValueError{Row: before + int64(rows) + 1, Column: settled.Name, Err: err}
			}
		}
		c.rows.Columns[i].Vector = *vector
	}
	c.rows.SetLen(rows)
}

// keepsCells reports whether every value of one type is held in the same way by another.
func keepsCells(from, to *schema.Type) bool {
	widens := schema.Int8 <= from.Kind && from.Kind <= to.Kind && to.Kind <= schema.Int64
	return widens || from.Equal(*to)
}

// convert gives the first values of a column their settled type, up to one that cannot have it.
func (c *typedChunk) convert(column, rows int) (*cell.Vector, error) {
	if c.converted == nil {
		c.converted = vectorsOf(c.file.columns)
	}
	settled := c.file.columns[column]
	parser := text.Parser{Spelling: settled.spelling, Exact: settled.exact, Nulls: c.file.settings.Nulls}
	src := &c.stored.Columns[column].Vector
	dst := &c.converted.Columns[column].Vector
	dst.Truncate(0)
	for row := range rows {
		value, err := parser.Convert(src.Cell(row), &c.file.slicer.Columns[column].Type, &settled.Type)
		if err != nil {
			return dst, err
		}
		dst.AppendCell(&value)
		parser.Reset()
	}
	return dst, nil
}

func (c *typedChunk) finish(out *emitter) error {
	if err := c.emit(out); err != nil {
		return err
	}
	return c.file.release()
}

// emit hands on the rows that are decoded, and then the rest of the slice.
func (c *typedChunk) emit(out *emitter) error {
	for {
		if err := out.emit(c.file.columns, c.rows); err != nil {
			return err
		}
		if c.err != nil {
			return c.file.explain(c.err, out)
		}
		if c.slice.Done() {
			c.slice = nil // or a spare chunk would keep a record batch alive
			return nil
		}
		c.decode()
	}
}

// explain words the error of a slice.
func (r *typedReader) explain(err error, out *emitter) error {
	if failed, ok := errors.AsType[*parquetcols.ReadError](err); ok {
		err = failed.Err
	}
	bad, ok := errors.AsType[*arrowconv.ValueError](err)
	switch {
	case !ok:
		return r.damaged(r.title, err)
	case errors.Is(err, parquetcols.ErrLegacyCalendar):
		return errs.Invalid("%s %w; read the file with Spark 3.1 or later and write it again, with "+
			"spark.sql.parquet.datetimeRebaseModeInWrite and int96RebaseModeInWrite set to CORRECTED", r.name, err)
	case errors.Is(err, parquetcols.ErrInfinity):
		return errs.Invalid("%s %w; %s", r.name, err, castOrDrop)
	}
	return out.badValue(fmt.Sprintf("%s row %d", r.name, bad.Row), bad.Column, bad.Err)
}
