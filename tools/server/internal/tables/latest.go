package tables

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/table"
)

// Latest returns the current version of a table that is in a group, whatever that serves, and even if it is not open.
// For any other table it returns nil.
func (t *Table) Latest(ctx context.Context) (*catalog.Version, error) {
	if !t.isGrouped() {
		return nil, nil
	}
	handle, notOpen := t.handle()
	if handle == nil || t.whyStale(handle.Stats()) != nil { // the group's looks do not keep it up to date
		if err := t.lookAtLatest(ctx); err != nil {
			return nil, err
		}
	}
	if latest := t.latest.Load(); latest != nil {
		return latest, nil
	}
	return nil, cmp.Or(notOpen, errs.ErrNoTable)
}

// followLatest takes the table's current version from its group's last look, unless that failed. The caller holds mu.
func (t *Table) followLatest(handle *table.Table) {
	if handle.Stats().SwapError != nil {
		return
	}
	if current := t.group.agreement().Current; current != nil {
		t.setLatest(current[slices.Index(t.group.tables, t)])
	}
}

// setLatest takes the latest commit, and closes the other versions that it has expired. The caller holds mu.
func (v *versions) setLatest(latest catalog.Version) {
	known := v.latest.Load()
	if known != nil && known.Ref == latest.Ref {
		return
	}
	v.latest.Store(&latest)
	v.editions.Store(new(editions))
	if known != nil && !latest.Follows(*known) {
		v.closeOthers()
	}
	v.closeExpired(latest.Oldest)
}

func (t *Table) lookAtLatest(ctx context.Context) error {
	known := t.latest.Load()
	pointer, err := catalog.ReadPointer(ctx, t.Store)
	if errors.Is(err, errs.ErrNoTable) || err == nil && known != nil && known.Ref == pointer.Ref {
		return nil
	}
	if err != nil {
		return err
	}
	latest, err := catalog.Load(ctx, t.Store, pointer.Ref)
	if err != nil {
		return err
	}
	if served := t.current.Load(); served != nil {
		if err := t.findHolders(ctx, &latest, served.Manifest); err != nil {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.latest.Load() == known { // or else the table has moved on meanwhile
		t.setLatest(latest)
	}
	return nil
}

// IsHeld reports whether the table is held, as of the latest commit that has been seen, whichever version it serves.
func (t *Table) IsHeld() bool {
	latest := t.latest.Load()
	return latest != nil && latest.Commit().Held
}

// DefaultVersion names what a read with no version gets from a table that is pinned or in an open group. For any other
// it is "", the current version.
func (t *Table) DefaultVersion() string {
	// A pinned edition may have come to mean a later version.
	if served := t.Served(); served != nil && (t.Pin != "" || t.isGrouped()) {
		return served.Name()
	}
	return t.Pin
}
