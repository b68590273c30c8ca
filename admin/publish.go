package admin

import (
	"cmp"
	"context"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/layers"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// PublishOptions waive Publish's checks. None overrides a hold, or revives a write that has expired.
type PublishOptions struct {
	// Force publishes a rebuild that a guard refuses, as writer.Options.Force does.
	Force bool
	// DiscardNewer publishes a write although the rows changed after it began. Those rows stop being served.
	DiscardNewer bool
	// From, unless 0, is the version that you saw: a rebuild is refused if the rows have changed since, whatever
	// is waived. An append or a delete undoes no commit, and ignores it.
	From int64
}

// Publish makes a staged write the table's next version. If a retained commit has already published it, Publish
// returns that commit, marked Unchanged: a later one may have replaced its rows. An append or a delete needs no
// waiver, and always conflicts with a rebuild or a rollback made since it began.
func Publish(ctx context.Context, st store.Store, writeID string, options *PublishOptions) (schema.Commit, error) {
	write, err := catalog.LoadWrite(ctx, st, writeID)
	if err != nil {
		return schema.Commit{}, err
	}
	if write.Unpublishable {
		return schema.Commit{}, errs.Conflict("write %s is not staged: only the process that made this %s could commit it", writeID, write.Operation)
	}
	waive := catalog.Waivers(*cmp.Or(options, &PublishOptions{}))
	published, err := layers.Work{Store: st}.Publish(ctx, write, waive, nil)
	if published.PublishedEarlier {
		published = published.AsFound()
	}
	return describe(published, err)
}
