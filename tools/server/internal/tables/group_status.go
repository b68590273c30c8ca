package tables

import (
	"fmt"
	"strings"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/schema"
)

// GroupStatus is what a group serves, and what its last look at the tables found.
type GroupStatus struct {
	Name string `json:"name"`
	// State and Problem are those of its tables.
	State   string      `json:"state"`
	Problem *wire.Error `json:"problem,omitempty"`
	// Edition is "" while it serves nothing.
	Edition string         `json:"edition,omitempty"`
	Tables  []MemberStatus `json:"tables"`
}

// MemberStatus is admin.MemberStatus, but has no Current if the group's tables could not all be read.
type MemberStatus struct {
	Name    string         `json:"name"`
	Served  *schema.Commit `json:"served,omitempty"`
	Current *schema.Commit `json:"current,omitempty"`
	Lags    bool           `json:"lags"`
	Lacks   string         `json:"lacks,omitempty"`
}

// agreement has no Edition or Served unless the group is open.
func (g *Group) agreement() catalog.Agreement {
	if handle := g.handle.Load(); handle != nil {
		return handle.State()
	}
	found := g.found.Load()
	return catalog.Agreement{Current: found.Current, Lacks: found.Lacks}
}

// Status reads nothing. The versions that it says are served are all of one instant.
func (g *Group) Status() GroupStatus {
	first, _ := g.tables[0].Status()
	agreement := g.agreement()
	status := GroupStatus{Name: g.Name, State: first.State, Problem: first.Problem, Edition: agreement.Edition}
	for i, t := range g.tables {
		member := MemberStatus{Name: t.Name}
		if agreement.Served != nil {
			member.Served = new(agreement.Served[i].Commit())
		}
		if agreement.Current != nil {
			member.Current = new(agreement.Current[i].Commit())
			member.Lacks = agreement.Lacks[i]
			member.Lags = agreement.Lags(i)
		}
		status.Tables = append(status.Tables, member)
	}
	return status
}

// WhyHeldBack says why the table's group has not brought it as far as one of its commits, or else returns "".
func (t *Table) WhyHeldBack(version int64) string {
	served := t.Served()
	if !t.isGrouped() || served == nil || served.Manifest.Version >= version {
		return ""
	}
	why := fmt.Sprintf("group %s serves edition %s", t.group.Name, served.Manifest.Edition())
	agreement := t.group.agreement()
	if agreement.Current == nil {
		return why
	}
	return strings.Join(append([]string{why}, t.group.histories.Explain(agreement)...), "; ")
}
