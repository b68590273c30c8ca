package catalog

import (
	"context"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// DropsAfter returns the last version whose changes a commit keeps: the one that a rollback restored, the one at which
// a rebuild began, or for any other commit its parent.
func DropsAfter(commit schema.Commit) int64 {
	switch {
	case !commit.Unchanged && commit.Operation == schema.Rollback:
		return commit.Restored
	case !commit.Unchanged && commit.Operation == schema.Rebuild:
		return format.WriteBase(commit.WriteID)
	default:
		return commit.Version - 1
	}
}

// RowChanges returns the commits that changed the rows after one version and up to another, newest first.
// complete is false if some of those versions have expired.
func RowChanges(ctx context.Context, st store.Store, after, through int64) (commits []schema.Commit, complete bool, _ error) {
	if through <= after {
		return nil, true, nil
	}
	versions, err := ReadCurrent(ctx, st, func(current Version) ([]Version, error) {
		complete = after+1 >= current.Oldest
		return current.between(ctx, st, after, through)
	})
	for _, version := range versions {
		if version.RowsVersion == version.Version {
			commits = append(commits, version.Commit())
		}
	}
	return commits, complete && err == nil, err
}

// between returns the retained versions in (after, through], newest first.
func (v Version) between(ctx context.Context, st store.Store, after, through int64) ([]Version, error) {
	if through < v.Oldest {
		return nil, nil
	}
	top, err := v.Ancestor(ctx, st, through)
	if err != nil {
		return nil, err
	}
	return top.History(ctx, st, max(after, v.Oldest-1))
}
