package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/catalog"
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

An append or a delete is a step like a rebuild: to undo several at once, give --version.

The version's edition is restored too, so a rollback of one table takes its whole group back.`,
		Example: `  cistern rollback roads
  cistern rollback roads --from 7 --hold
  cistern rollback roads --version 3 --json
  cistern rollback nodes --from edition=run-42 --version edition=run-41`,
		Args:              takes(1, 1),
		ValidArgsFunction: completeTable,
	}
	var options admin.RollbackOptions
	to := addCommittedVersionFlag(cmd, versionFlag, "restore version `V`")
	from := addCommittedVersionFlag(cmd, "from", "refuse if the rows have changed since version `V`")
	cmd.Flags().BoolVar(&options.Hold, "hold", false, "also hold the table, so that the next build cannot undo this")
	holdFrom := addCommittedVersionFlag(cmd, "hold-from", "as --hold, but refuse if that would undo a release since version `V`")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		st, err := sdk.Store(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		options.To, options.ToEdition = to.number, to.edition
		options.From, options.FromEdition = from.number, from.edition
		if options.HoldFrom, err = holdFrom.resolve(cmd.Context(), st); err != nil {
			return aboutTable(args[0], err)
		}
		commit, err := commitIn(cmd.Context(), args[0], st, func(ctx context.Context, st store.Store) (schema.Commit, error) {
			return admin.Rollback(ctx, st, &options)
		})
		if err != nil {
			return err
		}
		noteEffectOnGroup(cmd.Context(), c, st, commit)
		return c.reportDropping(cmd.Context(), st, commit, *asJSON, fmt.Sprintf("Version %d of %s restores version %d: %s.%s%s",
			commit.Version, args[0], commit.Restored, contents(commit), editionRemark(commit), holdRemark(commit.Held)))
	}
	return cmd
}

func holdRemark(held bool) string {
	if held {
		return " The table is held."
	}
	return ""
}

func editionRemark(commit schema.Commit) string {
	if commit.Edition == "" {
		return ""
	}
	return " Its edition is " + commit.Edition + "."
}

// noteEffectOnGroup says what a rollback means for a group, whose other tables it cannot see.
func noteEffectOnGroup(ctx context.Context, c *console, st store.Store, rollback schema.Commit) {
	replaced, err := catalog.Resolve(ctx, st, strconv.FormatInt(rollback.Version-1, 10))
	if err != nil { // not fatal: the commit has landed
		c.notef("note: cannot tell which edition the rollback replaced: %v", err)
		return
	}
	switch left := replaced.Edition(); left {
	case "":
	case rollback.Edition:
		c.notef("note: the table was already at edition %s. To take its group to an earlier one, give --version edition=NAME.", left)
	default:
		c.notef("note: the table has left edition %s. Its group follows only to an edition that all its tables retain: "+
			"check with 'cistern group'.", left)
	}
}
