package reader

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/format"
)

// Key is a key, or its leading columns: one value for each.
type Key []any

// Rows reads a table with keys of type K and rows of type R.
type Rows[K, R any] struct {
	*binding
	source *atomic.Pointer[engine.Version]
	closed error  // what to say once source is nil
	table  *Table // nil at a snapshot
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
	t.mu.Lock()
	defer t.mu.Unlock()
	version := t.current.Load()
	if version == nil {
		return nil, errTableClosed
	}
	if err := new(call[K, R]).bind(version.Schema, columns); err != nil {
		return nil, err
	}
	// Named columns bind one query, often a stranger's, so they do not get to hold the table back.
	t.bindings[reflect.TypeFor[call[K, R]]()] = func(s *format.Schema) error { return new(call[K, R]).bind(s, nil) }
	return &Rows[K, R]{&binding{columns: slices.Clone(columns)}, &t.current, errTableClosed, t}, nil
}

// At returns a Rows that reads a snapshot's version.
func (r *Rows[K, R]) At(s *Snapshot) *Rows[K, R] {
	return &Rows[K, R]{r.binding, &s.open, errSnapshotClosed, nil}
}

// Select returns a Rows that reads other columns, as if Bind had named them. They are checked by each call,
// against its own version.
func (r *Rows[K, R]) Select(columns ...string) *Rows[K, R] {
	selected := *r
	selected.binding = &binding{columns: slices.Clone(columns)}
	return &selected
}

// Get returns the row with a key, and whether there is one.
func (r *Rows[K, R]) Get(ctx context.Context, key K) (row R, found bool, err error) {
	var again retry
	for {
		if found, err = r.get(ctx, key, &row); err == nil || !again.mends(ctx, r.table, err) {
			return row, found, err
		}
	}
}

func (r *Rows[K, R]) get(ctx context.Context, key K, row *R) (found bool, err error) {
	c, err := r.begin(ctx)
	if err != nil {
		return false, err
	}
	defer c.end(&err)
	if found, err = c.read(ctx, key, false); found {
		*row = c.rows[0]
	}
	return found, err
}

// View lends the row with a key to fn, and returns whether there is one, and fn's error.
// With a row of bools, numbers, times and []byte fields, it allocates nothing, unless the table is on a server.
func (r *Rows[K, R]) View(ctx context.Context, key K, fn func(*R) error) (found bool, err error) {
	var again retry
	for {
		if found, err = r.view(ctx, key, fn); err == nil || found || !again.mends(ctx, r.table, err) {
			return found, err
		}
	}
}

func (r *Rows[K, R]) view(ctx context.Context, key K, fn func(*R) error) (found bool, err error) {
	c, err := r.begin(ctx)
	if err != nil {
		return false, err
	}
	defer c.end(&err)
	if found, err = c.read(ctx, key, true); !found {
		return false, err
	}
	c.inCallersCode = true
	err = fn(&c.rows[0])
	c.inCallersCode = false
	if cut := c.lookups[0].Intact(); cut != nil {
		return true, cut // fn saw zeros, and its own error is only a symptom
	}
	return true, err
}
