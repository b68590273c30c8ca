package reader

import (
	"reflect"
	"slices"
	"sync"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/internal/table"
)

// Key is a []any that has a key, or its leading columns: one value for each.
type Key = query.Key

// Rows reads a table with keys of type K and rows of type R.
type Rows[K, R any] struct {
	*binding
	head  table.Head
	table *table.Table
}

// binding is what a Rows shares with those that At makes of it.
type binding struct {
	columns []string
	calls   sync.Pool
}

// Bind checks K and R against the table, which from now on refuses any version that would break the two
// types; named columns do not hold it back. Bind once and keep the result.
//
// K is a scalar, a struct with a field for each key column, or Key. R is a struct, whose fields choose the
// columns to read, or else map[string]any or []any, which read the named columns or, with none named, all.
// A field binds to the column that its `cistern` tag or its own name gives; with the tag option "optional"
// there need be none. A field may be wider than its column. A null needs a field that can be nil.
func Bind[K, R any](t *Table, columns ...string) (*Rows[K, R], error) {
	now := func(s *format.Schema) error { return new(call[K, R]).bind(s, columns) }
	// Named columns bind one query, often a stranger's, so they do not get to hold the table back.
	later := func(s *format.Schema) error { return new(call[K, R]).bind(s, nil) }
	if err := t.untyped().Require(reflect.TypeFor[call[K, R]](), now, later); err != nil {
		return nil, err
	}
	return &Rows[K, R]{&binding{columns: slices.Clone(columns)}, t.untyped().Head(), t.untyped()}, nil
}

// At returns a Rows that reads a snapshot's version. The snapshot may come from any handle of the same table.
// If it is of another table, every read fails with ErrInvalid.
func (r *Rows[K, R]) At(s *Snapshot) *Rows[K, R] {
	return &Rows[K, R]{r.binding, r.table.HeadAt(s.untyped()), r.table}
}

// Select returns a Rows that reads other columns, as if Bind had named them. They are checked by each call,
// against its own version.
func (r *Rows[K, R]) Select(columns ...string) *Rows[K, R] {
	selected := *r
	selected.binding = &binding{columns: slices.Clone(columns)}
	return &selected
}
