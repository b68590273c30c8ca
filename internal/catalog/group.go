package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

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
	// Lacks has an edition that another table is at, and that is not in this one's served chain; or "".
	Lacks []string
}

// ErrNoEdition says that a group's tables have no edition in common.
var ErrNoEdition = errors.New("the group has no edition to serve")

// Load reads each table's current version, and returns what Agree does for them.
func (g *Group) Load(ctx context.Context) (Agreement, error) {
	var tried []Version
	for rereads := 0; ; rereads++ {
		current, err := readEach(ctx, g.members, func(ctx context.Context, member Member) (Version, error) {
			version, err := Current(ctx, member.Store)
			return version, member.about(err)
		})
		if err != nil {
			return Agreement{}, err
		}
		agreement, err := g.Agree(ctx, current)
		hasMoved := !slices.EqualFunc(tried, current, func(a, b Version) bool { return a.Ref == b.Ref })
		if !errors.Is(err, fs.ErrNotExist) || !hasMoved {
			return agreement, err
		}
		// A collector may have deleted a manifest since its table's pointer was read.
		tried = current
		if err := beforeReread(ctx, rereads); err != nil {
			return Agreement{}, err
		}
	}
}

func (m Member) about(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("table %s: %w", m.Name, err)
}

// Agree returns what the group serves while its tables are at some versions. It reads nothing if those have one edition.
// With ErrNoEdition, which names the tables at fault, Current and Lacks are still set.
func (g *Group) Agree(ctx context.Context, current []Version) (Agreement, error) {
	for i := range g.chains {
		g.chains[i].moveTo(current[i])
	}
	served, err := g.firstInCommon(ctx)
	if err != nil {
		return Agreement{}, err
	}
	agreement := Agreement{Served: served, Current: current}
	if agreement.Lacks, err = g.lacks(ctx, current); err != nil {
		return Agreement{}, err
	}
	if served == nil {
		return agreement, fmt.Errorf("%w: %w: %s", errs.ErrNoVersion, ErrNoEdition, strings.Join(g.Explain(agreement), "; "))
	}
	agreement.Edition = served[0].Edition()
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

func (g *Group) lacks(ctx context.Context, current []Version) ([]string, error) {
	lacks := make([]string, len(g.chains))
	for i := range g.chains {
		for _, other := range current {
			if other.Edition() == "" {
				continue
			}
			found, err := g.chains[i].find(ctx, other.Edition())
			if err != nil {
				return nil, g.members[i].about(err)
			}
			if found.Manifest == nil {
				lacks[i] = other.Edition()
				break
			}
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
