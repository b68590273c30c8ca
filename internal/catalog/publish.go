package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Waivers are the checks that a publisher chooses to pass.
type Waivers struct {
	Force        bool // the key and row-loss guards
	DiscardNewer bool // the conflict with commits that changed the rows since the write began
}

// Publish commits a finished rebuild. If a commit already has, it returns that one.
func Publish(ctx context.Context, st store.Store, write Version, waive Waivers) (Version, error) {
	if write.Operation != schema.Rebuild {
		return Version{}, errs.Unsupported("write %s has operation %s", write.WriteID, write.Operation)
	}
	began := format.WriteBase(write.WriteID)
	return commit(ctx, st, func(base Version) (Version, error) {
		if write.TableID != "" && write.TableID != base.TableID || base.Version < began {
			return Version{}, errs.Conflict("the table was removed or replaced since write %s began", write.WriteID)
		}
		if published, found, err := base.commitOf(ctx, st, write.WriteID); found || err != nil {
			return published, err
		}
		next, err := base.follow(schema.Rebuild, write)
		if err != nil {
			return Version{}, err
		}
		return next, check(base, write, waive)
	})
}

// commitOf looks among v and its retained ancestors for the one that published a write.
func (v Version) commitOf(ctx context.Context, st store.Store, writeID string) (_ Version, found bool, _ error) {
	began := format.WriteBase(writeID)
	if v.RowsVersion <= began {
		return Version{}, false, nil
	}
	since, err := v.History(ctx, st, began)
	if i := slices.IndexFunc(since, func(version Version) bool { return version.WriteID == writeID }); i >= 0 {
		return since[i], true, nil
	}
	return Version{}, false, err
}

// check refuses a rebuild of a held table, one that would discard newer rows, and those that are most often mistakes.
func check(base, write Version, waive Waivers) error {
	refusal := Refusal{WriteID: write.WriteID}
	if base.Held {
		refusal.NeedsRelease = true
		refusal.add(false, "the table is held")
	}
	if began := format.WriteBase(write.WriteID); base.RowsVersion > began {
		refusal.NeedsDiscardNewer = true
		refusal.add(waive.DiscardNewer, "version %d changed the rows after this write began at version %d, "+
			"and this one would discard its rows", base.RowsVersion, began)
	}
	if base.Version > 0 && !slices.EqualFunc(base.Schema.Key, write.Schema.Key, schema.Column.Equal) {
		refusal.NeedsForce = true
		refusal.add(waive.Force, "it changes the key from (%s) to (%s), which needs force",
			describeKey(base.Schema.Key), describeKey(write.Schema.Key))
	}
	if before, after := base.Commit().Rows, write.Commit().Rows; 2*after < before {
		refusal.NeedsForce = true
		refusal.add(waive.Force, "it would leave %d rows of %d, and losing over half needs force", after, before)
	}
	if len(refusal.reasons) > 0 {
		return &refusal
	}
	return nil
}

// Refusal is a conflict that a waiver, or the release of a hold, would end. It matches ErrConflict.
type Refusal struct {
	WriteID string
	// What it would take to publish the write now, including what was already waived.
	NeedsForce, NeedsDiscardNewer, NeedsRelease bool

	reasons []string
}

func (r *Refusal) add(waived bool, reason string, args ...any) {
	if !waived {
		r.reasons = append(r.reasons, fmt.Sprintf(reason, args...))
	}
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("%v: %s; the write stays staged as %s", errs.ErrConflict, strings.Join(r.reasons, "; "), r.WriteID)
}

func (*Refusal) Unwrap() error { return errs.ErrConflict }

func describeKey(columns []schema.Column) string {
	parts := make([]string, len(columns))
	for i, column := range columns {
		parts[i] = column.Name + " " + column.Type.String()
	}
	return strings.Join(parts, ", ")
}
