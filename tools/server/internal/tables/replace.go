package tables

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/cistern/cistern/internal/table"
)

// warmTimeout is how long a table may load what the one that it replaces has been reading, as for a new version.
const warmTimeout = 10 * time.Second

// IsSameAs reports whether two configurations of one server read a table in the same way.
func (c *Config) IsSameAs(other Config) bool {
	return c.Name == other.Name && c.Pin == other.Pin && c.hasTiersOf(other)
}

func (c *Config) hasTiersOf(other Config) bool {
	return c.MirrorDir == other.MirrorDir && reflect.ValueOf(c.Store).Comparable() && c.Store == other.Store
}

// Replace comes before Maintain. It has the table open as warm as another, which goes on serving meanwhile.
func (t *Table) Replace(old *Table) {
	t.replaced.Store(old)
	if t.hasTiersOf(old.Config) {
		t.lineage = old.lineage
		t.arrival.Store(old.arrival.Load())
	}
}

// sibling returns the handle whose cached blocks and mirror the table can share, or nil.
func (t *Table) sibling() *table.Table {
	old := t.replaced.Load()
	if old == nil || old.lineage != t.lineage {
		return nil
	}
	handle, _ := old.handle()
	return handle
}

// takeOver warms the tables that replace others, and lets go of those.
func (g *Group) takeOver(ctx context.Context) {
	var warming sync.WaitGroup
	for _, t := range g.tables {
		if old := t.replaced.Swap(nil); old != nil {
			warming.Go(func() { t.warmFrom(ctx, old) })
		}
	}
	warming.Wait()
}

// warmFrom loads nothing if the two serve the same layers of one lineage. What it cannot warm is served cold.
func (t *Table) warmFrom(ctx context.Context, old *Table) {
	from, err := old.snapshot()
	if err != nil {
		return
	}
	defer from.Close()
	to, err := t.snapshot()
	if err != nil {
		return
	}
	defer to.Close()
	ctx, cancel := context.WithTimeout(ctx, warmTimeout)
	defer cancel()
	to.Version().Carry(ctx, from.Version().Version)
}

func (t *Table) snapshot() (*table.Snapshot, error) {
	handle, err := t.handle()
	if err != nil {
		return nil, err
	}
	return handle.Snapshot()
}

// CatchUpWith looks for a new version if another table has seen a later commit, so that readers do not go back in time.
func (t *Table) CatchUpWith(ctx context.Context, old *Table) {
	ours := t.latest.Load()
	theirs := old.latest.Load()
	if t.lineage == old.lineage && ours != nil && theirs != nil && ours.Version < theirs.Version {
		ctx, cancel := context.WithTimeout(ctx, openTimeout)
		defer cancel()
		_ = t.Refresh(ctx) // its status says why it is stale
	}
}
