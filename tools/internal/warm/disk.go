package warm

import (
	"cmp"
	"context"
	"fmt"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
)

// fillCacheDir fails if a write does, where a reader would carry on. It comes after any load of Redis, from which the
// directory would hide what it already has, and then reads from Redis.
func (r *loader) fillCacheDir(ctx context.Context, st store.Store) error {
	options := reader.Options{CacheDir: r.CacheDir}
	if r.Redis != nil {
		bulk := r.Redis.OpenBulk()
		defer bulk.Close()
		options.Shared = bulk
	}
	r.done.Store(0)
	stats, err := r.load(ctx, st, options)
	if r.result.Into == CacheDir {
		r.result.Stored = stats.Disk.Misses
		r.result.Present = stats.Disk.Hits
		r.result.PresentBytes = stats.Disk.Bytes
	}
	r.result.Requests += stats.Store.Requests
	r.result.FetchedBytes += stats.Store.Bytes
	if stats.Disk.Errors > r.failedDiskReads.Load() { // what could not be read has been replaced
		return cmp.Or(err, fmt.Errorf("cannot fill the %w", stats.Disk.LastError))
	}
	return err
}
