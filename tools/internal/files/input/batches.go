package input

import (
	"context"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// batchFormat reads a file that has a schema, by way of Arrow's record batches.
type batchFormat struct {
	*file
	title   string
	open    func(context.Context, *io.SectionReader) (*batches, error)
	columns []*column
}

// batches is an open Parquet or Arrow file.
type batches struct {
	schema  *arrow.Schema
	note    string
	scratch *file // if not nil, may have a spool to drop
	// next returns a batch, lent until the next call, or nil at the end; and the share of the file that is done.
	next func() (batch arrow.RecordBatch, done float64, err error)
}

// guard runs a step that decodes the file. Arrow's libraries may panic at damage, and so may their arrays.
func (f *batchFormat) guard(step func() error) (err error) {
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

func (f *batchFormat) withBatches(ctx context.Context, use func(*batches) error) error {
	return f.withBytes(func(stored *io.SectionReader) error {
		var opened *batches
		err := f.guard(func() (err error) {
			opened, err = f.open(ctx, stored)
			return err
		})
		if err != nil {
			return err
		}
		if opened.scratch != nil {
			defer func() { _ = opened.scratch.dropSpool() }() // only a failure leaves one
		}
		return use(opened)
	})
}

func (f *batchFormat) survey(pass *pass, columns *columnSet, notes *notes) error {
	return f.withBatches(pass.ctx, func(b *batches) error {
		if b.note != "" {
			notes.addForFile("%s %s", f.name, b.note)
		}
		return f.guard(func() error { return f.declare(b.schema.Fields(), columns) })
	})
}

func (f *batchFormat) declare(fields []arrow.Field, columns *columnSet) (err error) {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	if f.columns, err = columns.addDistinct(names, f.name); err != nil {
		return err
	}
	for i, field := range fields {
		c, values := f.columns[i], arrowconv.ValueType(field.Type)
		own, err := arrowconv.Column(field)
		switch c.Nullable = c.Nullable || field.Nullable || own.Nullable; {
		case err != nil && countsTime(values):
			c.problem = errs.Invalid("%s: %w; pass --type %s=int64 to keep its count of that unit", f.name, err, c.Name)
		case err != nil:
			return errs.Invalid("%s: %w; cast or drop it where the file is written", f.name, err)
		case values.ID() != arrow.NULL:
			c.declare(own.Type, f.name)
		}
	}
	return nil
}

func countsTime(dt arrow.DataType) bool {
	return dt.ID() == arrow.TIME32 || dt.ID() == arrow.TIME64 || dt.ID() == arrow.DURATION
}

// storedColumns returns the types in which to take the file's values, before any are converted.
func (f *batchFormat) storedColumns(fields []arrow.Field) ([]schema.Column, error) {
	if len(fields) != len(f.columns) {
		return nil, f.changed()
	}
	stored := make([]schema.Column, len(fields))
	for i, field := range fields {
		wanted, values := f.columns[i].Type.Kind, arrowconv.ValueType(field.Type)
		if countsTime(values) || values.ID() == arrow.TIMESTAMP && wanted == schema.Int64 {
			field.Type = arrow.PrimitiveTypes.Int64
		}
		var err error
		if stored[i], err = arrowconv.Column(field); err != nil {
			return nil, err
		}
		if stored[i].Type.Kind == schema.String && wanted == schema.Binary {
			stored[i].Type.Kind = schema.Binary
		}
	}
	return stored, nil
}

func (f *batchFormat) read(pass *pass, out *emitter) error {
	return f.withBatches(pass.ctx, func(b *batches) error {
		stored, err := f.storedColumns(b.schema.Fields())
		if err != nil {
			return err
		}
		decoder := &arrowconv.Decoder{Columns: stored, DropNanos: f.settings.DropNanos}
		converts := make([]bool, len(stored))
		for i, c := range f.columns {
			converts[i] = !stored[i].Type.Equal(c.Type)
		}
		for {
			var rows int
			var done float64
			var batch arrow.RecordBatch
			err := f.guard(func() (err error) {
				if batch, done, err = b.next(); batch == nil || err != nil {
					return err
				}
				rows = int(batch.NumRows())
				return decoder.Reset(batch)
			})
			if batch == nil || err != nil {
				return err
			}
			for i := range rows {
				if err := f.guard(func() error { return f.setRow(out, decoder, converts, i) }); err != nil {
					return err
				}
				if err := out.emit(); err != nil {
					return err
				}
			}
			if err := pass.reach(int64(done * float64(f.size))); err != nil {
				return err
			}
		}
	})
}

func (f *batchFormat) setRow(out *emitter, decoder *arrowconv.Decoder, converts []bool, i int) error {
	where := func() string { return fmt.Sprintf("%s row %d", f.name, out.part.rows+1) }
	row, name, err := decoder.Row(i)
	if err != nil {
		return out.badValue(where(), name, err)
	}
	for i, c := range f.columns {
		if !converts[i] {
			out.row[c.at] = row[i]
		} else if out.row[c.at], err = out.parserFor(c).Convert(row[i], &decoder.Columns[i].Type, &c.Type); err != nil {
			return out.badValue(where(), c.Name, err)
		}
	}
	return nil
}

func (*batchFormat) line(int64) int64 { return 0 }
