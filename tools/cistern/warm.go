package main

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/reader"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
)

// warm is one run of the verb.
type warm struct {
	*console
	ranges      *rangeFlags
	indexesOnly bool

	total, done atomic.Int64 // bytes; the total is 0 if it is unknown
	summary     warmSummary
}

// warmSummary is what warm prints as JSON. An entry is a root, a leaf or a block.
type warmSummary struct {
	Version int64   `json:"version"`
	WriteID string  `json:"write_id"`
	Into    string  `json:"into"`
	Seconds float64 `json:"seconds"`

	Stored       int64 `json:"stored"`
	Present      int64 `json:"present"`
	Skipped      int64 `json:"skipped"`
	Requests     int64 `json:"requests"`
	FetchedBytes int64 `json:"fetched_bytes"`
	PresentBytes int64 `json:"present_bytes"`

	subject string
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
	w := &warm{console: c, ranges: addRangeFlags(cmd)}
	cmd.Flags().BoolVar(&w.indexesOnly, "indexes", false, "load only the indexes and filters, so that a key costs at most one request")
	addVersionFlag(cmd)
	addRedisFlag(cmd, "load into")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		began := time.Now()
		err := w.run(cmd, args[0], args[1:])
		if c.progress.clear(); err != nil {
			return err
		}
		if w.summary.Seconds = time.Since(began).Round(time.Millisecond).Seconds(); *asJSON {
			return c.printJSON(w.summary)
		}
		w.printSummary()
		return nil
	}
	return cmd
}

func (w *warm) run(cmd *cobra.Command, name string, prefix []string) error {
	st, err := sdk.Store(cmd.Context(), name)
	if err != nil {
		return err
	}
	switch url := w.redisURL(cmd, st); {
	case isDirectory(st):
		w.summary.Into = "page cache"
		_, err = withTableIn(cmd, name, st, reader.Options{}, func(ctx context.Context, t *table) error {
			w.progress.spin("warming") // mapped files report no bytes
			return w.load(ctx, t, prefix)
		})
		return err
	case url == "":
		return errs.Invalid("%s is on S3, and nothing that warm read would outlast this command without a Redis: "+
			"give --redis URL, or set %s", name, redisVariable)
	default:
		w.summary.Into = "redis"
		return w.fillRedis(cmd, name, st, url, prefix)
	}
}

func (w *warm) fillRedis(cmd *cobra.Command, name string, st store.Store, url string, prefix []string) error {
	redis, err := openStrictRedis(cmd.Context(), url)
	if err != nil {
		return err
	}
	defer closeQuietly(redis)
	options := reader.Options{Shared: redis, OnFetch: w.showFetch}
	stats, err := withTableIn(cmd, name, st, options, func(_ context.Context, t *table) error {
		if w.ranges.isWholeTable(prefix) && !w.indexesOnly {
			w.total.Store(t.info.Bytes)
		}
		return w.load(redis.healthy, t, prefix)
	})
	var lost, sampled int
	if err == nil {
		lost, sampled = redis.check(lastAudit)
	}
	if err = cmp.Or(context.Cause(redis.healthy), err); err != nil {
		return err
	}
	s := &w.summary
	s.Skipped = redis.skipped.Load()
	s.Stored, s.Present, s.PresentBytes = stats.Shared.Misses-s.Skipped, stats.Shared.Hits, stats.Shared.Bytes
	s.Requests, s.FetchedBytes = stats.Store.Requests, stats.Store.Bytes
	if wrong := stats.Shared.Errors; wrong > 0 { // any other error would have ended the run
		w.notef("note: replaced %s in Redis", count(wrong, "wrong value"))
	}
	if s.Skipped > 0 {
		w.notef("note: left out %s of over %s, which readers will fetch from S3", count(s.Skipped, "block"), size(mostRedisValueBytes))
	}
	if lost > 0 {
		w.notef("note: Redis has already dropped %d of a sample of %d of the new entries", lost, sampled)
	}
	return nil
}

func (w *warm) load(ctx context.Context, t *table, prefix []string) error {
	w.summary.Version, w.summary.WriteID = t.info.Version, t.info.WriteID
	w.summary.subject = fmt.Sprintf("%s of %s", versionName(t.info.Commit), t.name)
	if !w.ranges.isWholeTable(prefix) {
		w.summary.subject = "part of " + w.summary.subject
	}
	load := t.Warm
	if w.indexesOnly {
		load, w.summary.subject = t.WarmIndexes, "the indexes of "+w.summary.subject
	}
	for queries, err := range w.ranges.queries(ctx, w.stdin, t, prefix, nil) {
		if err != nil {
			return err
		}
		if err := load(ctx, queries...); err != nil {
			return aboutTable(t.name, err)
		}
	}
	return nil
}

func (w *warm) showFetch(fetch reader.Fetch) {
	done, total := w.done.Add(fetch.Bytes), w.total.Load()
	if total > 0 {
		done = min(done, total) // a wrong value and the gaps between blocks count too
	}
	w.progress.bytes("warming", done, total)
}

func (w *warm) printSummary() {
	s := &w.summary
	if s.Into != "redis" {
		w.printf("Read %s into the page cache in %.1fs.", s.subject, s.Seconds)
		return
	}
	w.printf("Loaded %s into Redis in %.1fs: %s from S3 in %s, and %s was there already.",
		s.subject, s.Seconds, size(s.FetchedBytes), count(s.Requests, "request"), size(s.PresentBytes))
}
