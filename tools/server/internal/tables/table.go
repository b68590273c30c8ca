// Package tables looks after a server's tables, for every front end: it opens each, alone or with its group, tries again
// if that fails, keeps open the other versions that callers name, and stops serving those that have expired.
package tables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/diskcache"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server/internal/traffic"
)

const openTimeout = time.Minute

var (
	// ErrOpening is why a table is not open until the first attempt has ended.
	ErrOpening = errors.New("it is being opened")
	// ErrShutDown is the refusal of a server that is stopping.
	ErrShutDown = wire.Refuse(wire.Unavailable, "the server is shutting down")
)

// Config says where a table is, and how to read it.
type Config struct {
	Name  string
	Store store.Store
	// Pin, if set, is the only version to serve: a number, a staged write's id or edition=NAME.
	Pin       string
	MirrorDir string

	Cache  *tiers.Cache
	Disk   *diskcache.Handle // nil if there is no cache directory
	Shared tiers.SharedCache
	Poll   time.Duration
}

// Table is a configured table, which may not be open. Its exported fields do not change.
type Table struct {
	Config
	*lineage
	Log *slog.Logger

	life  context.Context
	group *Group
	state atomic.Pointer[state]
	versions
	metadata metadataCache
	arrival  atomic.Pointer[arrival]
	// replaced is the table whose name this one is to take, until the first attempt to open it has ended.
	replaced atomic.Pointer[Table]
	// left is the version that was served when an expiry closed the table, while its copies remain. Only Maintain uses it.
	left catalog.Version
}

// state is an open table, or why there is none.
type state struct {
	handle *table.Table
	err    error
}

func newTable(life context.Context, config Config, log *slog.Logger) *Table {
	t := &Table{
		Config:  config,
		lineage: &lineage{Traffic: traffic.New()},
		Log:     log.With("table", config.Name),
		life:    life,
	}
	t.editions.Store(new(editions))
	t.fail(ErrOpening)
	return t
}

// Life ends when the table is closed for good.
func (t *Table) Life() context.Context { return t.life }

// Err returns why the table is not open, or nil if it is.
func (t *Table) Err() error { return t.state.Load().err }

func (t *Table) handle() (*table.Table, error) {
	s := t.state.Load()
	return s.handle, s.err
}

func (t *Table) fail(err error) {
	t.state.Store(&state{err: notOpen{t.Name, err}})
}

type notOpen struct {
	name  string
	cause error
}

func (e notOpen) Error() string { return fmt.Sprintf("table %q is not open: %v", e.name, e.cause) }
func (e notOpen) Unwrap() error { return e.cause }

// IsNotOpen reports whether an error says that a table is not open. The table has already logged why.
func IsNotOpen(err error) bool {
	_, ok := errors.AsType[notOpen](err)
	return ok
}

func (t *Table) recordTraffic() {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			t.TickTraffic()
		case <-t.life.Done():
			return
		}
	}
}

// TickTraffic brings the reports of Traffic up to now.
func (t *Table) TickTraffic() {
	if handle, _ := t.handle(); handle != nil {
		t.Traffic.Tick(handle.Stats)
	}
}

func (t *Table) options() table.Options {
	return table.Options{
		Cache:     t.Cache,
		CacheDir:  t.CacheDir(),
		Shared:    t.Shared,
		Poll:      t.Poll,
		Version:   t.Pin,
		MirrorDir: t.MirrorDir,
		OnFetch:   t.Traffic.NoteFetch,
		OnLook:    t.followIfOpen,
		OnSwap:    t.logSwap,
		Watcher:   t.Traffic,
		Sibling:   t.sibling(),
	}
}

// serve takes the handle that its group has opened.
func (t *Table) serve(handle *table.Table) {
	t.follow(handle)
	t.state.Store(&state{handle: handle})
	t.follow(handle) // in case it has swapped already
	t.Log.Info("table opened", "version", handle.Stats().Version)
}

// CacheDir returns the cache directory, or "" if the table does not use one.
func (t *Table) CacheDir() string {
	if t.Disk == nil || !table.UsesCacheDir(t.Store, t.MirrorDir) {
		return ""
	}
	return t.Disk.Dir()
}

func (t *Table) followIfOpen() {
	if handle, _ := t.handle(); handle != nil {
		t.follow(handle)
	}
}

func (t *Table) logSwap(from, to schema.Commit, err error) {
	if err != nil {
		t.Log.Warn("table stays on its version", "version", from.Version, "error", err)
		return
	}
	t.Log.Info("table swapped", "from", from.Version, "to", to.Version, "operation", to.Operation.String())
}

// Refresh opens the table or looks for a new version, now, along with the rest of its group. Reads that come after it
// see the result.
func (t *Table) Refresh(ctx context.Context) error {
	if err := t.group.open(ctx); err != nil {
		return cmp.Or(ctx.Err(), t.Err(), err)
	}
	handle, err := t.handle()
	if err != nil {
		return err
	}
	err = handle.Refresh(ctx)
	for _, member := range t.group.tables {
		member.followIfOpen()
	}
	return err
}
