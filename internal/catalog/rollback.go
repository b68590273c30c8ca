package catalog

import (
	"context"
	"slices"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// RollbackTerms are admin.RollbackOptions.
type RollbackTerms struct {
	From     int64
	To       int64
	Hold     bool
	HoldFrom int64
}

// Rollback commits the rows of the version numbered To or, for 0, those that were served before the current ones.
func Rollback(ctx context.Context, st store.Store, terms RollbackTerms) (Version, error) {
	var target Version // picked once, so that a retry does not go back further
	hold := holdWatch{from: terms.HoldFrom}
	return commitToExisting(ctx, st, func(base Version) (Version, error) {
		if terms.From != 0 && !base.hasRowsOf(terms.From) {
			return Version{}, errs.Conflict("the rollback is from version %d, but the table serves the rows of version %d", terms.From, base.RowsVersion)
		}
		if !base.Held {
			if err := hold.check(ctx, st, base); err != nil {
				return Version{}, err
			}
		}
		if target.Manifest == nil {
			picked, err := base.RollbackTarget(ctx, st, terms.To)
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
			next.Restored = target.Version
			next.Held = base.Held || terms.Hold || terms.HoldFrom != 0
		}
		return next, err
	})
}

// hasRowsOf reports whether a version is v, or an earlier one since which the rows have not changed.
func (v Version) hasRowsOf(number int64) bool { return v.RowsVersion <= number && number <= v.Version }

// RollbackTarget reads the version that Rollback would restore.
func (v Version) RollbackTarget(ctx context.Context, st store.Store, to int64) (Version, error) {
	if to != 0 {
		return v.Ancestor(ctx, st, to)
	}
	// Going back one step from a rollback would restore what it rejected, so step back from the version that it restored.
	origin, err := v.RowsOrigin(ctx, st, v.Version)
	for err == nil && origin.Restored != 0 {
		origin, err = v.RowsOrigin(ctx, st, origin.Restored)
	}
	if err != nil {
		return Version{}, err
	}
	return v.RowsBefore(ctx, st, origin)
}

// SetHold commits a hold or a release. If the table is already in that state, it returns the current version as
// Unchanged. Unless from is 0, it refuses to undo a hold or release that came after that version.
func SetHold(ctx context.Context, st store.Store, held bool, from int64) (Version, error) {
	operation := schema.Release
	if held {
		operation = schema.Hold
	}
	hold := holdWatch{from: from}
	return commitToExisting(ctx, st, func(base Version) (Version, error) {
		if base.Held == held {
			return base.AsFound(), nil
		}
		if err := hold.check(ctx, st, base); err != nil {
			return Version{}, err
		}
		next, err := base.follow(operation, base)
		if err == nil {
			next.Held = held
		}
		return next, err
	})
}

// holdWatch stops an operator from undoing a hold or release that they have not seen.
type holdWatch struct {
	from int64 // the version that was seen; 0 checks nothing
	// searched lets a retry read only the commits that are new, or it might never catch up with a busy table.
	searched int64
}

// check fails unless the hold has stayed the same in every retained version since the one seen. Expiry cannot hide a
// hold, since no version expires while the table is held.
func (w *holdWatch) check(ctx context.Context, st store.Store, base Version) error {
	if w.from == 0 {
		return nil
	}
	if w.from < 0 || w.from > base.Version {
		return errs.Conflict("the change is from version %d, but the table is at version %d", w.from, base.Version)
	}
	since, err := base.History(ctx, st, max(w.from-1, w.searched))
	if err != nil {
		return err
	}
	w.searched = base.Version
	other := slices.IndexFunc(since, func(v Version) bool { return v.Held != base.Held })
	switch {
	case other >= 0 && base.Held:
		return errs.Conflict("the release is from version %d, but version %d has held the table since", w.from, since[other].Version+1)
	case other >= 0:
		return errs.Conflict("the hold is from version %d, but version %d has released the table since", w.from, since[other].Version+1)
	case base.Held && base.ResetVersion > w.from: // a manifest does not tell whether its rollback asked for the hold
		return errs.Conflict("the release is from version %d, but version %d has rolled the table back since, and may rely on the hold", w.from, base.ResetVersion)
	default:
		return nil
	}
}
