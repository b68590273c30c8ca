package main

import (
	"github.com/spf13/cobra"

	"github.com/cistern/cistern/admin"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
)

func newGC(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gc TABLE",
		Short: "Delete old versions and abandoned writes",
		Long: `Delete the versions that were replaced longer ago than the retention, and the writes that were
abandoned or left staged for as long. It is safe beside builds, readers and another gc, and may be
stopped at any time. The current rows are always kept.

Make the retention longer than any build, and than any reader stays on one version. With 0s only the
current rows are kept: builds under way are refused, and nothing is left to roll back to.`,
		Example: `  cistern gc roads --dry-run
  cistern gc roads --retain 30d
  cistern gc roads --retain 1d12h --json`,
		Args:              takes(1, 1),
		ValidArgsFunction: completeTable,
	}
	var options admin.GCOptions
	cmd.Flags().Func("retain", "keep what was in use within this `PERIOD` (default 7d)", func(s string) error {
		period, err := parsePeriod(s)
		options.Retain = &period
		return err
	})
	completeChoices(cmd, "retain", "1d", "7d", "30d")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "change nothing, and list what would be deleted")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		st, err := sdk.Store(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		result, err := admin.GC(cmd.Context(), st, &options)
		if err != nil {
			return aboutTable(args[0], err)
		}
		if result.Held {
			c.notef("note: %s is held, so nothing expires", args[0])
		}
		if *asJSON {
			return c.printJSON(struct {
				DryRun bool `json:"dry_run"`
				admin.GCResult
			}{options.DryRun, result})
		}
		printCollection(c, args[0], result, options.DryRun)
		return nil
	}
	return cmd
}

func printCollection(c *console, name string, result admin.GCResult, dryRun bool) {
	if len(result.Deleted) == 0 {
		c.printf("Nothing to delete from %s. Its oldest version is %d.", name, result.OldestVersion)
		return
	}
	deleted := "Deleted"
	is := "is"
	if dryRun {
		deleted = "Would delete"
		is = "would be"
		for _, path := range result.Deleted {
			c.printf("%s", path)
		}
	}
	c.printf("%s %s from %s: %s, and at least %s. Its oldest version %s %d.", deleted, count(len(result.Deleted), "object"),
		name, count(result.Expired, "version"), size(result.Bytes), is, result.OldestVersion)
}
