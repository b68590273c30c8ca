package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// inheritFromTable makes the input use the key and the types of the table, if there is one.
func (b *build) inheritFromTable(base catalog.Version) error {
	w := &b.writer
	b.input.Append = w.Append
	if base.Version > 0 {
		b.input.Table = base.Schema.Columns
		if len(w.Key) == 0 {
			w.Key = format.Names(base.Schema.Key)
		}
	}
	b.input.Key = w.Key
	isRowNumber := func(name string) bool { return b.input.RowNumber != "" && strings.EqualFold(name, b.input.RowNumber) }
	switch {
	case len(w.Key) == 0:
		return errs.Invalid("there is no table in %s to take the key from: give --key to make one", b.to)
	case w.Append && slices.ContainsFunc(w.Key, isRowNumber):
		return errs.Invalid("--row-number would start key column %q at 1 in every append, and so replace earlier rows: "+
			"put a key in the input, or build the table from all the inputs at once", b.input.RowNumber)
	default:
		return nil
	}
}

// checkKey refuses a key column that is missing or has the wrong type. The writer would too, but its error could not
// name the file or the flag.
func (b *build) checkKey(columns []schema.Column, paths []string) error {
	origin := "the table's key"
	if b.flags.Changed("key") {
		origin = "--key"
	}
	for _, name := range b.writer.Key {
		at, err := schema.Find(columns, name)
		if err != nil {
			return fmt.Errorf("%s: %s: %w", origin, describeInputs(paths), err)
		}
		if column := columns[at]; !column.Type.Kind.CanBeKey() && !column.Type.Kind.Nested() {
			return errs.Invalid("key column %q is a %s, which a key cannot be: pass %s if its values are whole numbers, or else %s",
				column.Name, column.Type, text.TypeFlag(column.Name, "int64"), text.TypeFlag(column.Name, "string"))
		}
	}
	return nil
}
