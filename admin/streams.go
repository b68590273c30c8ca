package admin

import (
	"context"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// ForgetStreams removes stream ids from the table, which can hold at most schema.MaxStreams. Their rows stay, and it
// works on a held table. Forget only streams that have ended: a batch that is sent again afterwards is committed
// again. If the table lacks one of the ids, the error is ErrInvalid and none is forgotten.
func ForgetStreams(ctx context.Context, st store.Store, ids ...string) (schema.Commit, error) {
	if len(ids) == 0 {
		return schema.Commit{}, errs.Invalid("no stream is named to forget")
	}
	return describe(catalog.Forget(ctx, st, ids))
}
