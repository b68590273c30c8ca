package main

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
)

func newDiff(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff TABLE [[V1] V2]",
		Short: "Compare two versions' columns, key and size, or their rows",
		Long: `Show how V2 differs from V1 and, if it is a rebuild, what in it needs --force. Each is a version's
number or a staged write's id. With only V2, show what it changed or, if it is staged, would change.
With neither, show the last change of rows.

With --rows, read the layers that they do not share, and list the keys that were added, changed or
removed: as a table on a terminal, and otherwise as JSON Lines.`,
		Example: `  cistern diff roads
  cistern diff roads 1 2 --json
  cistern diff roads --rows
  cistern diff roads "$(cistern build links.csv --to roads --key link_id --no-publish --json | jq -r .write_id)"`,
		Args:              takes(1, 3),
		ValidArgsFunction: completeDiff,
	}
	rows := cmd.Flags().Bool("rows", false, "list the keys whose rows differ")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		st, err := sdk.Store(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if slices.Contains(args, "") {
			return errs.Invalid("a version is empty: give a number or a staged write's id")
		}
		var versions [2]string
		copy(versions[3-len(args):], args[1:])
		guardTime := time.Duration(math.MaxInt64)
		if *rows {
			guardTime = 0 // --rows does not show the guards' findings
		}
		d, err := admin.DiffWithin(cmd.Context(), st, versions[0], versions[1], guardTime)
		if err != nil {
			return aboutTable(args[0], err)
		}
		if *rows {
			return diffRows(cmd.Context(), c, args[0], st, &d, *asJSON)
		}
		if *asJSON {
			return c.printJSON(d)
		}
		printDiff(c, &d)
		return nil
	}
	return cmd
}

func printDiff(c *console, d *admin.Difference) {
	line := func(label, text string) { c.printf("%-14s %s", label, text) }
	amounts := func(from, to int64, format func(int64) string) string {
		switch {
		case from == to:
			return format(from) + ", unchanged"
		case from < to:
			return format(from) + " -> " + format(to) + " (+" + format(to-from) + ")"
		default:
			return format(from) + " -> " + format(to) + " (-" + format(from-to) + ")"
		}
	}
	names := func(label string, change *admin.Change[[]string]) {
		if change != nil {
			line(label, strings.Join(change.From, ", ")+" -> "+strings.Join(change.To, ", "))
		}
	}
	line("from", describeSide(d.From))
	line("to", describeSide(d.To))
	rows := amounts(d.From.Rows, d.To.Rows, humanize.Comma)
	if (d.From.Operation == schema.Rebuild || d.From.Rows == 0) && d.To.Operation == schema.Rebuild {
		line("rows", rows)
	} else {
		line("stored rows", rows+", counting any that were replaced or deleted; --rows compares the live ones")
	}
	line("size", amounts(d.From.Bytes, d.To.Bytes, size))
	if d.SameFiles {
		line("files", "the same, so every row is too")
	}
	names("key", d.Key)
	names("partition key", d.PartitionKey)
	names("column order", d.Order)
	for _, column := range d.Removed {
		line("removed", column.Name+" "+describeType(column))
	}
	for _, column := range d.Added {
		line("added", column.Name+" "+describeType(column))
	}
	for _, change := range d.Changed {
		line("changed", change.To.Name+" "+describeType(change.From)+" -> "+describeType(change.To))
	}
	if !maps.Equal(d.From.Metadata, d.To.Metadata) {
		line("metadata", describeMetadata(d.From.Metadata)+" -> "+describeMetadata(d.To.Metadata))
	}
	for _, reason := range d.NeedsForce {
		line("needs --force", reason)
	}
	for _, question := range d.Unchecked {
		line("not checked", question)
	}
}

func describeSide(commit schema.Commit) string {
	if commit.Operation == schema.Rebuild || commit.WriteID == "" {
		return versionName(commit)
	}
	return versionName(commit) + " (" + describeOperation(commit) + ")"
}

func describeMetadata(metadata map[string]string) string {
	if len(metadata) == 0 {
		return "none"
	}
	return strings.Join(metadataPairs(metadata), " ")
}
