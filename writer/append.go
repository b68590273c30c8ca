package writer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/layers"
	"github.com/cistern/cistern/schema"
)

// bindTo is bind for an append. The rows' columns take the table's letter case and nullability.
func (w *Writer[R]) bindTo(table *format.Schema) error {
	w.options.inheritKey(table)
	err := w.bind()
	if err == nil {
		err = w.conform(table)
	}
	if err != nil {
		return fmt.Errorf("cannot append: %w", err)
	}
	return nil
}

// conform adapts the rows' schema to the table's, and checks that they can then be appended.
func (w *Writer[R]) conform(table *format.Schema) (err error) {
	given := w.schema
	columns := slices.Clone(given.Columns)
	exact := given.SlotsIn(table)
	var recoded []int // slots whose nested values differ from the table's in what may be null
	for at, slot := range given.Slots {
		match := exact[slot]
		if match < 0 { // match in any letter case, unless another of the rows' columns matches exactly
			if match, err = table.Slot(columns[at].Name); err != nil || slices.Contains(exact, match) {
				continue
			}
		}
		known := &table.Stored[match]
		columns[at].Name = known.Name
		columns[at].Nullable = known.Nullable
		if t := &columns[at].Type; !t.Equal(known.Type) && format.SameButForNulls(*t, known.Type) {
			*t = known.Type
			recoded = append(recoded, slot)
		}
	}
	if w.schema, err = given.WithColumns(columns); err != nil {
		return err
	}
	if len(recoded) > 0 {
		w.encode = recoding(w.encode, recoded, given, w.schema)
	}
	_, err = table.Extend(w.schema)
	return err
}

// recoding wraps encode to convert the nested values in some slots from one schema's types to another's.
func recoding[R any](encode bind.Encoder[R], slots []int, from, to *format.Schema) bind.Encoder[R] {
	return func(rows []R, i int, dst cell.Row) error {
		err := encode(rows, i, dst)
		for _, slot := range slots {
			if err != nil {
				break
			}
			if dst[slot], err = bind.Cell(cell.Value(&dst[slot], &from.Stored[slot].Type), &to.Stored[slot]); err != nil {
				err = &bind.ColumnError{Column: to.Stored[slot].Name, Err: err}
			}
		}
		return err
	}
}

// compactAfter merges the newest layers, if an append has made that worth while.
func (w *Writer[R]) compactAfter(ctx context.Context, appended catalog.Version) {
	if from, to := layers.AfterAppend(appended.Layers); from == to || w.options.NoCompact {
		return
	}
	work := w.work()
	work.OnProgress = w.options.OnProgress
	merged, err := work.Compact(ctx, layers.AfterAppend)
	switch {
	case w.options.OnCompact == nil || merged.Unchanged || errors.Is(err, catalog.ErrLayersReplaced): // another writer got there first
	case merged.Manifest == nil:
		w.options.OnCompact(schema.Commit{}, err)
	default:
		w.options.OnCompact(merged.Commit(), err)
	}
}
