package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

func newHold(c *console) *cobra.Command {
	return holdCommand(c, true, "held", &cobra.Command{
		Use:   "hold TABLE",
		Short: "Stop a table's rows from changing, except by a rollback",
		Long: `Until 'cistern release', builds, appends and deletes are refused, and 'cistern gc' lets nothing expire.
A refused build or append stays staged, unless it is a stream's batch.
No flag overrides a hold. Holding a held table changes nothing.`,
		Example: `  cistern hold roads
  cistern hold roads --json`,
	})
}

func newRelease(c *console) *cobra.Command {
	return holdCommand(c, false, "not held", &cobra.Command{
		Use:   "release TABLE",
		Short: "End a hold",
		Long: `Let writes commit again. Those that the hold left staged are ready for 'cistern publish', and their
retention starts now.`,
		Example: `  cistern release roads
  cistern versions roads --staged`,
	})
}

// holdCommand adds to cmd what hold and release have in common.
func holdCommand(c *console, held bool, state string, cmd *cobra.Command) *cobra.Command {
	cmd.Args = takes(1, 1)
	cmd.ValidArgsFunction = completeTable
	from := addCommittedVersionFlag(cmd, "from", "refuse if it would undo a hold or a release since version `V`")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		commit, err := commitTo(cmd.Context(), args[0], func(ctx context.Context, st store.Store) (schema.Commit, error) {
			seen, err := from.resolve(ctx, st)
			if err != nil {
				return schema.Commit{}, err
			}
			return admin.SetHoldFrom(ctx, st, held, seen)
		})
		if err != nil {
			return err
		}
		sentence := fmt.Sprintf("At version %d, %s is %s.", commit.Version, args[0], state)
		if commit.Unchanged {
			sentence = "Nothing changed. " + sentence
		}
		return c.reportCommit(commit, *asJSON, sentence)
	}
	return cmd
}
