package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cistern/cistern/internal/bind"
	untyped "github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server/internal/traffic"
)

const openTimeout = time.Minute

var (
	errOpening = errors.New("it is being opened")
	errClosed  = refuse(http.StatusServiceUnavailable, wire.Unavailable, "the server is shutting down")
)

// table is a configured table, which may not be open.
type table struct {
	name    string
	store   store.Store
	config  TableConfig
	server  *Server
	log     *slog.Logger
	traffic *traffic.Recorder
	jobs    jobs

	// tried is closed once the first attempt to open it has ended.
	tried chan struct{}
	// opening admits one attempt at a time.
	opening chan struct{}
	state   atomic.Pointer[tableState]
	versions
	served metadataCache
}

// tableState is an open table, or why there is none.
type tableState struct {
	handle *reader.Table
	rows   *anyRows
	err    error
}

func newTable(s *Server, config TableConfig) *table {
	t := &table{
		name: config.Name, store: config.Store, config: config, server: s, log: s.log.With("table", config.Name),
		tried: make(chan struct{}), opening: make(chan struct{}, 1), traffic: traffic.New(),
	}
	t.fail(errOpening)
	return t
}

// handle returns the open table, or why it is not open.
func (t *table) handle() (*reader.Table, error) {
	state := t.state.Load()
	return state.handle, state.err
}

func (t *table) fail(err error) {
	t.state.Store(&tableState{err: notOpen{t.name, err}})
}

type notOpen struct {
	name  string
	cause error
}

func (e notOpen) Error() string { return fmt.Sprintf("table %q is not open: %v", e.name, e.cause) }
func (e notOpen) Unwrap() error { return e.cause }

// run looks after the table for as long as the server lives.
func (t *table) run() {
	defer t.close(errClosed)
	life, tried := t.server.life, sync.OnceFunc(func() { close(t.tried) })
	ticker := time.NewTicker(min(t.server.config.Poll, keepIdle/4))
	defer ticker.Stop()
	for {
		t.watchExpiry(life)
		_ = t.open(life) // handle reports it
		tried()
		t.expireVersions()
		select {
		case <-ticker.C:
		case <-life.Done():
			return
		}
	}
}

// open does nothing if the table is open.
func (t *table) open(ctx context.Context) error {
	select {
	case t.opening <- struct{}{}:
		defer func() { <-t.opening }()
	case <-ctx.Done():
		return ctx.Err()
	}
	handle, before := t.handle()
	if handle != nil || errors.Is(before, errClosed) {
		return before
	}
	limited, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	err := t.connect(limited)
	if err == nil || ctx.Err() != nil {
		return err
	}
	t.fail(err)
	if _, err = t.handle(); err.Error() != before.Error() {
		t.log.Error("table cannot be opened, and will be tried again", "error", errors.Unwrap(err))
	}
	return err
}

func (t *table) connect(ctx context.Context) error {
	if err := t.checkPin(ctx); err != nil {
		return err
	}
	opened, err := untyped.Open(ctx, t.store, t.options())
	if err != nil {
		return err
	}
	handle := (*reader.Table)(opened)
	rows, err := reader.Bind[reader.Key, bind.ShallowRow](handle)
	if err != nil {
		return errors.Join(err, handle.Close())
	}
	t.follow(handle)
	t.state.Store(&tableState{handle: handle, rows: rows})
	t.follow(handle) // in case it has swapped already
	t.log.Info("table opened", "version", handle.Stats().Version)
	return nil
}

func (t *table) options() untyped.Options {
	shared := &t.server.config
	options := untyped.Options{
		Cache: (*tiers.Cache)(shared.Cache), Poll: shared.Poll, Version: t.config.Version, MirrorDir: t.config.MirrorDir,
		OnFetch: t.traffic.NoteFetch, OnSwap: t.onSwap, Watcher: t.traffic,
	}
	if shared.Redis != nil {
		options.Shared = shared.Redis
	}
	return options
}

func (t *table) onSwap(from, to schema.Commit, err error) {
	if err != nil {
		t.log.Warn("table stays on its version", "version", from.Version, "error", err)
		return
	}
	if handle, _ := t.handle(); handle != nil {
		t.follow(handle)
	}
	t.log.Info("table swapped", "from", from.Version, "to", to.Version, "operation", to.Operation.String())
}

// refresh opens the table or looks for a new version, now. Requests that come after it see the result.
func (t *table) refresh(ctx context.Context) error {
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

// close has reads fail for a reason. Unless that is errClosed, the table can be opened again.
func (t *table) close(reason error) {
	t.opening <- struct{}{}
	defer func() { <-t.opening }()
	if handle := t.state.Swap(&tableState{err: reason}).handle; handle != nil {
		_ = handle.Close() // it holds nothing that could be lost
	}
	t.dropVersions()
	t.served.keepOnly(nil)
}
