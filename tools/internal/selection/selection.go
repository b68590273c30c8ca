// Package selection reads the keys, bounds and columns that a user asks for, alike on the command line and over HTTP.
package selection

import (
	"fmt"
	"slices"

	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
)

// ParseKey fills dst, which is no longer than the key's columns, with what value reads for each.
func ParseKey(dst cell.Row, columns []schema.Column, value func(i int, t *schema.Type) (cell.Cell, error)) (err error) {
	for i := range dst {
		if dst[i], err = value(i, &columns[i].Type); err == nil && dst[i].Null {
			err = errs.Invalid("a key is never null")
		}
		if err != nil {
			return fmt.Errorf("key column %q: %w", columns[i].Name, err)
		}
	}
	return nil
}

// AppendValues adds copies of a key's cells to dst, as package reader takes them.
func AppendValues(dst reader.Key, key cell.Row, columns []schema.Column) reader.Key {
	for i := range key {
		dst = append(dst, cell.Value(&key[i], &columns[i].Type))
	}
	return dst
}

// Cell undoes cell.Value. It may borrow the value's bytes, and panics if the value is not of the type.
func Cell(value any, t *schema.Type) cell.Cell {
	c, err := bind.Cell(value, &schema.Column{Type: *t})
	if err != nil {
		panic(err)
	}
	return c
}

// Slots returns where a schema stores some of its columns.
func Slots(s *format.Schema, columns []schema.Column) ([]int, error) {
	slots := make([]int, len(columns))
	for i := range columns {
		slot, err := s.Slot(columns[i].Name)
		if err != nil {
			return nil, err
		}
		slots[i] = slot
	}
	return slots, nil
}

// Columns returns the named columns or, with none named, all.
func Columns(all []schema.Column, names []string) (chosen []schema.Column, err error) {
	if len(names) == 0 {
		return all, nil
	}
	taken := make([]bool, len(all))
	for _, name := range names {
		at, err := schema.Find(all, name)
		if err != nil {
			return nil, err
		}
		if taken[at] {
			return nil, errs.Invalid("%q is named twice", name)
		}
		chosen = append(chosen, all[at])
		taken[at] = true
	}
	return slices.Clip(chosen), nil
}
