package catalog

import (
	"context"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Rollback commits the rows of the version numbered to or, for 0, those that were served before the current ones.
// Unless from is 0, that version's rows must be the current ones.
func Rollback(ctx context.Context, st store.Store, from, to int64, hold bool) (Version, error) {
	var target Version // picked once: a redo must not go back further
	return amend(ctx, st, func(base Version) (Version, error) {
		if from != 0 && (from < base.RowsVersion || from > base.Version) {
			return Version{}, errs.Conflict("the rollback is from version %d, but the table serves the rows of version %d", from, base.RowsVersion)
		}
		if target.Manifest == nil {
			picked, err := base.RollbackTarget(ctx, st, to)
			if err != nil {
				return Version{}, err
			}
			// Readers would refuse a version that does not open, and go on serving the bad one.
			if err := newSurvey(st, nil).readLayers(ctx, []Version{picked}); err != nil {
				return Version{}, err
			}
			target = picked
		}
		next, err := base.follow(schema.Rollback, target)
		if err == nil {
			next.Restored, next.Held = target.Version, base.Held || hold
		}
		return next, err
	})
}

// RollbackTarget reads the version that Rollback would restore.
func (v Version) RollbackTarget(ctx context.Context, st store.Store, to int64) (Version, error) {
	if to != 0 {
		return v.Ancestor(ctx, st, to)
	}
	// What came just before a rollback is what it rejected, so go back from the version that it restored.
	origin, err := v.RowsOrigin(ctx, st, v.Version)
	for err == nil && origin.Restored != 0 {
		origin, err = v.RowsOrigin(ctx, st, origin.Restored)
	}
	if err != nil {
		return Version{}, err
	}
	return v.RowsBefore(ctx, st, origin)
}

// SetHold commits a hold or a release. If the table is already as asked, it returns the current version.
func SetHold(ctx context.Context, st store.Store, held bool) (Version, error) {
	operation := schema.Release
	if held {
		operation = schema.Hold
	}
	return amend(ctx, st, func(base Version) (Version, error) {
		if base.Held == held {
			return base, nil
		}
		next, err := base.follow(operation, base)
		if err == nil {
			next.Held = held
		}
		return next, err
	})
}
