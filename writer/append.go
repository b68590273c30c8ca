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
			w.recoded = append(w.recoded, slot)
		}
	}
	if w.schema, err = given.WithColumns(columns); err != nil {
		return err
	}
	w.given = given
	_, err = table.Extend(w.schema)
	return err
}

// recode converts the row's nested values from the types that they were given in to the table's.
func (w *Writer[R]) recode() (err error) {
	for _, slot := range w.recoded {
		column := &w.schema.Stored[slot]
		if w.row[slot], err = bind.Cell(cell.Value(&w.row[slot], &w.given.Stored[slot].Type), column); err != nil {
			return &bind.ColumnError{Column: column.Name, Err: err}
		}
	}
	return nil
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
