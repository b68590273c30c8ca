package reader

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Member is a table of a Group, under a name of the caller's choice.
type Member struct {
	Name  string
	Store store.Store
}

// Group is tables that serve one edition: the newest that they have all published, and that none has rolled back.
// It warms each table's next version, and then moves them all at one instant, or none if one fails. Once a read has seen
// the new edition of any table, no later read sees the old. Appends and deletes within the edition show as usual.
//
// If the tables come to have no edition in common, it keeps what it serves until a collection expires that. Then reads
// fail with ErrNoEdition, until they have one again.
type Group struct {
	untyped *table.Group
	names   []string
}

// OpenGroup opens the edition that some tables agree on. All readers of a group should give them in the same order,
// since the first table's history says which edition is newest. If they are all at one edition, it takes as many round
// trips as Open. If they have none in common, the error is ErrNoEdition, and names the tables at fault. options may be nil.
func OpenGroup(ctx context.Context, members []Member, options *Options) (*Group, error) {
	g := new(Group)
	var untyped []table.Member
	for _, member := range members {
		g.names = append(g.names, member.Name)
		untyped = append(untyped, table.Member{Name: member.Name, Store: member.Store, Options: cmp.Or(options, &Options{}).untyped()})
	}
	var err error
	if g.untyped, err = table.OpenGroup(ctx, untyped, nil); err != nil {
		return nil, err
	}
	return g, nil
}

// Table returns the table with a name. It moves and closes only with the group. If the group has none of that name,
// whatever is asked of the result fails with ErrInvalid.
func (g *Group) Table(name string) *Table {
	at := slices.Index(g.names, name)
	if at < 0 {
		return (*Table)(table.AbsentTable(noSuchTable(name, g.names)))
	}
	return (*Table)(g.untyped.Tables()[at])
}

func noSuchTable(name string, names []string) error {
	return errs.Invalid("the group has no table named %q, only %s", name, strings.Join(names, ", "))
}

// Refresh moves to the edition that the tables agree on now, once all of it is warm. If it fails, no table moves.
// On a pinned group it does nothing.
func (g *Group) Refresh(ctx context.Context) error { return g.untyped.Refresh(ctx) }

// Close closes every table.
func (g *Group) Close() error {
	g.untyped.Close()
	return nil
}

// GroupStatus is what a Group is serving, and what its last look at the tables found. Each table's Stats say whether
// that look failed.
type GroupStatus struct {
	// Edition is "" while the group serves nothing.
	Edition string
	Tables  []MemberStatus
}

// MemberStatus is one table's part of a GroupStatus.
type MemberStatus struct {
	Name string
	// Served is the version that reads see, and Current the table's latest, which may be of another edition.
	// A pinned group does not look for the latest, and leaves Current and Lacks empty.
	Served, Current schema.Commit
	// Lacks is set if the table lags: another is at that edition, which this one has not published since the served one, or has rolled back.
	Lacks string
}

// Status says which edition is being served, and which tables lag. It reads nothing.
func (g *Group) Status() GroupStatus {
	state := g.untyped.State()
	status := GroupStatus{Edition: state.Edition, Tables: make([]MemberStatus, len(g.names))}
	for i, name := range g.names {
		member := &status.Tables[i]
		member.Name = name
		if state.Served != nil {
			member.Served = state.Served[i].Commit()
		}
		if state.Current != nil {
			member.Current = state.Current[i].Commit()
			member.Lacks = state.Lacks[i]
		}
	}
	return status
}

// GroupSnapshot holds one edition of every table of a Group, for reads that must agree with each other. Close it when done.
type GroupSnapshot struct {
	names     []string
	snapshots []*table.Snapshot
}

// Snapshot returns the versions that are being served.
func (g *Group) Snapshot() (*GroupSnapshot, error) {
	snapshots, err := g.untyped.Snapshot()
	if err != nil {
		return nil, err
	}
	return &GroupSnapshot{g.names, snapshots}, nil
}

// Edition returns the one that it holds.
func (s *GroupSnapshot) Edition() string { return s.snapshots[0].Version().Manifest.Edition() }

// Table returns a table's snapshot, for Rows.At. If the group has no table of that name, reads of the result fail with
// ErrInvalid, and its Info panics with that error.
func (s *GroupSnapshot) Table(name string) *Snapshot {
	at := slices.Index(s.names, name)
	if at < 0 {
		return (*Snapshot)(table.AbsentSnapshot(noSuchTable(name, s.names)))
	}
	return (*Snapshot)(s.snapshots[at])
}

// Close closes every table's snapshot.
func (s *GroupSnapshot) Close() error {
	for _, snapshot := range s.snapshots {
		snapshot.Close()
	}
	return nil
}
