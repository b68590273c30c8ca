package tiers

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
	Disk
	Shared
	Store
)

func (t Tier) String() string { return [...]string{"mmap", "memory", "disk", "shared", "store"}[t] }

// Fetch is one read of the disk tier, the shared cache or the store.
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

// NoteServerFetch counts a request to a server, which stands for the store.
func (s *Source) NoteServerFetch(f Fetch) {
	f.Tier = Store
	s.fetched(f)
}

// Stripes is how many copies there are of a counter that every call changes.
const Stripes = 64

// Stripe picks one of those copies. Concurrent callers should hold different ones, so that no cache line passes
// between their cores.
type Stripe uint32

var lastStripe atomic.Uint32

// NextStripe hands out the stripes in turn.
func NextStripe() Stripe { return Stripe(lastStripe.Add(1) % Stripes) }

// Served counts reads by where their bytes were.
type Served [outcomes]int64

// The positions in Served.
const (
	ServedMapped = iota
	ServedCached
	// ServedLate is a read that had to wait for a fetch.
	ServedLate
	outcomes
)

// AddServed adds one call's counts to the table's, and clears them.
func (s *Source) AddServed(stripe Stripe, counts *Served) {
	for i, n := range counts {
		if n != 0 {
			s.served[stripe%Stripes].counts[i].Add(n)
			counts[i] = 0
		}
	}
}

type counters struct {
	// Every call adds to served, so it is striped.
	served [Stripes]struct {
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
		c.update(tier, func(t *TierStats) {
			t.Errors++
			t.LastError = err
		})
	}
}

func (s *Source) fetched(f Fetch) {
	s.update(f.Tier, func(t *TierStats) {
		t.Requests++
		t.Bytes += f.Bytes
		t.Time += f.Time
	})
	s.failed(f.Tier, f.Err)
	if s.OnFetch != nil {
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
		tiers[Mapped].Hits += counts[ServedMapped].Load()
		tiers[Memory].Hits += counts[ServedCached].Load()
		tiers[Memory].Misses += counts[ServedLate].Load()
	}
	return tiers
}
