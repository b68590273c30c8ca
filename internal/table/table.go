package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Options set up a Table. Zero values are the defaults. reader.Options documents all but the last.
type Options struct {
	Cache         *tiers.Cache
	Shared        tiers.SharedCache
	MirrorDir     string
	CacheDir      string
	CacheDirBytes int64
	Version       string
	Poll, Warm    time.Duration
	OnSwap        func(from, to schema.Commit, err error)
	OnFetch       func(tiers.Fetch)
	// Watcher is told where a sample of the reads fall.
	Watcher engine.Watcher
}

const (
	defaultCacheBytes = 64 << 20
	defaultPoll       = time.Second
	defaultWarm       = 10 * time.Second
)

// Table is an open table. It moves to each new version by itself, unless that would fail a requirement.
type Table struct {
	source  *tiers.Source
	server  Server // nil unless it is on one
	calls   sync.Pool
	options Options
	current atomic.Pointer[Version] // nil once closed
	stop    context.CancelFunc
	closed  chan struct{} // once the first Close is done
	// refreshing admits one refresh at a time, so that an older version never replaces a newer.
	refreshing chan struct{}

	mu           sync.Mutex // guards the rest, and changes of current
	requirements map[reflect.Type]func(*format.Schema) error
	stats        Stats
	// looked is when the last refresh began, and confirmed the last that ended with its version served.
	looked, confirmed time.Time
	// stranded counts the calls that wait for a new version, as theirs has lost an object. Warming ends for them.
	stranded    int
	stopWarming context.CancelFunc
}

var errTableClosed = fmt.Errorf("table is %w", errs.ErrClosed)

// Open reads the pointer, the manifest and each layer's range index.
func Open(ctx context.Context, st store.Store, options Options) (*Table, error) {
	config, err := options.tiers(st)
	if err != nil {
		return nil, err
	}
	t := &Table{
		source:       tiers.NewSource(config),
		options:      options,
		closed:       make(chan struct{}),
		refreshing:   make(chan struct{}, 1),
		requirements: map[reflect.Type]func(*format.Schema) error{},
		confirmed:    time.Now(),
	}
	t.server, _ = st.(Server)
	if options.CacheDir != "" && UsesCacheDir(st, options.MirrorDir) {
		if err := t.source.OpenDisk(options.CacheDir, options.CacheDirBytes); err != nil {
			t.closeSource(nil)
			return nil, err
		}
	}
	version, err := t.openFirst(ctx)
	if errors.Is(err, errs.ErrCorrupt) && errors.Is(err, fs.ErrNotExist) { // it may have been collected meanwhile
		version, err = t.openFirst(ctx)
	}
	if err != nil {
		t.closeSource(nil)
		return nil, err
	}
	t.current.Store(version)
	t.stats.Version = version.Manifest.Version
	t.stats.Committed = version.Manifest.Time

	ctx, t.stop = context.WithCancel(context.Background())
	if t.options.Version == "" && t.options.Poll >= 0 {
		go t.follow(ctx, cmp.Or(t.options.Poll, defaultPoll))
	}
	return t, nil
}

// UsesCacheDir reports whether a table would use a cache directory. It would not if its files are, or will be, mapped,
// or if it is on a server.
func UsesCacheDir(st store.Store, mirrorDir string) bool {
	switch st.(type) {
	case store.Mappable, Server:
		return false
	}
	return mirrorDir == ""
}

// tiers makes paths absolute: files open later, perhaps from another working directory.
func (o *Options) tiers(st store.Store) (config tiers.Config, err error) {
	config = tiers.Config{Store: st, Cache: cmp.Or(o.Cache, tiers.NewCache(defaultCacheBytes)), OnFetch: o.OnFetch}
	switch st := st.(type) {
	case Server:
		return config, nil
	case store.Dir:
		absolute, err := filepath.Abs(string(st))
		if err != nil {
			return config, err
		}
		config.Store = store.Dir(absolute)
	}
	config.Shared = o.Shared
	if o.MirrorDir != "" {
		config.MirrorDir, err = filepath.Abs(o.MirrorDir)
	}
	return config, err
}

func (t *Table) openFirst(ctx context.Context) (*Version, error) {
	manifest, err := catalog.ResolveWithIndexes(ctx, t.source.Store, t.options.Version, t.source.HasOpen)
	if err != nil {
		return nil, err
	}
	return t.open(ctx, manifest, nil)
}

// Info describes the version being served.
func (t *Table) Info() (schema.Info, error) {
	version := t.current.Load()
	if version == nil {
		return schema.Info{}, errTableClosed
	}
	return version.Info(), nil
}

// Close stops following the pointer, mirroring and prefetching, and waits for writes to the disk and the shared cache.
// Calls under way and open snapshots go on, and the last of them unmaps the files.
func (t *Table) Close() {
	t.stop()
	t.mu.Lock()
	version := t.current.Swap(nil)
	t.endWarming()
	t.mu.Unlock()
	if version != nil {
		t.closeSource(version.Manifest.Layers)
		version.release()
		close(t.closed)
	}
	<-t.closed
}

func (t *Table) closeSource(last []format.Layer) {
	t.source.Close(last)
	if t.server != nil {
		t.server.Close()
	}
}
