package reader

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Options set up a Table. Zero values are the defaults.
type Options struct {
	// Cache holds the blocks that cannot be read in place. By default the table has one of its own, of 64 MiB.
	Cache *Cache
	// Version pins the table to a version number, or to a staged write's id. By default it follows the pointer.
	Version string
	// Poll is how often to look for a new version: each second by default, and if negative only on Refresh.
	Poll time.Duration
	// OnSwap is told of each move to a new version, and of each new reason why one failed.
	// With an error, from is still served, and to is empty if it could not be read. It may use the Table, and
	// Close does not wait for it.
	OnSwap func(from, to schema.Commit, err error)
}

// Cache keeps blocks that are compressed, or come from a store that is not a directory, ready to read.
// Tables may share one.
type Cache struct{ blocks *engine.Cache }

// NewCache returns a Cache that holds at most that many bytes, and takes memory only as it fills.
func NewCache(bytes int64) *Cache { return &Cache{engine.NewCache(bytes)} }

const defaultCacheBytes = 64 << 20

// Stats say what a Table is serving.
type Stats struct {
	Version int64
	Swaps   int64
	// SwapError is why the last look for a new version failed, or nil if it did not.
	SwapError error
}

// Table is an open table. It moves to each new version by itself, unless that would break a Bind.
type Table struct {
	store   store.Store
	options Options
	current atomic.Pointer[engine.Version] // nil once closed
	stop    context.CancelFunc
	// refreshing admits one Refresh at a time, so that an older version never replaces a newer.
	refreshing chan struct{}

	mu       sync.Mutex // guards the rest, and changes of current
	bindings map[reflect.Type]func(*format.Schema) error
	stats    Stats
}

var errTableClosed = fmt.Errorf("table is %w", ErrClosed)

// Open reads the pointer, the manifest and the range index, and nothing else, whatever the table's size.
// The files of a store.Dir are mapped into memory as they are needed, up to 32,768 in a process; any more are
// read through the Cache. options may be nil.
func Open(ctx context.Context, st store.Store, options *Options) (*Table, error) {
	if dir, ok := st.(store.Dir); ok { // files open later, perhaps from another working directory
		absolute, err := filepath.Abs(string(dir))
		if err != nil {
			return nil, err
		}
		st = store.Dir(absolute)
	}
	t := &Table{
		store:      st,
		options:    *cmp.Or(options, &Options{}),
		refreshing: make(chan struct{}, 1),
		bindings:   map[reflect.Type]func(*format.Schema) error{},
	}
	if t.options.Cache == nil || t.options.Cache.blocks == nil {
		t.options.Cache = NewCache(defaultCacheBytes)
	}
	manifest, err := catalog.Resolve(ctx, st, t.options.Version)
	if err != nil {
		return nil, err
	}
	version, err := engine.Open(ctx, st, manifest, t.options.Cache.blocks, nil)
	if err != nil {
		return nil, err
	}
	t.current.Store(version)
	t.stats.Version = manifest.Version

	ctx, t.stop = context.WithCancel(context.Background())
	if t.options.Version == "" && t.options.Poll >= 0 {
		go t.follow(ctx, cmp.Or(t.options.Poll, time.Second))
	}
	return t, nil
}

func (t *Table) follow(ctx context.Context, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_ = t.Refresh(ctx) // Stats and OnSwap report it
		case <-ctx.Done():
			return
		}
	}
}

// Refresh moves to the version that the pointer names now. If that fails, the old one keeps serving.
// On a pinned table it does nothing.
func (t *Table) Refresh(ctx context.Context) error {
	select {
	case t.refreshing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	notify, err := t.refresh(ctx)
	<-t.refreshing
	if notify != nil {
		notify()
	}
	return err
}

// refresh returns the call to OnSwap that is due, to be made with no lock held.
func (t *Table) refresh(ctx context.Context) (notify func(), err error) {
	old := t.current.Load()
	if old == nil {
		return nil, errTableClosed
	}
	if t.options.Version != "" {
		return nil, nil
	}
	next, to, err := t.openNewer(ctx, old)
	if next != nil {
		err = t.swap(old, next)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil && (ctx.Err() != nil || t.current.Load() == nil) {
		return nil, err // no fault of the table's
	}
	isNews := next != nil && err == nil || err != nil && fmt.Sprint(err) != fmt.Sprint(t.stats.SwapError)
	if t.stats.SwapError = err; !isNews || t.options.OnSwap == nil {
		return nil, err
	}
	return func() { t.options.OnSwap(old.Manifest.Commit(), to, err) }, err
}

// openNewer opens the current version, unless it is old.
func (t *Table) openNewer(ctx context.Context, old *engine.Version) (next *engine.Version, to schema.Commit, err error) {
	ref, _, err := catalog.Pointer(ctx, t.store)
	if err != nil || ref == old.Manifest.Ref {
		return nil, to, err
	}
	manifest, err := catalog.Load(ctx, t.store, ref)
	if err != nil {
		return nil, to, err
	}
	// A refused version comes up at every poll, and its range index may be large.
	t.mu.Lock()
	err = t.checkBindings(manifest)
	t.mu.Unlock()
	if err == nil {
		next, err = engine.Open(ctx, t.store, manifest, t.options.Cache.blocks, old)
	}
	return next, manifest.Commit(), err
}

// checkBindings reports whether a version suits every Bind so far. The caller holds mu.
func (t *Table) checkBindings(manifest catalog.Version) error {
	var broken error
	for _, check := range t.bindings {
		// The same one each time, whatever the map's order, so that it is reported once.
		if err := check(manifest.Schema); err != nil && (broken == nil || err.Error() < broken.Error()) {
			broken = err
		}
	}
	if broken != nil {
		return fmt.Errorf("version %d does not suit the bound types: %w", manifest.Version, broken)
	}
	return nil
}

// swap serves next in place of old, and releases whichever is left over.
func (t *Table) swap(old, next *engine.Version) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.checkBindings(next.Manifest); err != nil { // a Bind may have come while next was opened
		next.Release()
		return err
	}
	if !t.current.CompareAndSwap(old, next) {
		next.Release()
		return errTableClosed
	}
	old.Release()
	t.stats.Version = next.Manifest.Version
	t.stats.Swaps++
	return nil
}

// Stats returns the table's counters.
func (t *Table) Stats() Stats {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.stats
}

// Close stops following the pointer. Calls under way and open snapshots go on, and the last of them unmaps the files.
func (t *Table) Close() error {
	t.stop()
	if version := t.current.Swap(nil); version != nil {
		version.Release()
	}
	return nil
}
