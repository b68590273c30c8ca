package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/store"
)

// Member is a table of a group. Its name is for messages.
type Member struct {
	Name  string
	Store store.Store
}

// Group finds the edition that some tables serve together. It keeps what it has read of their histories, and is not safe
// for concurrent use.
type Group struct {
	members []Member
	chains  []chain
}

// NewGroup returns the Group of one or more tables.
func NewGroup(members []Member) *Group {
	g := &Group{members: members, chains: make([]chain, len(members))}
	for i, member := range members {
		g.chains[i].store = member.Store
	}
	return g
}

// Agreement is what a group serves. Each slice has an element for each table.
type Agreement struct {
	// Edition is "", and Served is nil, if the tables have none in common.
	Edition string
	Served  []Version
	Current []Version
	// Lacks has an edition that another table is at, and that this one's served chain does not have from the served one on; or "".
	Lacks []string
}

// Lags reports whether a table keeps the group from moving on.
func (a Agreement) Lags(table int) bool {
	return a.Lacks[table] != "" || a.Current[table].Edition() == ""
}

// ErrNoEdition says that a group's tables have no edition in common.
var ErrNoEdition = errors.New("the group has no edition to serve")

// Load reads each table's current version, and returns what agree does for them.
func (g *Group) Load(ctx context.Context) (Agreement, error) {
	return g.LoadWithIndexes(ctx, func(int, string) bool { return true })
}

// LoadWithIndexes is Load for a caller that will go on to load the layers. See Pointer.LoadWithIndexes.
func (g *Group) LoadWithIndexes(ctx context.Context, skip func(table int, path string) bool) (Agreement, error) {
	for rereads := 0; ; rereads++ {
		current, err := g.readCurrent(ctx, skip)
		if err != nil {
			return Agreement{}, err
		}
		hasMoved := !slices.EqualFunc(g.chains, current, func(c chain, v Version) bool { return c.current.Ref == v.Ref })
		wasReset := !slices.EqualFunc(g.chains, current, func(c chain, v Version) bool { return c.current.sameRun(v) })
		agreement, err := g.agree(ctx, current)
		// The pointers are not read at one instant. A collector may have deleted a manifest since one was, or have
		// expired an edition that the tables left between the first read and the last.
		isInDoubt := errors.Is(err, fs.ErrNotExist) && hasMoved || errors.Is(err, ErrNoEdition) && wasReset
		if !isInDoubt {
			return agreement, err
		}
		if err := beforeReread(ctx, rereads); err != nil {
			return Agreement{}, err
		}
	}
}

// readCurrent reads every pointer, and the manifest of each that has moved.
func (g *Group) readCurrent(ctx context.Context, skip func(table int, path string) bool) ([]Version, error) {
	current := make([]Version, len(g.members))
	failures := make([]error, len(g.members))
	var readers sync.WaitGroup
	for i, member := range g.members {
		readers.Go(func() {
			base, err := followPointer(ctx, member.Store, func(p Pointer) (Version, error) {
				if known := g.chains[i].current; p.Ref == known.Ref {
					return known, nil
				}
				return p.LoadWithIndexes(ctx, member.Store, func(path string) bool { return skip(i, path) })
			})
			current[i] = base.Version
			failures[i] = member.about(err)
		})
	}
	readers.Wait()
	return current, cmp.Or(failures...) // the same one each time, so that an outage is reported once
}

func (m Member) about(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("table %s: %w", m.Name, err)
}

// agree returns what the group serves while its tables are at some versions. It reads nothing if those have one edition.
// With ErrNoEdition, which names the tables at fault, Current and Lacks are still set.
func (g *Group) agree(ctx context.Context, current []Version) (Agreement, error) {
	for i := range g.chains {
		g.chains[i].moveTo(current[i])
	}
	served, err := g.firstInCommon(ctx)
	if err != nil {
		return Agreement{}, err
	}
	agreement := Agreement{Served: served, Current: current}
	if served != nil {
		agreement.Edition = served[0].Edition()
	}
	if agreement.Lacks, err = g.lacks(ctx, current, agreement.Edition); err != nil {
		return Agreement{}, err
	}
	if served == nil {
		return agreement, fmt.Errorf("%w: %w: %s", errs.ErrNoVersion, ErrNoEdition, strings.Join(g.Explain(agreement), "; "))
	}
	return agreement, nil
}

// firstInCommon returns each table's version of the edition to serve, or nil.
func (g *Group) firstInCommon(ctx context.Context) ([]Version, error) {
	for first, err := range g.chains[0].all(ctx) {
		if err != nil {
			return nil, g.members[0].about(err)
		}
		if first.Edition() == "" {
			continue
		}
		served := []Version{first}
		for i := 1; i < len(g.chains) && len(served) == i; i++ {
			version, err := g.chains[i].find(ctx, first.Edition())
			if err != nil {
				return nil, g.members[i].about(err)
			}
			if version.Manifest != nil {
				served = append(served, version)
			}
		}
		if len(served) == len(g.chains) {
			return served, nil
		}
	}
	return nil, nil
}

// lacks looks no further back than the served edition, if there is one. Unless every table is at the served edition, it finds one that lags.
func (g *Group) lacks(ctx context.Context, current []Version, served string) ([]string, error) {
	lacks := make([]string, len(g.chains))
	for i := range g.chains {
		has := map[string]bool{"": true}
		for link, err := range g.chains[i].all(ctx) {
			if err != nil {
				return nil, g.members[i].about(err)
			}
			has[link.Edition()] = true
			if served != "" && link.Edition() == served {
				break
			}
		}
		if at := slices.IndexFunc(current, func(other Version) bool { return !has[other.Edition()] }); at >= 0 {
			lacks[i] = current[at].Edition()
		}
	}
	return lacks, nil
}

// Explain returns a clause for each table that lags, or whose current version has no edition.
func (g *Group) Explain(a Agreement) (clauses []string) {
	for i, member := range g.members {
		switch at := a.Current[i]; {
		case at.Edition() == "":
			clauses = append(clauses, fmt.Sprintf("table %s has no edition at version %d", member.Name, at.Version))
		case a.Lacks[i] != "":
			clauses = append(clauses, fmt.Sprintf("table %s is at edition %s, and lacks %s", member.Name, at.Edition(), a.Lacks[i]))
		}
	}
	return clauses
}
