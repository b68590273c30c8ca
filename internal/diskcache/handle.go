package diskcache

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/cistern/cistern/internal/errs"
)

// The sizes that a directory may be given.
const (
	DefaultBytes = 10 << 30
	MinBytes     = 64 << 10
	MaxBytes     = maxSegments * maxSegmentBytes
)

// maxSweepWait is as long as a large or slow directory may hold up the opening of a table.
const maxSweepWait = 2 * time.Second

// The handles of a process that name one directory share its cache, and so its size.
var (
	cachesMu sync.Mutex
	caches   = map[string]*cache{}
)

// Handle is one user of a directory. It is safe for concurrent use.
type Handle struct {
	cache  *cache
	failed func(error)
	held   []*Layer // guarded by the cache's mu, as is closed
	closed bool
}

// Open returns a handle, which must be closed. A size of 0 is the one that the directory is open with, or else the
// default. Open does not touch the disk: failed is told of what goes wrong there, and must not use the handle.
func Open(dir string, size int64, failed func(error)) (*Handle, error) {
	if size != 0 && (size < MinBytes || size > MaxBytes) {
		return nil, errs.Invalid("a cache directory's size must be from 64 KiB to 4 TiB, not %d bytes", size)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	cachesMu.Lock()
	defer cachesMu.Unlock()
	c := caches[dir]
	if c == nil {
		c = newCache(dir, cmp.Or(size, DefaultBytes))
		caches[dir] = c
		defer func() { go c.run() }() // once there is a handle to tell of failures
	}
	if size != 0 && size != c.size {
		return nil, errs.Invalid("the cache directory %s is already open with a size of %d bytes, not %d: its tables share one size", dir, c.size, size)
	}
	h := &Handle{cache: c, failed: failed}
	c.mu.Lock()
	c.handles = append(c.handles, h)
	trouble := c.trouble
	c.mu.Unlock()
	if trouble != nil {
		failed(trouble)
	}
	return h, nil
}

// Dir returns the directory's absolute path.
func (h *Handle) Dir() string { return h.cache.dir }

// Capacity returns about how many bytes of pieces can be preloaded before they start to evict each other.
func (h *Handle) Capacity() int64 { return h.cache.size / 100 * fullPercent }

// Bytes returns what the directory's files take, of all tables.
func (h *Handle) Bytes() int64 { return h.cache.used.Load() }

// Hold keeps a layer in the directory until Release. It returns nil if the handle is closed.
//
// The table's layers that nobody holds are deleted a few seconds later. Until then another handle may claim them, as
// that of a pinned version does when it starts beside the current one's.
func (h *Handle) Hold(tableID, writeID string) *Layer {
	c := h.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if h.closed {
		return nil
	}
	if c.tableHolds[tableID] == 0 {
		for _, l := range c.layers {
			if l.tableID == tableID {
				l.left = false
				l.idleSince = time.Time{}
			}
		}
	}
	l := c.layer(layerID{tableID, writeID})
	l.holds.Add(1)
	l.doomed = false
	l.idleSince = time.Time{}
	c.tableHolds[tableID]++
	h.held = append(h.held, l)
	signal(c.changed)
	return l
}

// Release undoes a Hold. The layer is deleted as soon as no handle or process holds it.
func (h *Handle) Release(l *Layer) {
	c := h.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if at := slices.Index(h.held, l); at >= 0 {
		h.held = slices.Delete(h.held, at, at+1)
		c.release(l)
		l.doomed = l.holds.Load() == 0
		signal(c.changed)
	}
}

// release takes one hold off a layer. The caller holds mu.
func (c *cache) release(l *Layer) {
	l.holds.Add(-1)
	c.tableHolds[l.tableID]--
	if c.tableHolds[l.tableID] == 0 {
		delete(c.tableHolds, l.tableID)
	}
}

// Sweep deletes now those layers of a table that are unwanted, unless they are held. It waits for that, and so for the
// index to load, but after maxSweepWait leaves both to go on in the background.
func (h *Handle) Sweep(ctx context.Context, tableID string, unwanted func(writeID string) bool) {
	ctx, cancel := context.WithTimeout(ctx, maxSweepWait)
	defer cancel()
	select {
	case <-h.cache.requestSweep(func(l *Layer) bool { return l.tableID == tableID && unwanted(l.writeID) }):
	case <-h.cache.stopped:
	case <-ctx.Done():
	}
}

// Close waits for the pieces that have been put to be written. The layers that the handle still holds are left for the
// next process, unless their table stays open in this one. Any others of those tables that nobody holds are deleted.
func (h *Handle) Close() {
	c := h.cache
	c.mu.Lock()
	wasClosed := h.closed
	h.closed = true
	tables := map[string]bool{}
	for _, l := range h.held {
		tables[l.tableID] = true
	}
	c.mu.Unlock()
	if wasClosed {
		return
	}
	<-c.requestSweep(func(l *Layer) bool { return tables[l.tableID] && !l.left })

	cachesMu.Lock()
	defer cachesMu.Unlock()
	c.mu.Lock()
	for _, l := range h.held {
		c.release(l)
		l.left = true
	}
	h.held = nil
	c.handles = slices.DeleteFunc(slices.Clone(c.handles), func(other *Handle) bool { return other == h })
	isLast := len(c.handles) == 0
	c.mu.Unlock()
	if isLast {
		delete(caches, c.dir)
		close(c.stop)
		<-c.stopped
	} else {
		signal(c.changed)
	}
}
