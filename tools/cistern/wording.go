package main

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"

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
	return storedRows(commit) + ", " + size(commit.Bytes)
}

// storedRows says "stored rows" unless the commit is a rebuild, since the count may include replaced and deleted rows.
func storedRows(commit schema.Commit) string {
	if commit.Operation == schema.Rebuild {
		return count(commit.Rows, "row")
	}
	return count(commit.Rows, "stored row")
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
	default:
		return commit.Operation.String()
	}
}

func describeCommit(c schema.Commit) string {
	return fmt.Sprintf("version %d (%s at %s, %s)", c.Version, describeOperation(c), c.Time.Format(time.RFC3339), storedRows(c))
}

func metadataPairs(metadata map[string]string) (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(metadata)) {
		pairs = append(pairs, name+"="+metadata[name])
	}
	return pairs
}
