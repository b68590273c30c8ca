package main

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
)

func newDiff(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff TABLE [[V1] V2]",
		Short: "Compare two versions' columns, key and size, or their rows",
		Long: `Show how V2 differs from V1 and, if it is a rebuild, what in it needs --force. Each is a version's
number, edition=NAME or a staged write's id. With only V2, show what it changed or, if it is staged,
would change. With neither, show the last change of rows.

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
			return errs.Invalid("a version is empty: give a number, edition=NAME or a staged write's id")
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
	amounts := func(from, to int64, spell func(int64) string) string {
		switch {
		case from == to:
			return spell(from) + ", unchanged"
		case from < to:
			return spell(from) + " -> " + spell(to) + " (+" + spell(to-from) + ")"
		default:
			return spell(from) + " -> " + spell(to) + " (-" + spell(from-to) + ")"
		}
	}
	names := func(label string, change *admin.Change[[]string]) {
		if change != nil {
			line(label, strings.Join(change.From, ", ")+" -> "+strings.Join(change.To, ", "))
		}
	}
	line("from", describeSide(d.From))
	line("to", describeSide(d.To))
	if d.From.Edition != d.To.Edition {
		line("edition", cmp.Or(d.From.Edition, "none")+" -> "+cmp.Or(d.To.Edition, "none"))
	}
	if from, to, known := liveRowsOfBoth(d); known {
		line("rows", amounts(from, to, humanize.Comma))
	} else {
		line("stored rows", amounts(d.From.Rows, d.To.Rows, humanize.Comma)+", counting any that were replaced or deleted; --rows compares the live ones")
	}
	if d.To.Increment != nil {
		line("incremental", describeIncrement(d.To))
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
	if from, to := metadataPairs(d.From), metadataPairs(d.To); !slices.Equal(from, to) {
		line("metadata", describeMetadata(from)+" -> "+describeMetadata(to))
	}
	for _, reason := range d.NeedsForce {
		line("needs --force", reason)
	}
	for _, question := range d.Unchecked {
		line("not checked", question)
	}
}

// liveRowsOfBoth returns how many rows each side has, if the commits say.
func liveRowsOfBoth(d *admin.Difference) (from, to int64, known bool) {
	to, knowsTo := liveRows(d.To)
	if found := d.To.Increment; found != nil && found.Compared && d.From.Version == format.WriteBase(d.To.WriteID) {
		return found.Changed + found.Removed + found.Unchanged, to, true
	}
	from, knowsFrom := liveRows(d.From)
	return from, to, knowsTo && (knowsFrom || from == 0)
}

func describeSide(commit schema.Commit) string {
	if commit.Operation == schema.Rebuild || commit.WriteID == "" {
		return versionName(commit)
	}
	return versionName(commit) + " (" + describeOperation(commit) + ")"
}

func describeMetadata(pairs []string) string { return cmp.Or(strings.Join(pairs, " "), "none") }
