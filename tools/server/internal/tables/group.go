package tables

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/table"
)

// Group is tables that open, move and close together. A table by itself is in one that has no Name, and no editions.
type Group struct {
	Name   string
	tables []*Table

	// end has Maintain close the tables. It is called when the last of the owners has gone.
	end    context.CancelFunc
	owners atomic.Int32

	// tried is closed once the first attempt to open it has ended.
	tried chan struct{}
	// opening admits one attempt at a time, and guards looked.
	opening chan struct{}
	// histories reads nothing, and only words why a table is held back.
	histories *catalog.Group
	// looked is asked before each attempt, since it remembers: while there is no edition, one costs only the pointers.
	// The attempt that succeeds takes it over.
	looked *catalog.Group
	// found is what it last answered.
	found  atomic.Pointer[catalog.Agreement]
	handle atomic.Pointer[table.Group] // nil while it is not open, and for a table by itself
}

// NewGroup returns the group of some tables, none of which is pinned, or with no name that of a table by itself.
// Maintain will open it, and close it when life ends or its last owner releases it.
func NewGroup(life context.Context, name string, configs []Config, log *slog.Logger) *Group {
	g := &Group{Name: name, tried: make(chan struct{}), opening: make(chan struct{}, 1)}
	life, g.end = context.WithCancel(life)
	for _, config := range configs {
		t := newTable(life, config, log)
		t.group = g
		g.tables = append(g.tables, t)
	}
	g.histories = g.newHistories()
	g.looked = g.newHistories()
	g.found.Store(new(catalog.Agreement))
	return g
}

func (g *Group) newHistories() *catalog.Group {
	members := make([]catalog.Member, len(g.tables))
	for i, t := range g.tables {
		members[i] = catalog.Member{Name: t.Name, Store: t.Store}
	}
	return catalog.NewGroup(members)
}

// Tables lends them, in order.
func (g *Group) Tables() []*Table { return g.tables }

// Retain adds an owner.
func (g *Group) Retain() { g.owners.Add(1) }

// Release undoes Retain. It does not wait for the tables to close.
func (g *Group) Release() {
	if g.owners.Add(-1) == 0 {
		g.end()
	}
}

// isGrouped reports whether the table serves its group's edition, which its latest commit may not have.
func (t *Table) isGrouped() bool { return t.group.Name != "" }

// Tried is closed once the first attempt to open the tables has ended.
func (g *Group) Tried() <-chan struct{} { return g.tried }

// Maintain opens the tables, and keeps them open. It returns when their life has ended and they are closed.
func (g *Group) Maintain() {
	var recording sync.WaitGroup
	for _, t := range g.tables {
		recording.Go(t.recordTraffic)
	}
	defer recording.Wait()
	defer g.close(func(*Table) error { return ErrShutDown })

	life := g.tables[0].life
	tried := sync.OnceFunc(func() { close(g.tried) })
	ticker := time.NewTicker(min(g.tables[0].Poll, keepIdle/4))
	defer ticker.Stop()
	for {
		g.watchExpiry(life)
		_ = g.open(life) // each table's Err reports it
		g.takeOver(life)
		tried()
		for _, t := range g.tables {
			t.findArrival(life)
			t.closeIdleVersions()
		}
		select {
		case <-ticker.C:
		case <-life.Done():
			return
		}
	}
}

// open does nothing if the tables are open.
func (g *Group) open(ctx context.Context) error {
	select {
	case g.opening <- struct{}{}:
		defer func() { <-g.opening }()
	case <-ctx.Done():
		return ctx.Err()
	}
	handle, before := g.tables[0].handle()
	if handle != nil || errors.Is(before, ErrShutDown) {
		return before
	}
	limited, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	connect := g.connect
	if g.Name == "" {
		connect = g.tables[0].connectAlone
	}
	err := connect(limited)
	if err == nil || ctx.Err() != nil {
		return err
	}
	for _, t := range g.tables {
		before := t.Err()
		t.fail(err)
		if t.Err().Error() != before.Error() {
			t.Log.Error("table cannot be opened, and will be tried again", "error", err)
		}
	}
	return err
}

func (t *Table) connectAlone(ctx context.Context) error {
	if err := t.checkPin(ctx); err != nil {
		return err
	}
	handle, err := table.Open(ctx, t.Store, t.options())
	if err == nil {
		t.serve(handle)
	}
	return err
}

func (g *Group) connect(ctx context.Context) error {
	found, err := g.looked.Load(ctx)
	g.found.Store(&found)
	if err != nil {
		return err
	}
	members := make([]table.Member, len(g.tables))
	for i, t := range g.tables {
		members[i] = table.Member{Name: t.Name, Store: t.Store, Options: t.options()}
	}
	handle, err := table.OpenGroup(ctx, members, g.looked)
	if err != nil {
		return err
	}
	g.looked = g.newHistories()
	g.handle.Store(handle)
	for i, opened := range handle.Tables() {
		g.tables[i].serve(opened)
	}
	return nil
}

// close has each table's reads fail for a reason. Unless that is ErrShutDown, they can be opened again.
func (g *Group) close(reason func(*Table) error) {
	g.opening <- struct{}{}
	defer func() { <-g.opening }()
	for _, t := range g.tables {
		if before := t.state.Swap(&state{err: reason(t)}); before.handle != nil {
			before.handle.Close()
		}
	}
	if handle := g.handle.Load(); handle != nil {
		handle.Close()
		g.found.Store(new(handle.State()))
		g.handle.Store(nil)
	}
	for _, t := range g.tables {
		t.closeVersions()
		t.metadata.keepOnly(nil)
	}
}
