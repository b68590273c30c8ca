package reader

import (
	"context"
	"time"

	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/schema"
)

// Options set up a Table, or each table of a Group. Zero values are the defaults.
type Options struct {
	// Cache holds what cannot be read in place. By default the table has one of its own, of 64 MiB.
	Cache *Cache
	// CacheDir is a local directory that keeps what Cache has no room for, and keeps it for the next process. It is for a
	// table that is too large to mirror, and is not used with MirrorDir or for a store that is mapped. A layer is deleted
	// from it once no open version has it. Tables may share one. Of several processes, one adds to it and the rest read it.
	CacheDir string
	// CacheDirBytes bounds CacheDir, for all its tables together: from 64 KiB to 4 TiB. By default it is the size that
	// another table has the directory open with, or else 10 GiB. The index takes about 10 bytes of memory for each block.
	CacheDirBytes int64
	// Shared is asked for what Cache and CacheDir lack, before the store is, and is given what the store returns, as rows or blocks.
	// For a key whose leaf is not in Cache, it is asked before CacheDir too. The table does not close it.
	Shared SharedCache
	// MirrorDir is a local directory to copy the table's files to, in the background. Each is mapped as it
	// arrives, and deleted once no open version has it. Those of the last version stay for the next Open.
	// Tables may share a directory, but each handle of one table, or of a copy of it, needs its own.
	MirrorDir string
	// Version pins the table to a version number, to "edition=NAME", or to a staged write's id. By default it follows
	// the pointer. A group can be pinned only to an edition.
	Version string
	// Poll is how often to look for a new version: each second by default, and if negative only on Refresh.
	Poll time.Duration
	// Warm is the longest that a swap waits while the new version loads what the old one has been reading:
	// 10 seconds by default. If it is negative, a new version starts cold.
	Warm time.Duration
	// OnSwap is told of each move to a new version, and of each new reason why one failed.
	// With an error, from is still served, and to is empty if it could not be read. It may use the Table, and
	// Close does not wait for it. It runs on the goroutine that looked: the poller's, a caller of Refresh, or a
	// read that met a missing object. Calls to it may overlap.
	// In a group it is called for each table that has moved, once they all have, and for every table with an error.
	// It is not told which table that is: Group.Status has the commit that each one serves.
	OnSwap func(from, to schema.Commit, err error)
	// OnFetch is told of each read of CacheDir or Shared, and of a data file in the store, from many goroutines.
	// Readers wait for it, and it must not use the Table.
	OnFetch func(Fetch)
}

// Cache keeps compressed blocks, and the indexes and blocks of files that are not mapped, ready to read. Where hot keys
// are scattered it keeps their rows in place of the blocks. Tables may share one.
type Cache tiers.Cache

// NewCache returns a Cache that holds at most that many bytes, and takes memory only as it fills.
func NewCache(bytes int64) *Cache { return (*Cache)(tiers.NewCache(bytes)) }

// SharedCache is a cache that processes share, such as package rediscache's. What a key holds never changes, and
// keys are unique across tables. Every value is checked, and an error or a wrong value counts as a miss.
//
// It must be safe for concurrent use, and return promptly even when its server does not: reads wait for Get,
// and Table.Close for Set.
type SharedCache interface {
	// Get returns a value for each key, or nil. The table copies them.
	Get(ctx context.Context, keys []string) ([][]byte, error)
	// Set stores values, which are lent until it returns.
	Set(ctx context.Context, keys []string, values [][]byte) error
}

func (o *Options) untyped() table.Options {
	options := table.Options{Shared: o.Shared, MirrorDir: o.MirrorDir, Version: o.Version, Poll: o.Poll, Warm: o.Warm, OnSwap: o.OnSwap}
	options.CacheDir = o.CacheDir
	options.CacheDirBytes = o.CacheDirBytes
	options.Cache = (*tiers.Cache)(o.Cache)
	if onFetch := o.OnFetch; onFetch != nil {
		options.OnFetch = func(f tiers.Fetch) { onFetch(Fetch{f.Tier.String(), f.Bytes, f.Time, f.Err}) }
	}
	return options
}
