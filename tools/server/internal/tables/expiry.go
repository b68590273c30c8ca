package tables

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tiers"
)

// A version that gc has expired may hold rows that were erased, so a table stops serving it as soon as it has seen a
// commit that says so, whatever is still mapped, mirrored or cached.

// expiry returns ErrNoVersion if the latest commit that has been seen no longer retains a version.
func (v *versions) expiry(manifest catalog.Version) error {
	latest := v.latest.Load()
	if latest == nil || latest.Manifest == manifest.Manifest || manifest.TableID != "" && manifest.TableID != latest.TableID {
		return nil
	}
	if manifest.Version == 0 && v.areRetained(latest, manifest.Layers) {
		return nil
	}
	return latest.CheckKeeps(manifest)
}

// areRetained reports whether each of a write's layers is known to live on in a version that latest retains.
// An incremental rebuild has several, and the one that is gone may be the one with erased rows.
func (v *versions) areRetained(latest *catalog.Version, layers []format.Layer) bool {
	for _, layer := range layers {
		holder, known := v.holders.Load(layer)
		isHeld := known && holder.(int64) >= latest.Oldest
		if !isHeld && !slices.Contains(latest.Layers, layer) {
			return false
		}
	}
	return true
}

// findHolders searches the history for the layers of a write that would otherwise be taken to have expired.
func (t *Table) findHolders(ctx context.Context, latest *catalog.Version, write catalog.Version) error {
	if latest == nil || write.Version > 0 || latest.CheckKeeps(write) == nil || t.areRetained(latest, write.Layers) {
		return nil
	}
	history, err := latest.History(ctx, t.Store, 0)
	for _, layer := range write.Layers {
		at := slices.IndexFunc(history, func(v catalog.Version) bool { return slices.Contains(v.Layers, layer) })
		if at >= 0 {
			t.holders.Store(layer, history[at].Version)
		}
	}
	return err
}

// CheckLive fails once a version has expired, as the loss of its files would. A long reply calls it as it goes, since a
// slow client could make one last for days.
func (t *Table) CheckLive(v *Version) error {
	if err := t.expiry(v.Manifest); err != nil {
		return errs.Corrupt("%s: %w", err.Error(), fs.ErrNotExist)
	}
	return nil
}

// closeExpired closes the other versions that the latest commit, which retains from oldest, has expired. The caller holds mu.
func (v *versions) closeExpired(oldest int64) {
	for layer, holder := range v.holders.Range {
		if holder.(int64) < oldest {
			v.holders.Delete(layer)
		}
	}
	v.kept = slices.DeleteFunc(v.kept, func(k keptVersion) bool {
		expired := v.expiry(k.Manifest) != nil
		if expired {
			k.snapshot.Close()
		}
		return expired
	})
	v.reviewWarmed()
}

// watchExpiry closes the group if a version that it serves has expired.
func (g *Group) watchExpiry(ctx context.Context) {
	var reason error
	for _, t := range g.tables {
		if err := t.servedExpiry(ctx); err != nil {
			reason = err
		}
	}
	if reason != nil {
		g.closeFor(reason)
	}
	for _, t := range g.tables {
		t.clearIfExpired(ctx)
	}
}

// closeFor closes every table, though only one's version may have expired.
func (g *Group) closeFor(reason error) {
	for _, t := range g.tables {
		served := t.current.Load()
		if served == nil {
			continue
		}
		t.left = served.Manifest
		if err := t.expiry(t.left); err != nil {
			t.Log.Error("table is closed, since its version has expired", "error", err)
		} else {
			t.Log.Error("table is closed along with its group", "error", reason)
		}
	}
	g.close(func(t *Table) error { return notOpen{t.Name, reason} })
}

// clearIfExpired deletes the copies of the version that a closed table has left, once that has expired.
func (t *Table) clearIfExpired(ctx context.Context) {
	if t.left.Manifest == nil {
		return
	}
	if t.Err() == nil { // it is open again, and looks after its own copies
		t.left = catalog.Version{}
		return
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	if t.expiry(t.left) == nil {
		_ = t.lookAtLatest(ctx) // the next poll looks again
	}
	if t.expiry(t.left) != nil {
		t.clearCopies(ctx)
		t.left = catalog.Version{}
	}
}

// servedExpiry looks at the latest commit for a table that does not move to it: one that is pinned, or stale.
// It returns why the served version must be given up, or nil.
func (t *Table) servedExpiry(ctx context.Context) error {
	handle, _ := t.handle()
	if handle == nil || t.Pin == "" && t.whyStale(handle.Stats()) == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout) // its own, since another table's store may have stalled
	defer cancel()
	_ = t.lookAtLatest(ctx)              // an outage expires nothing, and the next poll looks again
	if err := handle.Err(); err != nil { // its group has given it up already
		return err
	}
	served := t.current.Load()
	if served == nil {
		return nil
	}
	err := t.expiry(served.Manifest)
	if err != nil && t.isGrouped() { // the other tables will give this reason too
		return fmt.Errorf("table %s: %w", t.Name, err)
	}
	return err
}

// checkPin refuses to open a table at a write that has expired, and clears what an earlier process has kept of it.
func (t *Table) checkPin(ctx context.Context) error {
	if t.Pin == "" {
		return nil
	}
	_ = t.lookAtLatest(ctx) // a staged write can be read without it
	pinned, err := catalog.Resolve(ctx, t.Store, t.Pin)
	if err == nil {
		err = t.findHolders(ctx, t.latest.Load(), pinned)
	}
	if err == nil {
		err = t.expiry(pinned)
	}
	if errors.Is(err, errs.ErrNoVersion) && t.sibling() == nil { // a sibling is still reading the copies
		t.clearCopies(ctx)
	}
	return err
}

// clearCopies deletes what the mirror and the cache directory have of a version that has expired.
func (t *Table) clearCopies(ctx context.Context) {
	latest := t.latest.Load()
	if latest == nil {
		return
	}
	if t.Disk != nil {
		// The latest version may be about to open under another name.
		t.Disk.Sweep(ctx, latest.TableID, func(writeID string) bool {
			return !slices.ContainsFunc(latest.Layers, func(l format.Layer) bool { return l.WriteID() == writeID })
		})
	}
	if t.MirrorDir == "" {
		return
	}
	tiers.ClearMirror(t.MirrorDir, latest.TableID)
	if format.WriteBase(t.Pin) >= 0 { // a table's first write has no table id, and is mirrored under its own
		tiers.ClearMirror(t.MirrorDir, t.Pin)
	}
}
