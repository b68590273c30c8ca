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

// Publish commits a finished rebuild, append or delete. If a commit already has, it returns that one.
// batch is set if the write is a stream's.
func Publish(ctx context.Context, st store.Store, write Version, waive Waivers, batch *Batch) (Version, error) {
	if !slices.Contains([]schema.Operation{schema.Rebuild, schema.Append, schema.Delete}, write.Operation) {
		return Version{}, errs.Unsupported("write %s has operation %s", write.WriteID, write.Operation)
	}
	began := format.WriteBase(write.WriteID)
	// A redo looks only at the commits that are new, or it might never get ahead of a busy table.
	searched := began
	return commit(ctx, st, func(base Version) (Version, error) {
		if err := base.checkTable(write.TableID, began); err != nil {
			return Version{}, err
		}
		if base.HasBatch(batch) {
			return base.AsFound(), nil
		}
		if !write.Unpublishable {
			if published, found, err := base.commitOf(ctx, st, write.WriteID, searched); found || err != nil {
				return published, err
			}
			searched = base.Version
		}
		if write.Operation != schema.Rebuild {
			return base.stack(write, batch)
		}
		next, err := base.follow(schema.Rebuild, write)
		if err != nil {
			return Version{}, err
		}
		return next, check(base, write, waive)
	})
}

// checkTable refuses work that began on another table than v's.
func (v Version) checkTable(tableID string, began int64) error {
	if tableID != "" && tableID != v.TableID || v.Version < began {
		return errs.Conflict("the table was removed or replaced since the write began")
	}
	return nil
}

// commitOf looks among v and its retained ancestors, after a version, for the one that published a write.
func (v Version) commitOf(ctx context.Context, st store.Store, writeID string, after int64) (_ Version, found bool, _ error) {
	since, err := v.History(ctx, st, after)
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
			base.Schema.DescribeKey(), write.Schema.DescribeKey())
	}
	if before, after := base.leastRows(), write.Commit().Rows; 2*after < before {
		refusal.NeedsForce = true
		refusal.add(waive.Force, "it would leave %d rows of %d, and losing over half needs force", after, before)
	}
	if len(refusal.reasons) > 0 {
		return &refusal
	}
	return nil
}

// leastRows returns how many rows the version surely has.
func (v Version) leastRows() (least int64) {
	for _, layer := range v.Layers {
		least = max(least-layer.Dead, layer.Rows)
	}
	return least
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
