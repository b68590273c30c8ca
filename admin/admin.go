// Package admin inspects and checks a table's versions, publishes and rolls them back, deletes rows, merges layers,
// and collects old versions. Its errors are those of packages reader and writer.
//
// A call that commits and fails with ErrCommitUnknown returns the commit that may have landed: look for its write
// id in History. After any other error it has committed nothing, unless it says otherwise. Options may be nil.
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

// RollbackOptions configure Rollback.
type RollbackOptions struct {
	// From, unless 0, makes the rollback conflict if the rows have changed since that version. With it, a retry
	// cannot go back twice, and a fix that has just landed is not undone.
	From int64
	// To is the version to restore. By default it is the one whose rows were served before the current rows first
	// were. So a second rollback goes further back, and never to what the first rejected.
	To int64
	// Hold also holds the table, in the same commit.
	Hold bool
	// HoldFrom, unless 0, is Hold with the check of SetHoldFrom: it undoes no release that came after that version.
	HoldFrom int64
	// FromEdition, unless "", makes the rollback conflict unless it takes the table from that edition to another, or to none.
	FromEdition string
	// ToEdition, in place of To, restores the version that "edition=NAME" stands for.
	ToEdition string
}

// Rollback commits a new version with an earlier one's rows, columns, key and metadata. It copies no data. It
// works on a held table, and leaves it held. If no version to restore is retained, the error is ErrNoVersion.
//
// It restores that version's edition too, and so takes the table's group back with it. It cannot see the group's other
// tables: if one of them does not retain the edition, the group goes further back, or has none to serve.
func Rollback(ctx context.Context, st store.Store, options *RollbackOptions) (schema.Commit, error) {
	return describe(catalog.Rollback(ctx, st, catalog.RollbackTerms(*cmp.Or(options, &RollbackOptions{}))))
}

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

func describe(version catalog.Version, err error) (schema.Commit, error) {
	if version.Manifest == nil {
		return schema.Commit{}, err
	}
	return version.Commit(), err
}
