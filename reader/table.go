package reader

import (
	"cmp"
	"context"

	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Table is an open table. It moves to each new version by itself, or with its Group, unless that would break a Bind.
type Table table.Table

func (t *Table) untyped() *table.Table { return (*table.Table)(t) }

// Open reads the pointer, the manifest and each layer's range index, in two round trips whatever the table's size, or
// three for a version that is named, or whose pointer does not name its range indexes.
// The files of a store.Mappable, such as a store.Dir, are mapped into memory as they are needed, up to 32,768 in a
// process; any others are read by ranges, through the caches. options may be nil.
func Open(ctx context.Context, st store.Store, options *Options) (*Table, error) {
	t, err := table.Open(ctx, st, cmp.Or(options, &Options{}).untyped())
	return (*Table)(t), err
}

// Info describes the version being served. To be sure that reads see that one, use a Snapshot's.
func (t *Table) Info() (schema.Info, error) { return t.untyped().Info() }

// Refresh moves to the version that the pointer names now, once that is warm: see Options.Warm. If it fails, the
// old one keeps serving. On a pinned table it does nothing, and on a table of a Group it refreshes the group.
func (t *Table) Refresh(ctx context.Context) error { return t.untyped().Refresh(ctx) }

// Close stops following the pointer, mirroring and prefetching, and waits for writes to CacheDir and the shared cache.
// Calls under way and open snapshots go on, and the last of them unmaps the files.
// On a table of a Group it does nothing: the group closes it.
func (t *Table) Close() error {
	t.untyped().Close()
	return nil
}
