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
	DiscardNewer bool // the conflict with commits made since the write began
}

// Publish commits a finished rebuild. If a commit already has, it returns that one.
func Publish(ctx context.Context, st store.Store, write Version, waive Waivers) (Version, error) {
	if err := write.CheckWritable(); err != nil {
		return Version{}, err
	}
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
		return write, check(base, write, waive)
	})
}

// commitOf looks among v and its ancestors for the one that published a write.
func (v Version) commitOf(ctx context.Context, st store.Store, writeID string) (_ Version, found bool, _ error) {
	for version, err := range v.History(ctx, st, format.WriteBase(writeID)) {
		if err != nil || version.WriteID == writeID {
			return version, err == nil, err
		}
	}
	return Version{}, false, nil
}

// FindPublished returns the commit that published a write, if there is one. It outlasts ctx.
func FindPublished(ctx context.Context, st store.Store, writeID string) (_ Version, found bool, _ error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	base, err := LoadBase(ctx, st)
	if err != nil {
		return Version{}, false, err
	}
	return base.commitOf(ctx, st, writeID)
}

// check refuses a rebuild that would discard newer commits, and those that are most often mistakes.
func check(base, write Version, waive Waivers) error {
	refusal := Refusal{WriteID: write.WriteID}
	if began := format.WriteBase(write.WriteID); base.Version > began {
		refusal.NeedsDiscardNewer = true
		refusal.add(waive.DiscardNewer, "another write committed version %d after this one began at version %d, "+
			"and this one would discard its rows", base.Version, began)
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

// Refusal is a conflict that the publisher can waive. It matches ErrConflict.
type Refusal struct {
	WriteID string
	// What it would take to publish the write now, including what was already waived.
	NeedsForce, NeedsDiscardNewer bool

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
