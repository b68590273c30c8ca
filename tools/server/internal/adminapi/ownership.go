package adminapi

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server/internal/tables"
)

// standing says whether an entry in Redis is a table's, and whether the table still needs it.
type standing uint8

const (
	foreign standing = iota
	// unnamed entries name no table, and no write that is known to be this one's. They may be anybody's.
	unnamed
	retired
	staged
	served
)

// ownership sorts the entries in Redis for one table. Both the survey and the eviction go by it, so that what is
// offered is what goes.
type ownership struct {
	// tableIDs has the store's, and the served version's, which differs just after a table is made anew.
	tableIDs map[string]bool
	// writes and kept are keyed by tiers.WriteTag.
	writes map[string]standing
	// kept writes are served under another name: a copy of a table, or a pinned version of it, shares its entries.
	kept map[string]bool
	// complete is false if a staged write may have been overlooked, and so counts as retired.
	complete bool
}

// ownedEntry is an entry in Redis, as one table sees it.
type ownedEntry struct {
	standing standing
	kept     bool
	row      bool
}

func (o *ownership) of(key string) ownedEntry {
	entry, ok := tiers.ParseSharedKey(key)
	owned := ownedEntry{kept: o.kept[entry.WriteTag], row: entry.Row}
	switch {
	case ok && entry.TableID == "":
		owned.standing = cmp.Or(o.writes[entry.WriteTag], unnamed)
	case ok && o.tableIDs[entry.TableID]:
		owned.standing = cmp.Or(o.writes[entry.WriteTag], retired)
	}
	return owned
}

// ownershipOf reads what is current after what is staged, so that a write that is published meanwhile is never taken
// for a retired one.
func (a *API) ownershipOf(ctx context.Context, t *tables.Table) (*ownership, error) {
	finished, complete, err := recentWrites(ctx, t.Store)
	if err != nil {
		return nil, err
	}
	o := &ownership{tableIDs: map[string]bool{}, writes: map[string]standing{}, kept: map[string]bool{}, complete: complete}
	for _, writeID := range finished {
		o.writes[tiers.WriteTag(writeID)] = retired
	}
	if err := o.addStaged(ctx, t.Store, finished); err != nil {
		return nil, err
	}
	current, err := catalog.Current(ctx, t.Store)
	switch {
	case err == nil:
		o.tableIDs[current.TableID] = true
		for _, layer := range current.Layers {
			o.writes[tiers.WriteTag(layer.WriteID())] = served
		}
	case !errors.Is(err, errs.ErrNoTable):
		return nil, err
	}
	if s := t.Served(); s != nil {
		o.tableIDs[s.Manifest.TableID] = true
	}
	now := a.Settings.Hold()
	defer now.Release()
	for _, name := range now.Tables {
		if err := o.addServed(ctx, name.Table, name.Name == t.Name); err != nil {
			return nil, err
		}
	}
	return o, nil
}

// addStaged notes the layers of those writes that are staged. An incremental rebuild's have other ids than its own.
func (o *ownership) addStaged(ctx context.Context, st store.Store, finished []string) error {
	waiting, err := catalog.StagedAmong(ctx, st, finished)
	if err != nil {
		return err
	}
	var incremental []string
	for _, write := range waiting {
		o.writes[tiers.WriteTag(write.WriteID)] = staged
		if write.Increment != nil {
			incremental = append(incremental, write.WriteID)
		}
	}
	writes, err := catalog.LoadWrites(ctx, st, incremental)
	for _, write := range writes {
		for _, layer := range write.Layers {
			o.writes[tiers.WriteTag(layer.WriteID())] = staged
		}
	}
	return err
}

// addServed notes the writes that a name serves of the table. One that has been collected is left out, whoever still
// has it open: its rows may have been erased.
func (o *ownership) addServed(ctx context.Context, name *tables.Table, isOwn bool) error {
	s := name.Served()
	if s == nil || isMapped(name) || !o.tableIDs[s.Manifest.TableID] {
		return nil
	}
	for _, layer := range s.Manifest.Layers {
		tag := tiers.WriteTag(layer.WriteID())
		if isOwn && o.writes[tag] == served {
			continue
		}
		err := name.Store.ReadAt(ctx, layer.Path, nil, 0)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return err
		case isOwn:
			o.writes[tag] = served
		default:
			o.kept[tag] = true
		}
	}
	return nil
}
