package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/schema"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

func newPublish(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "publish TABLE WRITE_ID",
		Short: "Make a staged write the table's next version",
		Long: `Commit a write that 'build --no-publish' left staged, or that was refused. The checks are those of
build. Publishing a write again changes nothing, even if it has since been rolled back.

An append goes on top of the current rows. No flag publishes one that began before a rebuild or a rollback,
or an incremental rebuild that was compared with rows that have since changed.`,
		Example: `  cistern versions roads --staged
  cistern publish roads "$(cistern build links.csv --to roads --key link_id --no-publish --json | jq -r .write_id)"`,
		Args:              takes(2, 2),
		ValidArgsFunction: completePublish,
	}
	var options admin.PublishOptions
	addForceFlag(cmd, &options.Force)
	cmd.Flags().BoolVar(&options.DiscardNewer, "discard-newer", false, "drop the rows of commits made since the write began")
	from := addCommittedVersionFlag(cmd, "from", "refuse a rebuild if the rows have changed since version `V`")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return publish(cmd.Context(), c, args[0], args[1], *from, options, *asJSON)
	}
	return cmd
}

func publish(ctx context.Context, c *console, name, writeID string, from committedVersion, options admin.PublishOptions, asJSON bool) error {
	st, err := sdk.Store(ctx, name)
	if err != nil {
		return err
	}
	if options.From, err = from.resolve(ctx, st); err != nil {
		return aboutTable(name, err)
	}
	commit, err := commitIn(ctx, name, st, func(ctx context.Context, st store.Store) (schema.Commit, error) {
		return admin.Publish(ctx, st, writeID, &options)
	})
	switch {
	case errors.Is(err, writer.ErrConflict):
		return withAdvice(ctx, st, name, err)
	case err != nil:
		return err
	case commit.Unchanged:
		return reportRepeat(ctx, c, name, st, commit, asJSON)
	default:
		sentence := fmt.Sprintf("Write %s is version %d of %s: %s.%s", writeID, commit.Version, name, contents(commit), editionRemark(commit))
		return c.reportDropping(ctx, st, commit, asJSON, sentence)
	}
}

// reportRepeat reports that a write was already published, and what the table serves now.
func reportRepeat(ctx context.Context, c *console, name string, st store.Store, commit schema.Commit, asJSON bool) error {
	current, err := catalog.Current(ctx, st)
	if err != nil {
		return aboutTable(name, err)
	}
	summary := struct {
		schema.Commit
		Current schema.Commit `json:"current"`
	}{commit, current.Commit()}
	sentence := fmt.Sprintf("Nothing changed: write %s was already published, as version %d. %s serves %s",
		commit.WriteID, commit.Version, name, describeCommit(summary.Current))
	if current.ResetVersion > commit.Version {
		sentence += fmt.Sprintf(": version %d replaced the rows", current.ResetVersion)
	}
	return c.reportOutcome(commit, summary, asJSON, sentence+".")
}
