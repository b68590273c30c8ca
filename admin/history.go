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

// Staged returns the finished writes that have been neither published nor expired, newest first.
func Staged(ctx context.Context, st store.Store) ([]schema.Commit, error) {
	paths, err := catalog.List(ctx, st, format.DataPrefix)
	if err != nil {
		return nil, err
	}
	return catalog.StagedAmong(ctx, st, catalog.FinishedWrites(paths))
}
