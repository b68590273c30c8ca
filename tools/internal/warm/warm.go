// Package warm loads a version of a table into Redis, a cache directory or the page cache, for the command line and the server.
package warm

import (
	"cmp"
	"context"
	"iter"
	"sync/atomic"
	"time"

	untyped "github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/rediscache"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Options say what to load, and where.
type Options struct {
	// With neither Redis nor CacheDir the files are only read, as suits a directory. CacheDir must already be open.
	Redis    *rediscache.Cache
	CacheDir string
	// OnlyIndexesFit says that CacheDir is too small for the blocks.
	OnlyIndexesFit bool
	// Version is a number or a staged write's id. By default it is the current one.
	Version     string
	IndexesOnly bool
	// Ranges, if set, yields the key ranges to load, in batches. By default it is the whole table.
	Ranges func(ctx context.Context, key []schema.Column) iter.Seq2[[]reader.Query, error]
	// OnProgress is told, from many goroutines, of the bytes that have come from Redis or the store. The total is 0
	// if it is unknown.
	OnProgress func(done, total int64)
}

// The places that a Result may name.
const (
	Redis     = "redis"
	CacheDir  = "cache directory"
	PageCache = "page cache"
	// Nowhere is for a write that began before its table existed. It has no table id, which Redis and a cache directory need.
	Nowhere = "nowhere"
)

// Result is what was loaded. Stored, Present and Skipped count entries: roots, leaves, blocks and rows.
type Result struct {
	Version int64   `json:"version"`
	WriteID string  `json:"write_id"`
	Into    string  `json:"into"`
	Seconds float64 `json:"seconds"`

	Stored       int64 `json:"stored"`
	StoredRows   int64 `json:"stored_rows"`
	Present      int64 `json:"present"`
	Skipped      int64 `json:"skipped"`
	Requests     int64 `json:"requests"`
	FetchedBytes int64 `json:"fetched_bytes"`
	PresentBytes int64 `json:"present_bytes"`

	// Replaced entries held the wrong bytes. Of the Sampled new ones that were read back, Redis had already Lost some.
	Replaced      int64 `json:"-"`
	Lost, Sampled int   `json:"-"`
}

type loader struct {
	Options
	total, done     atomic.Int64
	failedDiskReads atomic.Int64
	result          Result
}

// Run loads a version through its own handle, so that a reader's memory cache neither hides blocks from it nor is
// evicted by it. A Redis that is down, refuses writes or is too small ends it early.
func Run(ctx context.Context, st store.Store, options Options) (_ Result, err error) {
	r := &loader{Options: options}
	began := time.Now()
	switch {
	case r.Redis != nil:
		r.result.Into = Redis
		err = r.fillRedis(ctx, st)
	case r.CacheDir != "":
		r.result.Into = CacheDir
	default:
		r.result.Into = PageCache
		_, err = r.load(ctx, st, reader.Options{})
	}
	if err == nil && r.CacheDir != "" {
		r.IndexesOnly = r.IndexesOnly || r.OnlyIndexesFit
		err = r.fillCacheDir(ctx, st)
	}
	r.result.Seconds = time.Since(began).Round(time.Millisecond).Seconds()
	return r.result, err
}

func (r *loader) fillRedis(ctx context.Context, st store.Store) error {
	redis := openStrictRedis(ctx, r.Redis)
	s := &r.result
	defer redis.Close()
	defer redis.fail(nil)
	stats, err := r.load(redis.healthy, st, reader.Options{Shared: redis})
	if err == nil {
		s.Lost, s.Sampled = redis.check(lastAudit)
	}
	s.Skipped = redis.skipped.Load()
	s.Stored = redis.entries
	s.StoredRows = redis.rows
	s.Present = stats.Shared.Hits
	s.PresentBytes = stats.Shared.Bytes
	s.Requests = stats.Store.Requests
	s.FetchedBytes = stats.Store.Bytes
	s.Replaced = stats.Shared.Errors // any other error would have ended the load
	return cmp.Or(context.Cause(redis.healthy), err)
}

// load returns the counters of the closed table, whose writes to its caches have all ended.
func (r *loader) load(ctx context.Context, st store.Store, options reader.Options) (stats reader.Stats, _ error) {
	options.Version = r.Version
	options.Poll = -1
	options.OnFetch = r.noteFetch
	table, err := reader.Open(ctx, st, &options)
	if err != nil {
		return stats, err
	}
	defer func() {
		_ = table.Close() // it was only read
		stats = table.Stats()
	}()
	snapshot, err := table.Snapshot()
	if err != nil {
		return stats, err
	}
	defer snapshot.Close()
	return stats, r.loadRanges(ctx, snapshot)
}

func (r *loader) loadRanges(ctx context.Context, snapshot *reader.Snapshot) error {
	info := snapshot.Info()
	load := snapshot.Warm
	r.result.Version = info.Version
	r.result.WriteID = info.WriteID
	if r.IndexesOnly {
		load = snapshot.WarmIndexes
	}
	if r.result.Into != PageCache && info.TableID == "" {
		r.result.Into = Nowhere
		return nil
	}
	if r.Ranges == nil {
		if !r.IndexesOnly {
			r.total.Store(info.Bytes)
		}
		return load(ctx, reader.Query{})
	}
	for queries, err := range r.Ranges(ctx, (*untyped.Snapshot)(snapshot).Version().Schema.Key) {
		if err == nil {
			err = load(ctx, queries...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *loader) noteFetch(fetch reader.Fetch) {
	if fetch.Tier == "disk" && fetch.Err != nil {
		r.failedDiskReads.Add(1)
	}
	done := r.done.Add(fetch.Bytes)
	total := r.total.Load()
	if total > 0 {
		done = min(done, total) // a wrong value and the gaps between blocks count too
	}
	r.OnProgress(done, total)
}
