package engine

import (
	"sync"
	"sync/atomic"
	"time"
)

// Tier is a place that bytes come from.
type Tier uint8

// The tiers, nearest first.
const (
	Mapped Tier = iota
	Memory
	Shared
	Store
)

func (t Tier) String() string { return [...]string{"mmap", "memory", "shared", "store"}[t] }

// Fetch is one request to the shared cache or the store.
type Fetch struct {
	Tier  Tier
	Bytes int64
	Time  time.Duration
	Err   error
}

// TierStats are one tier's counters. Package reader documents them.
type TierStats struct {
	Hits, Misses    int64
	Requests, Bytes int64
	Time            time.Duration
	Errors          int64
	LastError       error
}

// NoteFetch counts a request to a server, which stands for the store.
func (v *Version) NoteFetch(f Fetch) {
	f.Tier = Store
	v.source.fetched(f)
}

type counters struct {
	// Every call adds to served, so it is striped as pins are.
	served [stripes]struct {
		_      [40]byte
		counts [outcomes]atomic.Int64
		_      [64]byte
	}
	prefetching atomic.Int64

	statsMu sync.Mutex
	tiers   [Store + 1]TierStats
}

func (c *counters) update(tier Tier, change func(*TierStats)) {
	c.statsMu.Lock()
	defer c.statsMu.Unlock()
	change(&c.tiers[tier])
}

func (c *counters) failed(tier Tier, err error) {
	if err != nil {
		c.update(tier, func(t *TierStats) { t.Errors, t.LastError = t.Errors+1, err })
	}
}

func (s *Source) fetched(f Fetch) {
	s.update(f.Tier, func(t *TierStats) { t.Requests, t.Bytes, t.Time = t.Requests+1, t.Bytes+f.Bytes, t.Time+f.Time })
	if s.failed(f.Tier, f.Err); s.OnFetch != nil {
		s.OnFetch(f)
	}
}

// Tiers returns the counters of each tier.
func (s *Source) Tiers() [Store + 1]TierStats {
	s.statsMu.Lock()
	tiers := s.tiers
	s.statsMu.Unlock()
	for i := range s.served {
		counts := &s.served[i].counts
		tiers[Mapped].Hits += counts[servedMapped].Load()
		tiers[Memory].Hits += counts[servedCached].Load()
		tiers[Memory].Misses += counts[servedLate].Load()
	}
	return tiers
}

// Mirrored returns how many of the version's files are read from the mirror, and how many it has.
func (v *Version) Mirrored() (mirrored, files int) {
	for _, l := range v.levels {
		mirrored, files = mirrored+int(l.mirrored.Load()), files+len(l.files)
	}
	return mirrored, files
}
