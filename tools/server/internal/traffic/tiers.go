package traffic

import (
	"time"

	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/tiers"
)

const tierCount = tiers.Store + 1

// counts are the part of a tiers.TierStats that is charted.
type counts struct {
	Hits     int64 `json:"hits"`
	Misses   int64 `json:"misses"`
	Requests int64 `json:"requests"`
	Bytes    int64 `json:"bytes"`
	Errors   int64 `json:"errors"`
}

func (c *counts) add(other counts, sign int64) {
	c.Hits += sign * other.Hits
	c.Misses += sign * other.Misses
	c.Requests += sign * other.Requests
	c.Bytes += sign * other.Bytes
	c.Errors += sign * other.Errors
}

func (c *counts) isBehind(other counts) bool {
	return c.Hits < other.Hits || c.Misses < other.Misses || c.Requests < other.Requests || c.Bytes < other.Bytes || c.Errors < other.Errors
}

type tierActivity struct {
	counts
	latency histogram
}

func (t *tierActivity) add(other *tierActivity) {
	t.counts.add(other.counts, 1)
	t.latency.add(&other.latency)
}

// NoteFetch times a read of the disk, Redis or the store.
func (r *Recorder) NoteFetch(f tiers.Fetch) {
	r.fetches.Add(1)
	r.noteLatency(f.Tier, f.Time)
}

func (r *Recorder) noteLatency(tier tiers.Tier, d time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.live.tiers[tier].latency.note(d)
}

// Stopwatch times a lookup that memory or a mapped file answers. The zero one does nothing.
type Stopwatch struct {
	recorder *Recorder
	began    time.Time
	fetches  int64
}

// Start returns a Stopwatch, which measures a sample of the calls.
func (r *Recorder) Start() Stopwatch {
	if r.Sample() == 0 {
		return Stopwatch{}
	}
	return Stopwatch{r, time.Now(), r.fetches.Load()}
}

// Stop notes the time that each of some keys took, unless a fetch has ended since Start: they may have waited for it.
func (s Stopwatch) Stop(keys int) {
	if s.recorder != nil && keys > 0 && s.recorder.fetches.Load() == s.fetches {
		s.recorder.noteLatency(tiers.Memory, time.Since(s.began)/time.Duration(keys))
	}
}

func (r *Recorder) countTiers(stats *table.Stats) {
	live := &r.live.tiers
	for tier, s := range stats.Tiers {
		total := counts{s.Hits, s.Misses, s.Requests, s.Bytes, s.Errors}
		live[tier].counts = total
		if !total.isBehind(r.counted[tier]) { // or else the table has been opened again
			live[tier].counts.add(r.counted[tier], -1)
		}
		r.counted[tier] = total
	}
	// A stopwatch cannot tell the two apart, and they mix only while a mirror fills.
	mapped := &live[tiers.Mapped]
	memory := &live[tiers.Memory]
	if mapped.Hits > memory.Hits {
		mapped.latency = memory.latency
		memory.latency = histogram{}
	}
}

// Measure is what a tier did in some time. A latency is in seconds, and 0 if nothing was timed.
type Measure struct {
	counts
	P50 float64 `json:"p50"`
	P99 float64 `json:"p99"`
}

func (t *tierActivity) measure() Measure {
	return Measure{t.counts, t.latency.quantile(0.5), t.latency.quantile(0.99)}
}

// TierReport is what one tier did in a window, and in each of its steps.
type TierReport struct {
	Tier  string         `json:"tier"`
	Total Measure        `json:"total"`
	Steps [Steps]Measure `json:"steps"`
}

// TiersReport has the tiers, nearest first.
type TiersReport struct {
	Timeline
	Tiers [tierCount]TierReport `json:"tiers"`
}

// Tiers reports on a window, up to the last Tick.
func (r *Recorder) Tiers(window string) (_ *TiersReport, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	report := new(TiersReport)
	whole := new(interval)
	report.Timeline, err = r.window(window, func(at int, i *interval) {
		whole.add(i)
		for tier := range tierCount {
			report.Tiers[tier].Steps[at] = i.tiers[tier].measure()
		}
	})
	for tier := range tierCount {
		report.Tiers[tier].Tier = tier.String()
		report.Tiers[tier].Total = whole.tiers[tier].measure()
	}
	return report, err
}
