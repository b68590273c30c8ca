// Package rediscache is a reader.SharedCache in Redis, a single server or a cluster.
//
// Redis is only a cache. Every call has a short deadline and is never retried. After three failures in a row, calls
// to that server fail at once, until it answers promptly again. The other servers of a cluster go on serving.
package rediscache

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/cistern/cistern/internal/errs"
)

// MaxValueBytes is the largest value that is stored. A larger one would delay every reply queued behind it.
const MaxValueBytes = 1 << 20

const keyPrefix = "cistern:"

// Cache is safe for concurrent use, and tables may share one.
type Cache struct {
	settings    settings
	routes      atomic.Pointer[routes]
	routesReady chan struct{} // closed once routes is first set
	stale       chan struct{} // asks for new routes

	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	closing sync.RWMutex // calls start goroutines under it, so that Close waits for them all
	group   sync.WaitGroup
}

// Open returns the cache at redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], or rediss:// for TLS. It fails only
// if the URL is malformed: it connects in the background, and keeps trying. The query may set:
//
//	ttl=24h        how long an entry lasts; reading it does not extend that
//	timeout=100ms  how long a call may take, plus 1 ms for each 32 KiB on its way, up to a second more
//	addr=HOST:PORT another node to ask for a cluster's layout; it may be repeated
func Open(url string) (*Cache, error) {
	settings, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	return start(settings), nil
}

// OpenBulk returns another handle on the same Redis, for work that cannot fall back on a store. It must be closed too.
// Its calls may take 5 seconds or more, and it has its own connections, so it delays no reader.
func (c *Cache) OpenBulk() *Cache { return start(*c.settings.forBulk()) }

func start(settings settings) *Cache {
	c := &Cache{settings: settings, routesReady: make(chan struct{}), stale: make(chan struct{}, 1)}
	c.ctx, c.stop = context.WithCancel(context.Background())
	c.group.Go(c.followRoutes)
	return c
}

// Close ends the cache's connections and calls. Later calls fail with reader.ErrClosed.
func (c *Cache) Close() error {
	c.closing.Lock()
	c.stop()
	c.closing.Unlock()
	c.group.Wait()
	return nil
}

// Get returns a value for each key, which the caller owns, or nil where there is none. With an error it still
// returns those that it got.
func (c *Cache) Get(ctx context.Context, keys []string) ([][]byte, error) {
	values := make([][]byte, len(keys))
	return values, c.call(ctx, reading, newBatch(keys, nil), func(e *exchange, fail func(error)) { e.readValues(values, fail) })
}

// Set stores a copy of each value, but skips those over 1 MiB.
func (c *Cache) Set(ctx context.Context, keys []string, values [][]byte) error {
	if len(keys) != len(values) {
		return errs.Invalid("%d keys have %d values", len(keys), len(values))
	}
	fitKeys := make([]string, 0, len(keys))
	fitValues := make([][]byte, 0, len(keys))
	for i, value := range values {
		if len(value) <= MaxValueBytes {
			fitKeys = append(fitKeys, keys[i])
			fitValues = append(fitValues, value)
		}
	}
	return c.call(ctx, writing, newBatch(fitKeys, fitValues), (*exchange).checkReplies)
}
