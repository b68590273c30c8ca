package admin

import (
	"context"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// SetHold holds or releases a table. While it is held only a rollback can change its rows: other writes are refused
// and stay staged, and GC lets nothing expire. Their retention starts at the release. If the table is already as asked,
// SetHold returns the current commit, marked Unchanged.
func SetHold(ctx context.Context, st store.Store, held bool) (schema.Commit, error) {
	return SetHoldFrom(ctx, st, held, 0)
}

// SetHoldFrom is SetHold for a caller who saw the version from. It conflicts if it would undo a later hold or
// release, or lift the hold from a later rollback. Other commits do not matter. A from of 0 checks nothing.
func SetHoldFrom(ctx context.Context, st store.Store, held bool, from int64) (schema.Commit, error) {
	return describe(catalog.SetHold(ctx, st, held, from))
}
