package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

func newForget(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget TABLE STREAM...",
		Short: "Forget streams that have ended, to make room for others",
		Long: fmt.Sprintf(`Remove streams' ids and batch numbers from the table, which may have %d. Their rows stay.
'cistern info' lists them.

Forget only a stream that has ended: a batch that is sent again afterwards is committed again.`, schema.MaxStreams),
		Example: `  cistern forget trips backfill-2025
  cistern forget trips import-1 import-2 --json`,
		Args:              takes(2, -1),
		ValidArgsFunction: completeTable,
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := args[0]
		ids := slices.Compact(slices.Sorted(slices.Values(args[1:])))
		commit, err := commitTo(cmd.Context(), name, func(ctx context.Context, st store.Store) (schema.Commit, error) {
			return admin.ForgetStreams(ctx, st, ids...)
		})
		if err != nil {
			return err
		}
		return c.reportCommit(commit, *asJSON, fmt.Sprintf("Forgot %s of %s as version %d.", count(len(ids), "stream"), name, commit.Version))
	}
	return cmd
}
