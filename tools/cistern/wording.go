package main

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/output"
)

// describeColumns returns an indented line for each column.
func describeColumns(columns []schema.Column) []string {
	width := 0
	for _, column := range columns {
		width = max(width, runewidth.StringWidth(output.Printable(column.Name)))
	}
	lines := make([]string, len(columns))
	for i, column := range columns {
		lines[i] = fmt.Sprintf("  %s  %s", runewidth.FillRight(output.Printable(column.Name), width), describeType(column))
	}
	return lines
}

func describeType(column schema.Column) string {
	if column.Nullable {
		return column.Type.String()
	}
	return column.Type.String() + " not null"
}

// count formats a number of things: 1 row, 17,446 rows.
func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// contents describes how much a commit holds.
func contents(commit schema.Commit) string {
	return describeRows(commit) + ", " + size(commit.Bytes)
}

// liveRows returns how many rows a scan of a commit gives, if the commit says. Only a rebuild does.
func liveRows(commit schema.Commit) (rows int64, known bool) {
	if commit.Increment != nil && commit.Increment.Compared {
		return commit.Increment.Rows(), true
	}
	return commit.Rows, commit.Operation == schema.Rebuild
}

// describeRows says "stored rows" if the count may include replaced and deleted rows.
func describeRows(commit schema.Commit) string {
	if rows, known := liveRows(commit); known {
		return count(rows, "row")
	}
	return count(commit.Rows, "stored row")
}

// isDifference reports whether a commit is a rebuild that wrote only how its rows differ from the table's.
func isDifference(commit schema.Commit) bool {
	return commit.Increment != nil && commit.Increment.FullReason == ""
}

// describeIncrement says what an incremental rebuild found, and what it wrote.
func describeIncrement(commit schema.Commit) string {
	found := commit.Increment
	wrote := "wrote " + size(found.Bytes)
	if !isDifference(commit) {
		wrote = "wrote every row, since " + found.FullReason
	}
	if !found.Compared {
		return wrote
	}
	return fmt.Sprintf("%s added, %s changed and %s removed since version %d; %s", count(found.Added, "row"),
		humanize.Comma(found.Changed), humanize.Comma(found.Removed), format.WriteBase(commit.WriteID), wrote)
}

// versionName is what a commit is called in a sentence.
func versionName(commit schema.Commit) string {
	if commit.WriteID == "" {
		return "no version"
	}
	if commit.Version == 0 {
		return "staged write " + commit.WriteID
	}
	return fmt.Sprintf("version %d", commit.Version)
}

func describeOperation(commit schema.Commit) string {
	switch {
	case commit.Restored > 0:
		return fmt.Sprintf("%s to %d", commit.Operation, commit.Restored)
	case commit.Operation == schema.Append, commit.Operation == schema.Delete:
		return fmt.Sprintf("%s of %s", commit.Operation, count(commit.Written, "row"))
	case isDifference(commit):
		return "incremental rebuild"
	default:
		return commit.Operation.String()
	}
}

func describeCommit(c schema.Commit) string {
	return fmt.Sprintf("version %d (%s at %s, %s)", c.Version, describeOperation(c), c.Time.Format(time.RFC3339), describeRows(c))
}

// metadataPairs leaves out the edition, which is shown by itself.
func metadataPairs(commit schema.Commit) (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(commit.Metadata)) {
		if name != format.EditionKey || commit.Edition == "" {
			pairs = append(pairs, name+"="+commit.Metadata[name])
		}
	}
	return pairs
}
