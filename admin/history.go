package admin

import (
	"context"
	"errors"
	"slices"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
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
	finished := finishedWrites(paths)
	waiting, err := catalog.ReadCurrent(ctx, st, func(current catalog.Version) ([]string, error) {
		// A write at or above the watermark can only have been published after it, where every commit is retained.
		history, err := current.History(ctx, st, current.Watermark)
		published := make(map[string]bool, len(history))
		for _, version := range history {
			published[version.WriteID] = true
		}
		return slices.DeleteFunc(slices.Clone(finished), func(writeID string) bool {
			return published[writeID] || format.WriteBase(writeID) < current.Watermark
		}), err
	})
	if errors.Is(err, errs.ErrNoTable) {
		waiting = finished
	} else if err != nil {
		return nil, err
	}
	writes, err := loadWrites(ctx, st, waiting)
	var staged []schema.Commit
	for _, write := range writes {
		if !write.Unpublishable {
			staged = append(staged, write.Commit())
		}
	}
	slices.SortStableFunc(staged, func(a, b schema.Commit) int { return b.Time.Compare(a.Time) })
	return staged, err
}

// finishedWrites returns the ids of the writes whose range indexes are among paths.
func finishedWrites(paths []string) (writeIDs []string) {
	for _, path := range paths {
		if writeID := format.WriteOfRangeIndex(path); writeID != "" {
			writeIDs = append(writeIDs, writeID)
		}
	}
	return writeIDs
}

// loadWrites reads writes, leaving out those whose range index is gone or not yet whole.
func loadWrites(ctx context.Context, st store.Store, writeIDs []string) ([]catalog.Version, error) {
	writes, err := catalog.ReadEach(ctx, writeIDs, func(ctx context.Context, writeID string) (catalog.Version, error) {
		write, err := catalog.LoadWrite(ctx, st, writeID)
		if errors.Is(err, errs.ErrCorrupt) || errors.Is(err, errs.ErrNoVersion) {
			return catalog.Version{}, nil
		}
		return write, err
	})
	return slices.DeleteFunc(writes, func(write catalog.Version) bool { return write.Manifest == nil }), err
}
