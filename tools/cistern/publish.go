package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/format"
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
build. Publishing a write again changes nothing.

An append goes on top of the current rows. No flag publishes one that began before a rebuild or a rollback.`,
		Example: `  cistern versions roads --staged
  cistern publish roads "$(cistern build links.csv --to roads --key link_id --no-publish --json | jq -r .write_id)"`,
		Args:              takes(2, 2),
		ValidArgsFunction: completePublish,
	}
	var options admin.PublishOptions
	addForceFlag(cmd, &options.Force)
	cmd.Flags().BoolVar(&options.DiscardNewer, "discard-newer", false, "drop the rows of commits made since the write began")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return publish(cmd.Context(), c, args[0], args[1], options, *asJSON)
	}
	return cmd
}

func publish(ctx context.Context, c *console, name, writeID string, options admin.PublishOptions, asJSON bool) error {
	st, err := sdk.Store(ctx, name)
	if err != nil {
		return err
	}
	commit, err := admin.Publish(ctx, st, writeID, &options)
	if errors.Is(err, writer.ErrConflict) {
		return refusal(ctx, st, name, err)
	} else if err != nil {
		return aboutTable(name, err)
	}
	var dropped []schema.Commit
	if commit.Operation == schema.Rebuild { // an append goes on top of whatever overtook it
		if dropped, err = overtakers(ctx, st, writeID, commit.Version); err != nil { // the commit stands
			c.notef("note: cannot list the commits that were dropped: %v", err)
		}
	}
	if asJSON {
		return c.printJSON(struct {
			schema.Commit
			Dropped []schema.Commit `json:"dropped,omitempty"`
		}{commit, dropped})
	}
	c.printf("Write %s is version %d of %s: %s.", writeID, commit.Version, name, contents(commit))
	for _, other := range dropped {
		c.printf("Dropped %s", describeCommit(other))
	}
	return nil
}

// overtakers returns the commits that changed the rows after a write began and before a version, newest first.
func overtakers(ctx context.Context, st store.Store, writeID string, before int64) ([]schema.Commit, error) {
	commits, err := admin.History(ctx, st)
	began := format.WriteBase(writeID)
	return slices.DeleteFunc(commits, func(c schema.Commit) bool {
		return c.Version <= began || c.Version >= before || !c.Operation.ChangesRows()
	}), err
}
