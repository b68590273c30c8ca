package main

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/remote"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

func newGroup(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "group TABLE...",
		Short: "Show the edition that some tables serve together, and which of them lag",
		Long: `A group serves the newest edition that all its tables have published and not rolled back. List them
in the order that its readers do. With no such edition, the exit code is 2.`,
		Example: `  cistern group nodes edges
  cistern group nodes edges --json | jq -r .edition`,
		Args:              takes(1, -1),
		ValidArgsFunction: completeTableName,
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		tables, err := groupMembers(cmd.Context(), args, latestOf)
		if err != nil {
			return err
		}
		status, err := admin.Group(cmd.Context(), tables)
		switch {
		case err != nil && !errors.Is(err, admin.ErrNoEdition):
			return err
		case *asJSON:
			return cmp.Or(err, c.printJSON(status))
		default:
			return cmp.Or(err, printGroup(c, status))
		}
	}
	return cmd
}

// latestOf opens a table as it is now, and not as a server's group serves it.
func latestOf(ctx context.Context, name string) (store.Store, error) {
	st, err := storeOrServer(ctx, name)
	if client, ok := st.(*remote.Client); ok && err == nil {
		return client.Latest(), nil
	}
	return st, err
}

func groupMembers(ctx context.Context, names []string, open func(context.Context, string) (store.Store, error)) ([]admin.Member, error) {
	tables := make([]admin.Member, len(names))
	for i, name := range names {
		st, err := open(ctx, name)
		if err != nil {
			return nil, err
		}
		tables[i] = admin.Member{Name: name, Store: st}
	}
	return tables, nil
}

func printGroup(c *console, status admin.GroupStatus) error {
	if status.Edition != "" {
		c.printf("The group serves edition %s.", status.Edition)
	}
	listing, err := c.newListing([]schema.Column{
		listed("table", schema.String), listed("served version", schema.String), listed("current version", schema.Int64),
		listed("current edition", schema.String), listed("state", schema.String),
	}, "served version")
	if err != nil {
		return err
	}
	for _, table := range status.Tables {
		served := "none"
		if table.Served != nil {
			served = strconv.FormatInt(table.Served.Version, 10)
		}
		if err := listing.add(table.Name, served, table.Current.Version, table.Current.Edition, describeMember(table)); err != nil {
			return listing.Abandon(err)
		}
	}
	return listing.Close()
}

func describeMember(table admin.MemberStatus) string {
	var state string
	switch {
	case table.Current.Edition == "":
		state = "lags: has no edition"
	case table.Lags:
		state = "lags: lacks " + table.Lacks
	case table.Served != nil && table.Served.Version == table.Current.Version:
		state = "served"
	default:
		state = "waits for the others"
	}
	if table.Current.Held {
		state += "; held"
	}
	return state
}
