package admin

import (
	"context"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// History returns the commits that the table retains, newest first.
func History(ctx context.Context, st store.Store) ([]schema.Commit, error) {
	return catalog.ReadCurrent(ctx, st, func(current catalog.Version) (commits []schema.Commit, _ error) {
		history, err := current.History(ctx, st, 0)
		for _, version := range history {
			commits = append(commits, version.Commit())
		}
		return commits, err
	})
}

// Dropped returns the changes of rows that a commit undid, newest first: for a rollback, all those after the version
// that it restored, and for a rebuild, all those after it began. complete is false if some may have expired since.
func Dropped(ctx context.Context, st store.Store, commit schema.Commit) (dropped []schema.Commit, complete bool, _ error) {
	return catalog.RowChanges(ctx, st, catalog.DropsAfter(commit), commit.Version-1)
}

// Staged returns the finished writes that have been neither published nor expired, newest first.
func Staged(ctx context.Context, st store.Store) ([]schema.Commit, error) {
	paths, err := catalog.List(ctx, st, format.DataPrefix)
	if err != nil {
		return nil, err
	}
	return catalog.StagedAmong(ctx, st, catalog.FinishedWrites(paths))
}
