package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/input"
	"github.com/cistern/cistern/writer"
)

func (b *build) showCommit(commit schema.Commit, took time.Duration) {
	switch {
	case b.writer.Append:
		b.showAppend(commit, took.Seconds())
	case commit.Increment != nil:
		b.showIncrement(commit, took.Seconds())
	default:
		b.printf("Built %s of %s in %.1fs: %s.", versionName(commit), b.to, took.Seconds(), contents(commit))
	}
	if commit.Version == 0 {
		for _, line := range stagedAdvice(b.to, commit.WriteID, "") {
			b.notef("%s", line)
		}
	}
}

// writeProgress shows the progress of the write, and of any merge after it. The merge is recognised by its larger
// total.
func (b *build) writeProgress() func(done, total int64) {
	var firstTotal int64
	return func(done, total int64) {
		firstTotal = cmp.Or(firstTotal, total)
		if total > firstTotal {
			b.progress.rows("merging", done, total)
		} else {
			b.progress.rows("writing", done, total)
		}
	}
}

func (b *build) showSchema(source *input.Source) {
	b.notef("The input has %s:", count(len(source.Columns()), "column"))
	for _, line := range describeColumns(source.Columns()) {
		b.notef("%s", line)
	}
	for _, note := range source.Notes() {
		b.notef("note: %s", note)
	}
}

func describeInputs(paths []string) string {
	switch {
	case len(paths) > 1:
		return paths[0] + " and " + count(len(paths)-1, "other input")
	case paths[0] == "-":
		return "standard input"
	default:
		return paths[0]
	}
}

// withInputPlace rewrites the writer's errors about rows to name the file and line that each row came from.
func withInputPlace(err error, source *input.Source) error {
	if duplicate, ok := errors.AsType[*writer.DuplicateKeyError](err); ok {
		return errs.Invalid("duplicate key (%s) at %s and %s: add a column to --key, or keep one of the rows with "+
			"--on-duplicate first or last", duplicate.Key, source.Place(duplicate.First), source.Place(duplicate.Second))
	}
	bad, ok := errors.AsType[*writer.RowError](err)
	switch {
	case !ok:
		return err
	case bad.Column == "":
		return errs.Invalid("%s: %w", source.Place(bad.Row), bad.Err)
	default:
		return errs.Invalid("%s, column %q: %w", source.Place(bad.Row), bad.Column, bad.Err)
	}
}
