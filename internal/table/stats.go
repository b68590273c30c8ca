package table

import (
	"time"

	"github.com/cistern/cistern/internal/tiers"
)

// Stats say what a Table is serving, and where its bytes have come from. reader.Stats documents them.
type Stats struct {
	Version   int64
	Committed time.Time
	Staleness time.Duration
	Swaps     int64
	SwapError error

	Tiers                [tiers.Store + 1]tiers.TierStats
	CacheBytes, RowBytes int64
	CacheDirBytes        int64
	MirroredFiles, Files int
}

// Stats returns the table's counters. It works after Close too.
func (t *Table) Stats() Stats {
	if t.isAbsent() {
		return Stats{SwapError: t.Err()}
	}
	f := t.follower
	f.mu.Lock()
	stats := t.stats
	stats.SwapError = f.err
	confirmed := f.confirmed
	version := t.current.Load()
	f.mu.Unlock()
	if t.options.Version == "" {
		stats.Staleness = time.Since(confirmed)
	}
	if version != nil {
		stats.MirroredFiles, stats.Files = version.Mirrored()
	}
	stats.Tiers = t.source.Tiers()
	stats.CacheBytes, stats.RowBytes = t.source.Cache.Bytes()
	stats.CacheDirBytes = t.source.DiskBytes()
	return stats
}
