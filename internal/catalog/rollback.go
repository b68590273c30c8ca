package catalog

import (
	"cmp"
	"context"
	"slices"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// RollbackTerms are admin.RollbackOptions.
type RollbackTerms struct {
	From     int64
	To       int64
	Hold     bool
	HoldFrom int64

	FromEdition string
	ToEdition   string
}

func (t *RollbackTerms) check() error {
	if t.To != 0 && t.ToEdition != "" {
		return errs.Invalid("the rollback is to both version %d and edition %s: give one", t.To, t.ToEdition)
	}
	if t.FromEdition != "" {
		return format.CheckEdition(t.FromEdition)
	}
	return nil
}

// checkFrom refuses a base that is not what the caller saw.
func (t *RollbackTerms) checkFrom(base Version) error {
	switch {
	case t.From != 0 && !base.hasRowsOf(t.From):
		return errs.Conflict("the rollback is from version %d, but the table serves the rows of version %d", t.From, base.RowsVersion)
	case t.FromEdition != "" && base.Edition() != t.FromEdition:
		return errs.Conflict("the rollback is from edition %s, but the table is at version %d, whose edition is %s",
			t.FromEdition, base.Version, cmp.Or(base.Edition(), "unset"))
	default:
		return nil
	}
}

// target reads the version to restore.
func (t *RollbackTerms) target(ctx context.Context, st store.Store, base Version) (target Version, err error) {
	if t.ToEdition != "" {
		target, err = base.OfEdition(ctx, st, t.ToEdition)
	} else {
		target, err = base.RollbackTarget(ctx, st, t.To)
	}
	if err != nil {
		return Version{}, err
	}
	// Otherwise a retry would pass checkFrom again, and go back twice.
	if t.FromEdition != "" && target.Edition() == t.FromEdition {
		return Version{}, errs.Conflict("the rollback is from edition %s, but would restore version %d, which has it too: name the edition to restore",
			t.FromEdition, target.Version)
	}
	// Readers would refuse a version that does not open, and go on serving the bad one.
	return target, newSurvey(st, nil).readLayers(ctx, []Version{target})
}

// Rollback commits the rows of the version that the terms name or, by default, those that were served before the current ones.
func Rollback(ctx context.Context, st store.Store, terms RollbackTerms) (Version, error) {
	if err := terms.check(); err != nil {
		return Version{}, err
	}
	var target Version // picked once, so that a retry does not go back further
	hold := holdWatch{from: terms.HoldFrom}
	return commitToExisting(ctx, st, func(base Version) (Version, error) {
		if err := terms.checkFrom(base); err != nil {
			return Version{}, err
		}
		if !base.Held {
			if err := hold.check(ctx, st, base); err != nil {
				return Version{}, err
			}
		}
		if target.Manifest == nil {
			picked, err := terms.target(ctx, st, base)
			if err != nil {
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
