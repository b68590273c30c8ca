package admin

import (
	"cmp"
	"context"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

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
