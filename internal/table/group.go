package table

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// Member is a table of a group. All have the same Version, Poll and Warm.
type Member struct {
	Name    string
	Store   store.Store
	Options Options
}

// Group is tables that serve one edition, and move to the next together.
type Group struct{ follower *follower }

// OpenGroup opens the edition that some tables agree on, or the one that their options pin.
// known may be nil, or have what has been read of the same members' histories. If the group opens, it takes that over.
func OpenGroup(ctx context.Context, members []Member, known *catalog.Group) (*Group, error) {
	if err := checkMembers(members); err != nil {
		return nil, err
	}
	f := newFollower()
	histories := make([]catalog.Member, len(members))
	for i, member := range members {
		if err := f.add(member.Name, latestOf(member.Store), member.Options); err != nil {
			return nil, err
		}
		histories[i] = catalog.Member{Name: member.Name, Store: f.tables[i].source.Store}
	}
	f.group = cmp.Or(known, catalog.NewGroup(histories))
	if err := f.start(ctx); err != nil {
		return nil, err
	}
	return &Group{f}, nil
}

func checkMembers(members []Member) error {
	if len(members) == 0 {
		return errs.Invalid("a group needs at least one table")
	}
	for i, member := range members {
		pin := member.Options.Version
		switch {
		case member.Name == "":
			return errs.Invalid("table %d of the group has no name", i+1)
		case member.Store == nil:
			return errs.Invalid("table %s has no store", member.Name)
		case slices.ContainsFunc(members[:i], func(other Member) bool { return other.Name == member.Name }):
			return errs.Invalid("two tables of the group are named %s", member.Name)
		case pin != "" && !strings.HasPrefix(pin, catalog.EditionPrefix):
			return errs.Invalid("a group cannot be pinned to %q, since each table has its own versions: give edition=NAME", pin)
		}
	}
	return nil
}

// checkMirrors refuses two tables that would delete each other's copies.
func checkMirrors(moves []*move) error {
	mirrored := map[[2]string]string{}
	for _, m := range moves {
		t := m.table
		folder := [2]string{t.source.MirrorDir, m.to.TableID}
		if other := mirrored[folder]; other != "" && t.source.MirrorDir != "" {
			return errs.Invalid("tables %s and %s are one table, or copies of one, so they cannot share a MirrorDir", other, t.name)
		}
		mirrored[folder] = t.name
	}
	return nil
}

// chooseEdition is choose for a group that is not pinned.
func (f *follower) chooseEdition(ctx context.Context, moves []*move, skip func(table int, path string) bool) error {
	last := f.seen // only a refresh changes it
	seen, err := f.group.LoadWithIndexes(ctx, func(table int, path string) bool {
		isAhead := last.Served != nil && last.Served[table].Ref != last.Current[table].Ref
		return isAhead || skip(table, path)
	})
	if seen.Current == nil {
		return err
	}
	f.mu.Lock()
	f.seen = seen
	f.mu.Unlock()
	if errors.Is(err, catalog.ErrNoEdition) && !isRetained(moves, seen.Current) {
		for _, version := range f.withdraw(err) {
			if version != nil {
				version.release()
			}
		}
	}
	for i, served := range seen.Served {
		moves[i].to = served
	}
	return err
}

// isRetained reports whether every table has a version to serve that is still in its history.
func isRetained(moves []*move, current []catalog.Version) bool {
	for i, m := range moves {
		if !retains(current[i], m.from) {
			return false
		}
	}
	return true
}

func retains(current, earlier catalog.Version) bool {
	return current.Follows(earlier) && current.CheckKeeps(earlier) == nil
}

// sparedLayers returns those of the version that a table's group has withdrawn, if the table itself still retains that.
func (t *Table) sparedLayers() []format.Layer {
	f := t.follower
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.seen.Current == nil || !retains(f.seen.Current[slices.Index(f.tables, t)], t.last) {
		return nil
	}
	return t.last.Layers
}

// Tables lends them, in order.
func (g *Group) Tables() []*Table { return g.follower.tables }

// Refresh moves to the edition that the tables agree on now, once all of it is warm. If it fails, no table moves.
func (g *Group) Refresh(ctx context.Context) error { return g.follower.refreshNow(ctx) }

// Close closes every table.
func (g *Group) Close() { g.follower.close() }

// State returns what the group is serving, with the rest as its last look found it. The slices are lent.
// Served is nil if it serves nothing. A pinned group has no Current or Lacks.
func (g *Group) State() catalog.Agreement {
	f := g.follower
	f.mu.Lock()
	defer f.mu.Unlock()
	state := catalog.Agreement{Current: f.seen.Current, Lacks: f.seen.Lacks}
	for _, t := range f.tables {
		if version := t.current.Load(); version != nil {
			state.Edition = version.Manifest.Edition()
			state.Served = append(state.Served, version.Manifest)
		}
	}
	return state
}

// Snapshot returns one for each table, all of one edition.
func (g *Group) Snapshot() ([]*Snapshot, error) {
	f := g.follower
	f.mu.Lock()
	defer f.mu.Unlock()
	snapshots := make([]*Snapshot, len(f.tables))
	for i, t := range f.tables {
		version, err := t.served()
		if err != nil { // so it is for every table
			return nil, err
		}
		version.retain() // its table owns it
		snapshots[i] = newSnapshot(version)
	}
	return snapshots, nil
}
