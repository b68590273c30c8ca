package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Waivers are the checks that a publisher chooses to skip.
type Waivers struct {
	Force        bool // the guards of a rebuild
	DiscardNewer bool // the conflict with commits that changed the rows since the write began
	// From, unless 0, is the version that the publisher saw. If the rows have changed since, a rebuild is refused,
	// whatever is waived.
	From int64
}

// Publication is a finished rebuild, append or delete, and the terms on which to commit it.
type Publication struct {
	Write Version
	Waivers
	// Batch is set if the write is a stream's.
	Batch *Batch
	// Guard returns the reasons, if any, why a rebuild looks like a mistake.
	Guard func(base Version) ([]string, error)
}

// Publish commits a write. If it was already published, Publish returns that commit.
func Publish(ctx context.Context, st store.Store, p Publication) (Version, error) {
	write, batch := p.Write, p.Batch
	if !slices.Contains([]schema.Operation{schema.Rebuild, schema.Append, schema.Delete}, write.Operation) {
		return Version{}, errs.Unsupported("write %s has operation %s", write.WriteID, write.Operation)
	}
	began := format.WriteBase(write.WriteID)
	// A retry searches only the commits that are new, or it might never catch up with a busy table.
	searched := began
	return commit(ctx, st, func(base Version) (Version, error) {
		if err := base.checkTable(write.TableID, began); err != nil {
			return Version{}, err
		}
		//fault:batch-replayed
		if base.HasBatch(batch) {
			return base.replay(ctx, st, batch)
		}
		if !write.Unpublishable {
			if published, found, err := base.commitOf(ctx, st, write.WriteID, searched); found || err != nil {
				published.PublishedEarlier = found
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
		if write.Overlay != nil {
			return p.overlay(base, next)
		}
		return next, p.checkRebuild(base)
	})
}

// overlay finishes the manifest of an incremental rebuild, which is right only on the rows that it was compared with.
func (p *Publication) overlay(base, next Version) (Version, error) {
	//fault:overlay-rows-changed
	if compared := format.WriteBase(p.Write.WriteID); base.RowsVersion > compared {
		return Version{}, errs.Conflict("write %s has only the difference from version %d, and version %d has changed the rows since: "+
			"it can never be published, so build it again", p.Write.WriteID, compared, base.RowsVersion)
	}
	if err := p.checkRebuild(base); err != nil {
		return Version{}, err
	}
	next.Layers = p.Write.Overlay.LayersOn(base.Layers)
	if len(next.Layers) > schema.MaxLayers {
		return Version{}, FullError(len(base.Layers))
	}
	return next, nil
}

// checkTable refuses work that began on a table that has since been removed or replaced.
func (v Version) checkTable(tableID string, began int64) error {
	if tableID != "" && tableID != v.TableID || v.Version < began {
		return errs.Conflict("the table was removed or replaced since the write began")
	}
	return nil
}

// commitOf searches the retained versions in (after, v] for the one that published a write.
func (v Version) commitOf(ctx context.Context, st store.Store, writeID string, after int64) (_ Version, found bool, _ error) {
	if v.cannotHavePublished(writeID, after) {
		return Version{}, false, nil
	}
	since, err := v.History(ctx, st, after)
	if i := slices.IndexFunc(since, func(version Version) bool { return version.WriteID == writeID }); i >= 0 {
		return since[i], true, nil
	}
	return Version{}, false, err
}

// checkRebuild refuses a rebuild of a held table, one that would discard newer rows, and those that are most often mistakes.
func (p *Publication) checkRebuild(base Version) error {
	refusal := Refusal{WriteID: p.Write.WriteID, Version: base.Version}
	if base.Held {
		refusal.NeedsRelease = true
		refusal.add(false, "the table is held")
	}
	if began := format.WriteBase(p.Write.WriteID); base.RowsVersion > began {
		refusal.NeedsDiscardNewer = true
		refusal.add(p.DiscardNewer, "version %d changed the rows after this write began at version %d, "+
			"and this one would discard its rows", base.RowsVersion, began)
	}
	alreadySaid := refusal.NeedsDiscardNewer && !p.DiscardNewer
	if p.From != 0 && !base.hasRowsOf(p.From) && !alreadySaid {
		refusal.add(false, "it is to replace the rows of version %d, but the table serves those of version %d", p.From, base.RowsVersion)
	}
	// Skip the guards if force would override them anyway. They read the table, which may be too damaged to read.
	if base.Version == 0 || p.Force && len(refusal.reasons) == 0 {
		return nil
	}
	mistakes, err := p.Guard(base)
	//fault:rebuild-guard
	if len(mistakes) > 0 {
		refusal.NeedsForce = true
		refusal.add(p.Force, "%s; that needs force", joinClauses(mistakes))
	}
	switch {
	case len(refusal.reasons) > 0:
		return &refusal
	case err != nil:
		return fmt.Errorf("%w with version %d, a check that force skips: %w", ErrNotCompared, base.Version, err)
	default:
		return nil
	}
}

// ErrNotCompared marks a failure of the guards themselves, as on a damaged table.
var ErrNotCompared = errors.New("cannot compare the rebuild")

// joinClauses keeps a message readable when a wide table loses many columns.
func joinClauses(clauses []string) string {
	const shown = 20
	if len(clauses) > shown {
		clauses = append(clauses[:shown:shown], fmt.Sprintf("and %d more such changes", len(clauses)-shown))
	}
	return strings.Join(clauses, "; ")
}

// Refusal is a conflict that a waiver, or releasing the hold, would resolve. It matches ErrConflict.
type Refusal struct {
	WriteID string
	// Version is the one against which a rebuild was judged.
	Version int64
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
