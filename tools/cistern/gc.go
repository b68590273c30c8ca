package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/admin"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/tools/internal/files/text"
)

func newGC(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gc TABLE...",
		Short: "Delete old versions and abandoned writes",
		Long: `Delete the versions that were replaced longer ago than the retention, and the writes that were
abandoned or left staged for as long. It is safe beside builds, readers and another gc, and may be
stopped at any time. The current rows are always kept.

Make the retention longer than any build, and than any reader stays on one version. With 0s only the
current rows are kept: builds under way are refused, and nothing is left to roll back to.

Name every table of a group at once. Each then also keeps what the group has served within the
retention, and a hold on one keeps everything in all. A table with editions is refused by keyAlone,
unless you give --no-group.`,
		Example: `  cistern gc roads --dry-run
  cistern gc roads --retain 30d
  cistern gc roads --retain 1d12h --json
  cistern gc nodes edges`,
		Args:              takes(1, -1),
		ValidArgsFunction: completeTableName,
	}
	var options admin.GCOptions
	cmd.Flags().Func("retain", "keep what was in use within this `PERIOD` (default 7d)", func(s string) error {
		period, err := parsePeriod(s)
		options.Retain = &period
		return err
	})
	completeChoices(cmd, "retain", "1d", "7d", "30d")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "change nothing, and list what would be deleted")
	cmd.Flags().BoolVar(&options.NoGroup, "no-group", false, "collect a table with editions by keyAlone, since no reader serves it in a group")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 1 {
			return collectGroup(cmd.Context(), c, args, options, *asJSON)
		}
		return collectTable(cmd.Context(), c, args[0], options, *asJSON)
	}
	return cmd
}

// collection is what gc prints as JSON. It names its table only in a group.
type collection struct {
	Table  string `json:"table,omitempty"`
	DryRun bool   `json:"dry_run"`
	admin.GCResult
}

func collectTable(ctx context.Context, c *console, name string, options admin.GCOptions, asJSON bool) error {
	st, err := sdk.Store(ctx, name)
	if err != nil {
		return err
	}
	result, err := admin.GC(ctx, st, &options)
	if errors.Is(err, admin.ErrNeedsGroup) {
		return &failure{error: aboutTable(name, err), code: exitUsage, advice: []string{
			"With its group:  cistern gc " + text.ShellWord(name) + " OTHER_TABLE...",
			"If it has none:  cistern gc " + text.ShellWord(name) + " --no-group",
		}}
	}
	if err != nil {
		return aboutTable(name, err)
	}
	if result.Held {
		c.notef("note: %s is held, so nothing expires", name)
	}
	if asJSON {
		return c.printJSON(collection{DryRun: options.DryRun, GCResult: result})
	}
	printCollection(c, name, result, options.DryRun)
	return nil
}

func collectGroup(ctx context.Context, c *console, names []string, options admin.GCOptions, asJSON bool) error {
	tables, err := groupMembers(ctx, names, sdk.Store)
	if err != nil {
		return err
	}
	results, err := admin.GCGroup(ctx, tables, &options)
	if errors.Is(err, admin.ErrNoEdition) {
		return &failure{error: err, code: exitUsage, advice: []string{
			"Nothing was deleted. Publish one edition in every table or, if they are no group, collect each by itself.",
		}}
	}
	if err != nil {
		return err
	}
	if held := results[0].HeldBy; held != "" {
		c.notef("note: %s is held, so nothing in its group expires", held)
	}
	for i, result := range results {
		if result.KeptForGroup > 0 {
			c.notef("note: %s keeps %s past the retention, for its group", names[i], count(result.KeptForGroup, "version"))
		}
		if !asJSON {
			printCollection(c, names[i], result, options.DryRun)
		} else if err := c.printJSON(collection{names[i], options.DryRun, result}); err != nil {
			return err
		}
	}
	return nil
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
