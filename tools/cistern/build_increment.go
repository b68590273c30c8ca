package main

import (
	"github.com/dustin/go-humanize"

	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/output"
)

// showIncrement says what an incremental rebuild found, and what it wrote.
func (b *build) showIncrement(commit schema.Commit, seconds float64) {
	found := commit.Increment
	if found.Compared {
		b.printf("Built %s of %s in %.1fs: %s, with %s added, %s changed and %s removed.", versionName(commit), b.to, seconds,
			count(found.Rows(), "row"), humanize.Comma(found.Added), humanize.Comma(found.Changed), humanize.Comma(found.Removed))
	} else {
		b.printf("Built %s of %s in %.1fs: %s.", versionName(commit), b.to, seconds, count(commit.Rows, "row"))
	}
	switch {
	case found.FullReason != "":
		b.printf("Wrote every row, %s, since %s.", size(found.Bytes), output.Printable(found.FullReason))
	case found.Bytes == 0:
		b.printf("Wrote no data file.")
	default:
		b.printf("Wrote only the difference, %s. The table has %s.", size(found.Bytes), size(commit.Bytes))
	}
}
