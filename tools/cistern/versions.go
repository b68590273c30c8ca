package main

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/schema"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
)

func newVersions(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "versions TABLE",
		Short: "List a table's retained commits or staged writes, newest first",
		Example: `  cistern versions roads
  cistern versions roads --staged --json`,
		Args:              takes(1, 1),
		ValidArgsFunction: completeTable,
	}
	staged := cmd.Flags().Bool("staged", false, "list the finished writes that are not published")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		st, err := sdk.Store(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		list := admin.History
		if *staged {
			list = stagedWrites
		}
		commits, err := list(cmd.Context(), st)
		if err != nil {
			return aboutTable(args[0], err)
		}
		if !*asJSON {
			return listCommits(c, commits)
		}
		for i := 0; i < len(commits) && err == nil; i++ {
			err = c.printJSON(commits[i])
		}
		return err
	}
	return cmd
}

// stagedWrites is admin.Staged, except that a store with neither writes nor commits is no table.
func stagedWrites(ctx context.Context, st store.Store) ([]schema.Commit, error) {
	staged, err := admin.Staged(ctx, st)
	if err == nil && len(staged) == 0 {
		_, err = admin.History(ctx, st)
	}
	return staged, err
}

func listCommits(c *console, commits []schema.Commit) error {
	columns := []schema.Column{
		listed("version", schema.String), listed("time", schema.Timestamp),
		listed("operation", schema.String), listed("stored rows", schema.Int64), listed("size", schema.String),
		listed("write id", schema.String), listed("metadata", schema.String),
	}
	hasEditions := slices.ContainsFunc(commits, func(commit schema.Commit) bool { return commit.Edition != "" })
	if hasEditions {
		columns = slices.Insert(columns, 1, listed("edition", schema.String))
	}
	listing, err := c.newListing(columns, "version")
	if err != nil {
		return err
	}
	for _, commit := range commits {
		version := strconv.FormatInt(commit.Version, 10)
		if commit.Version == 0 {
			version = "staged"
		}
		operation := describeOperation(commit)
		if isDifference(commit) {
			operation += " of " + describeRows(commit)
		}
		values := []any{
			version, commit.Time.Truncate(time.Second), operation, commit.Rows, size(commit.Bytes),
			commit.WriteID, strings.Join(metadataPairs(commit), " "),
		}
		if hasEditions {
			values = slices.Insert(values, 1, any(commit.Edition))
		}
		if err := listing.add(values...); err != nil {
			return listing.Abandon(err)
		}
	}
	return listing.Close()
}
