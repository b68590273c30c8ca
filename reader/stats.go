package reader

import (
	"time"

	"github.com/cistern/cistern/internal/tiers"
)

// Stats say what a Table is serving, and where its bytes have come from since it was opened.
type Stats struct {
	Version int64
	// Committed is when that version was made, by its writer's clock.
	Committed time.Time
	// Staleness is how long ago the pointer was last seen to name that version. It stays near Options.Poll while
	// all is well, and grows while the store is out of reach or a new version is refused. A pinned table has none.
	Staleness time.Duration
	Swaps     int64
	// SwapError is why the last look for a new version failed, or nil if it did not.
	SwapError error

	// Mapped has the Hits of mapped files, and the Errors of the mirror.
	Mapped TierStats
	// Memory has Hits, and as Misses the reads that their call had to fetch for. Both it and Mapped count
	// keys, and the blocks of scans, once their call has ended.
	Memory TierStats
	// Disk is Options.CacheDir. It counts roots, leaves and blocks, and its Errors include failed writes and wrong bytes.
	Disk TierStats
	// Shared counts roots, leaves and blocks as Hits and Misses, and rows as Hits: a missing row's block is asked for next.
	// Its Errors include failed writes and wrong values.
	Shared TierStats
	// Store has the requests for data files, including those of the mirror, and no Hits or Misses.
	Store TierStats

	// CacheBytes is what the Cache holds, of all the tables that share it. RowBytes of that are single rows.
	CacheBytes, RowBytes int64
	// CacheDirBytes is the space that CacheDir takes, for all the tables that share it.
	CacheDirBytes int64
	// MirroredFiles of the version's Files are read from the mirror.
	MirroredFiles, Files int
}

// TierStats are the counters of one place that bytes come from.
type TierStats struct {
	Hits, Misses int64
	// Requests are reads, with the Bytes that they returned and the Time that they took in all.
	Requests, Bytes int64
	Time            time.Duration
	Errors          int64
	LastError       error
}

// Fetch is one read of the cache directory, the shared cache or the store.
type Fetch struct {
	Tier  string // "disk", "shared" or "store"
	Bytes int64
	Time  time.Duration
	Err   error
}

// Stats returns the table's counters. It works after Close too.
func (t *Table) Stats() Stats {
	s := t.untyped().Stats()
	return Stats{
		Version: s.Version, Committed: s.Committed, Staleness: s.Staleness, Swaps: s.Swaps, SwapError: s.SwapError,
		Mapped: TierStats(s.Tiers[tiers.Mapped]), Memory: TierStats(s.Tiers[tiers.Memory]),
		Disk: TierStats(s.Tiers[tiers.Disk]), Shared: TierStats(s.Tiers[tiers.Shared]), Store: TierStats(s.Tiers[tiers.Store]),
		CacheBytes: s.CacheBytes, RowBytes: s.RowBytes, CacheDirBytes: s.CacheDirBytes, MirroredFiles: s.MirroredFiles, Files: s.Files,
	}
}
