package warm

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"

	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/reader/rediscache"
)

const (
	// writesAtOnce keeps the queue short, so that a Redis slower than S3 slows the download and misses no deadline.
	writesAtOnce = 8

	firstAuditBytes = 8 << 20
	maxSampleKeys   = 16 << 10
)

// ErrFull says that Redis drops entries as fast as it is given them.
var ErrFull = errors.New("the cache is full, or its ttl is too short")

// An audit reads back some keys. It tolerates a share of losses: eviction is approximate, so even a Redis with
// older entries to spare drops a few new ones.
type audit struct {
	keys      int
	tolerance float64
}

var (
	earlyAudit = audit{keys: 32, tolerance: 0.25}
	lastAudit  = audit{keys: 256, tolerance: 0.02}
)

// strictRedis is a shared cache whose first failure stops the load, where a reader would just carry on without it. A
// Redis that evicts never says that it is full, so a sample of what was written is also read back.
type strictRedis struct {
	*rediscache.Cache
	// healthy ends at the first failure, with that as its cause.
	healthy context.Context
	fail    context.CancelCauseFunc
	writes  *semaphore.Weighted
	skipped atomic.Int64

	mu             sync.Mutex
	sample         []string // keys that have not been read back: reading one would save it from eviction
	entries, bytes int64    // written
	rows           int64    // of those entries
	nextAudit      int64
}

func openStrictRedis(ctx context.Context, redis *rediscache.Cache) *strictRedis {
	r := &strictRedis{Cache: redis.OpenBulk(), writes: semaphore.NewWeighted(writesAtOnce)}
	r.healthy, r.fail = context.WithCancelCause(ctx)
	return r
}

func (r *strictRedis) Get(ctx context.Context, keys []string) ([][]byte, error) {
	values, err := r.Cache.Get(ctx, keys)
	if err != nil && ctx.Err() == nil {
		r.fail(fmt.Errorf("cannot read from Redis: %w", err))
	}
	return values, err
}

func (r *strictRedis) Set(_ context.Context, keys []string, values [][]byte) error {
	if err := r.writes.Acquire(r.healthy, 1); err != nil {
		return err
	}
	defer r.writes.Release(1)
	if err := r.Cache.Set(r.healthy, keys, values); err != nil {
		r.fail(fmt.Errorf("cannot write to Redis: %w", err))
		return err
	}
	if auditDue := r.record(keys, values); auditDue {
		r.check(earlyAudit)
	}
	return nil
}

// record notes a write, and gives each of its keys an equal chance to be in the sample.
func (r *strictRedis) record(keys []string, values [][]byte) (auditDue bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, value := range values {
		if len(value) > rediscache.MaxValueBytes {
			r.skipped.Add(1)
			continue
		}
		r.entries++
		r.bytes += int64(len(value))
		if tiers.SharedBlockBytes(keys[i]) == 0 {
			r.rows++
		}
		if r.entries <= maxSampleKeys {
			r.sample = append(r.sample, keys[i])
		} else if at := rand.Int64N(r.entries); at < int64(len(r.sample)) {
			r.sample[at] = keys[i]
		}
	}
	// Audits grow rarer, or those of a large table would use up the sample.
	auditDue = r.bytes >= max(r.nextAudit, firstAuditBytes)
	if auditDue {
		r.nextAudit = r.bytes + r.bytes/4
	}
	return auditDue
}

// draw takes up to n keys out of the sample, at random.
func (r *strictRedis) draw(n int) (keys []string, written int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for range min(n, len(r.sample)) {
		at := rand.IntN(len(r.sample))
		last := len(r.sample) - 1
		keys = append(keys, r.sample[at])
		r.sample[at] = r.sample[last]
		r.sample = r.sample[:last]
	}
	return keys, r.bytes
}

// check carries out an audit, and returns how many of how many keys were lost.
func (r *strictRedis) check(a audit) (lost, of int) {
	keys, written := r.draw(a.keys)
	values, _ := r.Get(r.healthy, keys) // an error has ended the work, and stays the cause
	for _, value := range values {
		if value == nil {
			lost++
		}
	}
	if float64(lost) > a.tolerance*float64(len(keys)) {
		r.fail(fmt.Errorf("%w: after %s, Redis has dropped %d of a sample of %d new entries",
			ErrFull, humanize.IBytes(uint64(written)), lost, len(keys)))
	}
	return lost, len(keys)
}
