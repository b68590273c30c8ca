package main

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/iox"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// compaction is the outcome of the merge that followed an append.
type compaction struct {
	commit *schema.Commit // nil if there was none, or it failed
	err    error
}

func (b *build) addAppendFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	w := &b.writer
	flags.BoolVar(&w.Append, "append", false, "add the rows to the table's, in place of any with the same keys")
	flags.BoolVar(&w.NoCompact, "no-compact", false, "merge no layers after the append")
	flags.StringVar(&w.Stream, "stream", "", "append as a batch of the stream `ID`, which makes it safe to repeat")
	flags.Func("batch", "commit nothing if the stream has committed batch `N`", func(s string) (err error) {
		if w.Batch, err = strconv.ParseInt(s, 10, 64); err != nil { // Int64Var would read 010 as octal
			return errors.New("write a whole number, below 2^63")
		}
		return nil
	})
	w.OnCompact = func(commit schema.Commit, err error) {
		b.compaction.err = err
		if err == nil {
			b.compaction.commit = &commit
		}
	}
}

// checkMode refuses the flags that do not go with a rebuild, or with an append.
func (b *build) checkMode() error {
	flags, w := b.flags, &b.writer
	for _, name := range []string{"no-compact", "stream", "batch"} {
		if flags.Changed(name) && !w.Append {
			return errs.Invalid("--%s needs --append, without which the input would replace all the table's rows", name)
		}
	}
	switch {
	case flags.Changed("key") && len(w.Key) == 0:
		return errors.New("--key is empty")
	case w.Append && w.Force:
		return errors.New("--force is for a rebuild: an append loses no rows, and can never change the key")
	case w.Append && w.Incremental:
		return errors.New("--incremental is for a rebuild, whose input has all the rows: drop it, or --append")
	case w.Append && w.Edition != "":
		return errors.New("--edition is for a rebuild: an append keeps the table's")
	case flags.Changed("stream") != flags.Changed("batch"):
		return errors.New("--stream and --batch go together")
	case flags.Changed("stream") && w.Stream == "":
		return errors.New("--stream is empty")
	case w.Batch < 0:
		return errors.New("--batch is negative")
	case w.Stream != "" && w.NoPublish:
		return errors.New("a stream's batch cannot be left staged: drop --no-publish")
	default:
		return nil
	}
}

// replay handles a batch that its stream has already reached. It skips the input, but drains standard input, whose
// writer would otherwise fail on a closed pipe.
func (b *build) replay(ctx context.Context, st store.Store, base catalog.Base, paths []string) (schema.Commit, error) {
	found, err := base.Replay(ctx, st, b.batch())
	if err != nil {
		return schema.Commit{}, err
	}
	if slices.Contains(paths, "-") {
		_, err = io.Copy(io.Discard, iox.UntilDone(ctx, b.stdin))
	}
	return found.Commit(), err
}

func (b *build) batch() *catalog.Batch {
	if b.writer.Stream == "" {
		return nil
	}
	return &catalog.Batch{Stream: b.writer.Stream, Number: b.writer.Batch}
}

// showColumnChanges says how the input's columns differ from those of the table that it is appended to.
func (b *build) showColumnChanges(given []schema.Column) {
	if !b.writer.Append {
		return
	}
	if added := namesNotIn(given, b.input.Table); added != "" && b.input.Table != nil {
		b.notef("note: new to the table, and null in its other rows: %s", added)
	}
	if omitted := namesNotIn(b.input.Table, given); omitted != "" {
		b.notef("note: not in the input, and null in these rows: %s", omitted)
	}
}

func namesNotIn(columns, others []schema.Column) string {
	taken := format.Names(others)
	return strings.Join(slices.DeleteFunc(format.Names(columns), func(name string) bool { return slices.Contains(taken, name) }), ", ")
}

func (b *build) showAppend(commit schema.Commit, seconds float64) {
	rows := count(commit.Written, "row")
	switch {
	case commit.Unchanged:
		b.printf("Nothing appended: stream %s had reached batch %d by version %d of %s.", b.writer.Stream, b.writer.Batch, commit.Version, b.to)
	case commit.Version == 0:
		b.printf("Staged an append of %s to %s as write %s in %.1fs.", rows, b.to, commit.WriteID, seconds)
	default:
		b.printf("Appended %s as version %d of %s in %.1fs: %s.", rows, commit.Version, b.to, seconds, contents(commit))
	}
	if merged := b.compaction.commit; merged != nil {
		b.printf("Merged the newest layers as version %d: %s.", merged.Version, contents(*merged))
	}
}
