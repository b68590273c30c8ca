// Package tables looks after a server's tables, for every front end: it opens each, tries again if that fails, keeps
// open the other versions that callers name, and stops serving those that have expired.
package tables

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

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
	// Pin, if set, is the only version to serve: a number or a staged write's id.
	Pin       string
	MirrorDir string
	// Required keeps the server from being ready until the table is open.
	Required bool

	Cache  *tiers.Cache
	Disk   *diskcache.Handle // nil if there is no cache directory
	Shared tiers.SharedCache
	Poll   time.Duration
}

// Table is a configured table, which may not be open. Its exported fields do not change.
type Table struct {
	Config
	Log     *slog.Logger
	Traffic *traffic.Recorder

	life context.Context
	// tried is closed once the first attempt to open it has ended.
	tried chan struct{}
	// opening admits one attempt at a time.
	opening chan struct{}
	state   atomic.Pointer[state]
	versions
	metadata metadataCache
}

// state is an open table, or why there is none.
type state struct {
	handle *table.Table
	err    error
}

// New returns a table that Maintain will open, and will close when life ends.
func New(life context.Context, config Config, log *slog.Logger) *Table {
	t := &Table{
		Config:  config,
		Log:     log.With("table", config.Name),
		Traffic: traffic.New(),
		life:    life,
		tried:   make(chan struct{}),
		opening: make(chan struct{}, 1),
	}
	t.fail(ErrOpening)
	return t
}

// Tried is closed once the first attempt to open the table has ended.
func (t *Table) Tried() <-chan struct{} { return t.tried }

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

// Maintain opens the table, and keeps it open. It returns when the table's life has ended and it is closed.
func (t *Table) Maintain() {
	var recording sync.WaitGroup
	recording.Go(t.recordTraffic)
	defer recording.Wait()
	defer t.close(ErrShutDown)

	tried := sync.OnceFunc(func() { close(t.tried) })
	ticker := time.NewTicker(min(t.Poll, keepIdle/4))
	defer ticker.Stop()
	for {
		t.watchExpiry(t.life)
		_ = t.open(t.life) // Err reports it
		tried()
		t.closeIdleVersions()
		select {
		case <-ticker.C:
		case <-t.life.Done():
			return
		}
	}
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

// open does nothing if the table is open.
func (t *Table) open(ctx context.Context) error {
	select {
	case t.opening <- struct{}{}:
		defer func() { <-t.opening }()
	case <-ctx.Done():
		return ctx.Err()
	}
	handle, before := t.handle()
	if handle != nil || errors.Is(before, ErrShutDown) {
		return before
	}
	limited, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	err := t.connect(limited)
	if err == nil || ctx.Err() != nil {
		return err
	}
	t.fail(err)
	after := t.Err()
	if after.Error() != before.Error() {
		t.Log.Error("table cannot be opened, and will be tried again", "error", err)
	}
	return after
}

func (t *Table) connect(ctx context.Context) error {
	if err := t.checkPin(ctx); err != nil {
		return err
	}
	handle, err := table.Open(ctx, t.Store, table.Options{
		Cache:     t.Cache,
		CacheDir:  t.CacheDir(),
		Shared:    t.Shared,
		Poll:      t.Poll,
		Version:   t.Pin,
		MirrorDir: t.MirrorDir,
		OnFetch:   t.Traffic.NoteFetch,
		OnSwap:    t.onSwap,
		Watcher:   t.Traffic,
	})
	if err != nil {
		return err
	}
	t.follow(handle)
	t.state.Store(&state{handle: handle})
	t.follow(handle) // in case it has swapped already
	t.Log.Info("table opened", "version", handle.Stats().Version)
	return nil
}

// CacheDir returns the cache directory, or "" if the table does not use one.
func (t *Table) CacheDir() string {
	if t.Disk == nil || !table.UsesCacheDir(t.Store, t.MirrorDir) {
		return ""
	}
	return t.Disk.Dir()
}

func (t *Table) onSwap(from, to schema.Commit, err error) {
	if err != nil {
		t.Log.Warn("table stays on its version", "version", from.Version, "error", err)
		return
	}
	if handle, _ := t.handle(); handle != nil {
		t.follow(handle)
	}
	t.Log.Info("table swapped", "from", from.Version, "to", to.Version, "operation", to.Operation.String())
}

// Refresh opens the table or looks for a new version, now. Reads that come after it see the result.
func (t *Table) Refresh(ctx context.Context) error {
	if err := t.open(ctx); err != nil {
		return err
	}
	handle, err := t.handle()
	if err != nil {
		return err
	}
	defer t.follow(handle)
	return handle.Refresh(ctx)
}

// close has reads fail for a reason. Unless that is ErrShutDown, the table can be opened again.
func (t *Table) close(reason error) {
	t.opening <- struct{}{}
	defer func() { <-t.opening }()
	before := t.state.Swap(&state{err: reason})
	if before.handle != nil {
		before.handle.Close()
	}
	t.closeVersions()
	t.metadata.keepOnly(nil)
}
