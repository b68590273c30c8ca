package table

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
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Options set up a Table. Zero values are the defaults. reader.Options documents all but the last three.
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
	// OnLook is called after each look for a new version, before any OnSwap.
	OnLook func()
	// Sibling, if it is still open, shares what it has cached and mirrored, and its counters. It must have the same
	// store, tiers and OnFetch.
	Sibling *Table
}

const (
	defaultCacheBytes = 64 << 20
	defaultPoll       = time.Second
	defaultWarm       = 10 * time.Second
)

// Table is an open table. It moves to each new version by itself or with its group, unless that would fail a requirement.
type Table struct {
	name     string // in its group
	source   *tiers.Source
	server   Server // nil unless it is on one
	calls    sync.Pool
	options  Options
	follower *follower
	// current is nil while the table has nothing to serve, and in the middle of its group's move.
	current atomic.Pointer[Version]

	// The follower's mu guards these, and changes of current.
	requirements map[reflect.Type]func(*format.Schema) error
	stats        Stats
	// last is the manifest of the version that is served, or was until it was withdrawn.
	last catalog.Version
}

var errTableClosed = fmt.Errorf("table is %w", errs.ErrClosed)

// Open reads the pointer, the manifest and each layer's range index.
func Open(ctx context.Context, st store.Store, options Options) (*Table, error) {
	if options.Version != "" {
		st = latestOf(st)
	}
	f := newFollower()
	if err := f.add("", st, options); err != nil {
		return nil, err
	}
	if err := f.start(ctx); err != nil {
		return nil, err
	}
	return f.tables[0], nil
}

// newTable returns one that has no version yet. Its source must be closed.
func newTable(st store.Store, options Options) (*Table, error) {
	config, err := options.tiers(st)
	if err != nil {
		return nil, err
	}
	t := &Table{options: options, requirements: map[reflect.Type]func(*format.Schema) error{}}
	t.options.Sibling = nil // so that it can be freed
	t.server, _ = st.(Server)
	if options.Sibling != nil && options.Sibling.source.Share() {
		t.source = options.Sibling.source
		return t, nil
	}
	t.source = tiers.NewSource(config)
	if options.CacheDir != "" && UsesCacheDir(st, options.MirrorDir) {
		if err := t.source.OpenDisk(options.CacheDir, options.CacheDirBytes); err != nil {
			t.closeSource(nil)
			return nil, err
		}
	}
	return t, nil
}

// latestOf returns a store whose pointer leads to the table's whole history.
func latestOf(st store.Store) store.Store {
	if server, ok := st.(Server); ok {
		return server.Latest()
	}
	return st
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

// served returns the version that is being served. The caller holds the follower's mu.
func (t *Table) served() (*Version, error) {
	if version := t.current.Load(); version != nil {
		return version, nil
	}
	return nil, t.follower.unserved
}

// about names the table in an error, if it is one of a group.
func (t *Table) about(err error) error {
	if err == nil || t.name == "" {
		return err
	}
	return fmt.Errorf("table %s: %w", t.name, err)
}

// Err returns why the table has no version to serve, or nil if it has one.
func (t *Table) Err() error {
	_, err := t.Head().load()
	return err
}

// Info describes the version being served.
func (t *Table) Info() (schema.Info, error) {
	version, err := t.Head().load()
	if err != nil {
		return schema.Info{}, err
	}
	return version.Info(), nil
}

// Refresh moves to the version that the pointer names now, once that is warm. If it fails, the old one keeps serving.
// For a table of a group it is the group's.
func (t *Table) Refresh(ctx context.Context) error {
	if t.isAbsent() {
		return t.Err()
	}
	return t.follower.refreshNow(ctx)
}

// Close stops following the pointer, mirroring and prefetching, and waits for writes to the disk and the shared cache.
// Calls under way and open snapshots go on, and the last of them unmaps the files. For a table of a group it does nothing.
func (t *Table) Close() {
	if t.follower.group == nil && !t.isAbsent() {
		t.follower.close()
	}
}

func (t *Table) closeSource(last []format.Layer) {
	t.source.Close(last)
	if t.server != nil {
		t.server.Close()
	}
}
