package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/schema"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
)

func newRollback(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback TABLE",
		Short: "Serve an earlier version's rows again",
		Long: `Commit a new version with the rows, columns, key and metadata of an earlier one. No data is copied.
By default it restores what was served before the current rows first were, so a second rollback goes
further back, and never to what the first rejected. In a script that may retry, give --from.

An append or a delete is a step like a rebuild: to undo several at once, give --version.`,
		Example: `  cistern rollback roads
  cistern rollback roads --from 7 --hold
  cistern rollback roads --version 3 --json`,
		Args:              takes(1, 1),
		ValidArgsFunction: completeTable,
	}
	var options admin.RollbackOptions
	addVersionNumberFlag(cmd, &options.To, versionFlag, "restore version `V`")
	addVersionNumberFlag(cmd, &options.From, "from", "refuse if the rows have changed since version `V`")
	cmd.Flags().BoolVar(&options.Hold, "hold", false, "also hold the table, so that the next build cannot undo this")
	addVersionNumberFlag(cmd, &options.HoldFrom, "hold-from", "as --hold, but refuse if that would undo a release since version `V`")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		st, err := sdk.Store(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		commit, err := commitIn(cmd.Context(), args[0], st, func(ctx context.Context, st store.Store) (schema.Commit, error) {
			return admin.Rollback(ctx, st, &options)
		})
		if err != nil {
			return err
		}
		return c.reportDropping(cmd.Context(), st, commit, *asJSON, fmt.Sprintf("Version %d of %s restores version %d: %s.%s",
			commit.Version, args[0], commit.Restored, contents(commit), holdRemark(commit.Held)))
	}
	return cmd
}

func holdRemark(held bool) string {
	if held {
		return " The table is held."
	}
	return ""
}

// addVersionNumberFlag refuses 0, which the options would take for no version at all.
func addVersionNumberFlag(cmd *cobra.Command, target *int64, flag, usage string) {
	cmd.Flags().Func(flag, usage, func(s string) (err error) {
		if *target, err = strconv.ParseInt(s, 10, 64); err != nil || *target < 1 {
			return errors.New("write a version's number, as 'cistern versions' lists them")
		}
		return nil
	})
	completeFlag(cmd, flag, completeVersionNumbers)
}
