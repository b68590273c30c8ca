package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/folders"
	"github.com/cistern/cistern/internal/iox"
	"github.com/cistern/cistern/schema"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/internal/files/input"
	"github.com/cistern/cistern/writer"
)

// build holds the state of one 'cistern build'.
type build struct {
	*console
	to     string
	input  input.Options
	writer writer.Options
	asJSON *bool
	flags  *pflag.FlagSet

	compaction compaction
}

func newBuild(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "build INPUT... --to TABLE [--key COL[,COL...]] [--append | --incremental]",
		Short: "Build a table's next version from files, or append them",
		Long: `Sort the rows of the inputs by key, and commit them in place of all the table's rows. Until the
commit, and after any failure, the table is as it was.

An INPUT is a Parquet, Arrow IPC, CSV, TSV or JSON Lines file, compressed or not, a directory of them
as Spark writes it, either of those at s3://BUCKET/KEY, or - for standard input. The types of text are
inferred from all of it.

A table that exists keeps its key, partitioner, compression and block size, unless you give others.
A rebuild that looks like a mistake is refused, and stays staged.

With --incremental the result is the same, but the rows are compared with the table's and only the
difference is written, so readers keep what they have cached.

With --append the rows are added to the table's, as a new layer. The key and the types are then the
table's, and new columns are added to it.`,
		Example: `  cistern build links.csv --to roads --key link_id
  cistern build gps.csv --to s3://maps/trips --key vehicle_id,timestamp --partitioner hash
  cistern build links.csv --to roads --key link_id --type 'length=decimal(9,2)' --meta map=2026-01
  cistern build export/ --to events --key n --row-number n --memory 256MiB
  cistern build s3://lake/trips/ --to s3://maps/trips --key vehicle_id,timestamp
  cistern build wide.parquet --to scores --key id --columns id,score
  cistern build users.parquet --to s3://ml/users --incremental --edition "$RUN_ID"
  cistern build march.parquet --to trips --append
  cistern build batch.jsonl --to trips --append --stream gps --batch 42`,
		Args:              takes(1, -1),
		ValidArgsFunction: completeFileName,
	}
	b := &build{console: c, flags: cmd.Flags()}
	b.addFlags(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error { return b.checkMode() }
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		return interruptibly(cmd.Context(), func(ctx context.Context) error { return b.run(ctx, paths) })
	}
	return cmd
}

func (b *build) run(ctx context.Context, paths []string) error {
	st, err := sdk.Store(ctx, b.to)
	if err != nil {
		return err
	}
	if err := iox.CheckTempDir("--temp-dir", b.writer.TempDir); err != nil {
		return err
	}
	if at := slices.IndexFunc(paths, isOtherURL); at >= 0 {
		return errs.Invalid("the input %s is a URL, and not of S3: download it, or pipe it in and give - as the input", paths[at])
	}
	began := time.Now()
	absent := folders.Absent(st)
	commit, err := b.write(ctx, st, paths)
	b.progress.clear()
	switch {
	case errors.Is(err, writer.ErrBatchSkipped):
		return aboutTable(b.to, err)
	case errors.Is(err, writer.ErrConflict):
		err = refusal(ctx, st, b.to, err)
	case errors.Is(err, writer.ErrCommitUnknown):
		err = fmt.Errorf("%s: write %s: %w", b.to, commit.WriteID, err)
	case err != nil:
		absent.RemoveEmpty()
		return err
	}
	if *b.asJSON && commit.WriteID != "" {
		err = cmp.Or(err, b.printJSON(struct {
			schema.Commit
			Compaction *schema.Commit `json:"compaction,omitempty"`
		}{commit, b.compaction.commit}))
	} else if err == nil {
		b.showCommit(commit, time.Since(began))
	}
	if commit.Unconfirmed {
		b.notef("note: batch %d is taken to be a replay, but the commits that would show whether it was skipped have expired", b.writer.Batch)
	}
	if b.compaction.err != nil {
		b.notef("note: the append stands, but merging the newest layers did not finish: %v", b.compaction.err)
	}
	if lost := b.stdout.err; lost != nil && (err == nil || errors.Is(err, lost)) {
		return fmt.Errorf("%s of %s was built, but cannot be reported: %w", versionName(commit), b.to, lost)
	}
	return err
}

const minHeapLimit = 192 << 20

func (b *build) write(ctx context.Context, st store.Store, paths []string) (none schema.Commit, _ error) {
	// Inspecting the input can take long, and a commit that lands meanwhile must conflict like any later one.
	base, err := catalog.LoadBase(ctx, st)
	if err != nil {
		return none, aboutTable(b.to, err)
	}
	if base.HasBatch(b.batch()) {
		return b.replay(ctx, st, base, paths)
	}
	if err := cmp.Or(base.CheckExpected(b.writer.Expect), base.CheckRoomFor(b.batch())); err != nil {
		return none, err
	}
	b.writer.Base = &base.Manifest.Version
	if err := b.inheritFromTable(base.Version); err != nil {
		return none, err
	}
	if b.writer.Memory > 0 {
		// The sort's memory is outside Go's heap. This keeps the garbage of reading wide files in proportion to it.
		before := debug.SetMemoryLimit(-1)
		debug.SetMemoryLimit(min(before, max(b.writer.Memory/4*3, minHeapLimit)))
		defer debug.SetMemoryLimit(before)
	}

	b.input.Stdin = b.stdin
	b.input.TempDir = b.writer.TempDir
	b.input.Progress = b.progress.bytes
	source, err := input.Open(ctx, paths, b.input)
	if err != nil {
		return none, err
	}
	defer closeQuietly(source)
	commit, err := b.writeRows(ctx, st, source, paths)
	if errors.Is(err, input.ErrReadAgain) {
		commit, err = b.writeRows(ctx, st, source, paths)
	}
	return commit, withInputPlace(err, source)
}

// writeRows makes one attempt, with the source's columns as they stand. If they are a guess, nothing is said of them
// until it has held.
func (b *build) writeRows(ctx context.Context, st store.Store, source *input.Source, paths []string) (none schema.Commit, _ error) {
	guessed := !source.Settled()
	if !guessed {
		b.showSchema(source)
	}
	w, refused := b.newWriter(ctx, st, source.Columns(), paths)
	switch {
	case refused == nil:
		defer closeQuietly(w)
	case !guessed:
		return none, refused
	}
	if !guessed {
		b.showColumnChanges(source.Columns())
	}

	err := source.Read(ctx, func(rows *batch.Vectors) error {
		if refused != nil {
			return refused
		}
		return w.Add(ctx, rows)
	})
	if !source.Settled() || errors.Is(err, input.ErrReadAgain) {
		return none, err
	}
	if guessed {
		b.showSchema(source)
	}
	if guessed && refused == nil {
		b.showColumnChanges(source.Columns())
	}
	if err := cmp.Or(refused, err); err != nil {
		return none, err
	}
	b.progress.rows("sorting", 0, 0)
	return w.Commit(ctx)
}

func (b *build) newWriter(ctx context.Context, st store.Store, columns []schema.Column, paths []string) (*writer.Writer[*batch.Vectors], error) {
	if err := b.checkKey(columns, paths); err != nil {
		return nil, err
	}
	b.writer.Columns = columns
	b.writer.OnProgress = b.writeProgress()
	w, err := writer.New[*batch.Vectors](ctx, st, b.writer)
	if err != nil {
		return nil, aboutTable(b.to, err)
	}
	return w, nil
}
