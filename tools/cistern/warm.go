package main

import (
	"context"
	"errors"
	"iter"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/rediscache"
	"github.com/cistern/cistern/schema"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/tools/internal/warm"
)

// warming holds the state of one 'cistern warm'.
type warming struct {
	*console
	ranges      *rangeFlags
	indexesOnly bool
}

func newWarm(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "warm TABLE [PREFIX... | --prefixes FILE]",
		Short: "Load a version into Redis, or a directory's into the page cache",
		Long: `Copy a version of a table on S3, or the key ranges that scan would read, into Redis. Warm a staged
write before publishing it, and no reader finds it cold. A Redis that is down, refuses writes or
is too small ends the command early, with exit code 3.

The files of a table in a directory are read into the page cache instead.`,
		Example: `  cistern warm s3://maps/roads --redis redis://localhost:6379
  cistern warm s3://maps/roads --version "$write" --indexes
  cistern warm s3://maps/trips 4716 --start 2026-01-26 --json`,
		Args:              takes(1, -1),
		ValidArgsFunction: completeTable,
	}
	w := &warming{console: c, ranges: addRangeFlags(cmd)}
	cmd.Flags().BoolVar(&w.indexesOnly, "indexes", false, "load only the indexes and filters, so that a key costs at most one request")
	addVersionFlag(cmd)
	addRedisFlag(cmd, "load into")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, prefix := args[0], args[1:]
		result, err := w.run(cmd, name, prefix)
		c.progress.clear()
		if errors.Is(err, warm.ErrFull) {
			return &failure{error: err, code: exitStore, advice: []string{"Raise its maxmemory, or warm less: a prefix, or --indexes."}}
		}
		if err != nil {
			return err
		}
		w.printNotes(result)
		if *asJSON {
			return c.printJSON(result)
		}
		w.printSummary(result, name, prefix)
		return nil
	}
	return cmd
}

func (w *warming) run(cmd *cobra.Command, name string, prefix []string) (result warm.Result, _ error) {
	ctx := cmd.Context()
	st, err := sdk.Store(ctx, name)
	if err != nil {
		return result, err
	}
	options := warm.Options{
		IndexesOnly: w.indexesOnly,
		OnProgress:  func(done, total int64) { w.progress.bytes("warming", done, total) },
	}
	if options.Version, err = chosenVersion(cmd); err != nil {
		return result, err
	}
	if !w.ranges.isWholeTable(prefix) {
		options.Ranges = func(ctx context.Context, key []schema.Column) iter.Seq2[[]reader.Query, error] {
			return w.ranges.queries(ctx, w.stdin, &table{key: key}, prefix, nil)
		}
	}
	switch url := w.redisURL(cmd, st); {
	case isDirectory(st):
		w.progress.spin("warming") // mapped files report no bytes
	case url == "":
		return result, errs.Invalid("%s is on S3, and nothing that warm read would outlast this command without a Redis: "+
			"give --redis URL, or set %s", name, redisVariable)
	default:
		if options.Redis, err = rediscache.Open(url); err != nil {
			return result, err
		}
		defer closeQuietly(options.Redis)
	}
	result, err = warm.Run(ctx, st, options)
	return result, aboutTable(name, err)
}

func (w *warming) printNotes(r warm.Result) {
	if r.Replaced > 0 {
		w.notef("note: replaced %s in Redis", count(r.Replaced, "wrong value"))
	}
	if r.Skipped > 0 {
		w.notef("note: left out %s of over %s, which readers will fetch from S3", count(r.Skipped, "block"), size(rediscache.MaxValueBytes))
	}
	if r.Lost > 0 {
		w.notef("note: Redis has already dropped %d of a sample of %d of the new entries", r.Lost, r.Sampled)
	}
}

func (w *warming) printSummary(r warm.Result, name string, prefix []string) {
	subject := versionName(schema.Commit{Version: r.Version, WriteID: r.WriteID}) + " of " + name
	if !w.ranges.isWholeTable(prefix) {
		subject = "part of " + subject
	}
	if w.indexesOnly {
		subject = "the indexes of " + subject
	}
	if r.Into == warm.Nowhere {
		w.printf("Loaded nothing: the write began before the table existed. Warm the table once it is published.")
		return
	}
	if r.Into == warm.PageCache {
		w.printf("Read %s into the page cache in %.1fs.", subject, r.Seconds)
		return
	}
	w.printf("Loaded %s into Redis in %.1fs: %s from S3 in %s, and %s was there already.",
		subject, r.Seconds, size(r.FetchedBytes), count(r.Requests, "request"), size(r.PresentBytes))
	if r.StoredRows > 0 {
		w.printf("Stored %s singly, in place of whole blocks.", count(r.StoredRows, "row"))
	}
}
