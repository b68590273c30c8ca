package admin

import (
	"context"
	"errors"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Member is a table of a group. Its name is only for messages and results.
type Member struct {
	Name  string
	Store store.Store
}

// ErrNoEdition says that a group's tables have no edition in common. The error names those at fault, and also matches ErrNoVersion.
var ErrNoEdition = catalog.ErrNoEdition

// GroupStatus is what a reader that opened a group now would serve.
type GroupStatus struct {
	// Edition is "" if the tables have none in common.
	Edition string         `json:"edition,omitempty"`
	Tables  []MemberStatus `json:"tables"`
}

// MemberStatus is one table's part in a group.
type MemberStatus struct {
	Name string `json:"name"`
	// Served is the table's version of the group's edition, or nil if there is none.
	Served  *schema.Commit `json:"served,omitempty"`
	Current schema.Commit  `json:"current"`
	// Lags says that the table keeps the group from moving on: it has no edition, or Lacks one.
	Lags bool `json:"lags"`
	// Lacks is an edition that another table is at, and that this one has not published since the served one, or has rolled back.
	Lacks string `json:"lacks,omitempty"`
}

// Group returns the edition that some tables serve together, and which of them lag. With ErrNoEdition the status still
// describes each table.
func Group(ctx context.Context, tables []Member) (GroupStatus, error) {
	members, err := membersOf(tables)
	if err != nil {
		return GroupStatus{}, err
	}
	agreement, err := catalog.NewGroup(members).Load(ctx)
	if err != nil && !errors.Is(err, ErrNoEdition) {
		return GroupStatus{}, err
	}
	status := GroupStatus{Edition: agreement.Edition}
	for i, current := range agreement.Current {
		table := MemberStatus{Name: members[i].Name, Current: current.Commit(), Lags: agreement.Lags(i), Lacks: agreement.Lacks[i]}
		if agreement.Served != nil {
			table.Served = new(agreement.Served[i].Commit())
		}
		status.Tables = append(status.Tables, table)
	}
	return status, err
}

func membersOf(tables []Member) ([]catalog.Member, error) {
	if len(tables) == 0 {
		return nil, errs.Invalid("the group has no tables")
	}
	members := make([]catalog.Member, len(tables))
	for i, table := range tables {
		if table.Store == nil {
			return nil, errs.Invalid("table %d of the group, %q, has no store", i+1, table.Name)
		}
		members[i] = catalog.Member(table)
	}
	return members, nil
}
