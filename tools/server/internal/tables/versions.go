package tables

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/table"
)

// Other versions stay open while callers name them. One that has just been replaced is among them, since
// clients go on naming it until they next poll.
const (
	maxKept  = 16
	keepIdle = time.Minute
)

// versions are those of a table that are open. Closing one does not stop the reads that have pinned it.
type versions struct {
	current atomic.Pointer[Version]
	// latest is the last commit that has been seen, which a pinned or stale table does not serve, nor one that is ahead of its group.
	latest atomic.Pointer[catalog.Version]
	// editions is replaced along with latest.
	editions atomic.Pointer[editions]
	// holders has, for each layer of a write that is read by its id and is no longer current, the newest version that has it.
	holders sync.Map
	loading singleflight.Group

	mu     sync.Mutex    // guards kept and warmed, and changes of current and latest
	kept   []keptVersion // the least recently used first
	warmed warmed
}

type keptVersion struct {
	*Version
	askedAs string
	used    time.Time
}

// Served returns the version that is being served, or nil if the table is not open.
func (t *Table) Served() *Version { return t.current.Load() }

// find returns a version by its number or write id, and opens it if need be.
func (t *Table) find(ctx context.Context, name string) (*Version, error) {
	for {
		handle, err := t.handle()
		if err != nil {
			return nil, err
		}
		if v := t.current.Load(); v != nil && v.Name() == name {
			return v, nil
		}
		if v := t.useKept(name); v != nil {
			return v, nil
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		_, err, _ = t.loading.Do(name, func() (any, error) { return nil, t.load(handle, name) })
		if err != nil {
			return nil, err
		}
	}
}

// load does not take a request's context, since others may be waiting for the same version. Its caller waits even if
// the client has gone, so that the work stays counted against a limit.
func (t *Table) load(handle *table.Table, name string) error {
	ctx, cancel := context.WithTimeout(t.life, openTimeout)
	defer cancel()
	return t.openVersion(ctx, handle, name, func(snapshot *table.Snapshot) { t.keep(newVersion(snapshot.Version(), snapshot), name) })
}

// openVersion hands over a snapshot with mu held, unless its version has expired or the table has closed.
func (t *Table) openVersion(ctx context.Context, handle *table.Table, name string, take func(*table.Snapshot)) error {
	snapshot, err := handle.SnapshotAt(ctx, name)
	if err != nil {
		return err
	}
	manifest := snapshot.Version().Manifest
	err = t.findHolders(ctx, t.latest.Load(), manifest)

	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		err = t.expiry(manifest)
	}
	if err != nil || t.current.Load() == nil {
		snapshot.Close()
		return err
	}
	take(snapshot)
	return nil
}

// follow serves the version that handle has moved to, and takes note of the latest commit.
func (t *Table) follow(handle *table.Table) {
	t.mu.Lock()
	defer t.mu.Unlock()
	snapshot, err := handle.Snapshot()
	if err != nil { // it is closed, or is about to be
		return
	}
	if old := t.current.Load(); old != nil && old.Version == snapshot.Version() {
		snapshot.Close()
	} else {
		t.moveTo(newVersion(snapshot.Version(), snapshot))
	}
	if t.isGrouped() {
		t.followLatest(handle)
	}
}

// moveTo replaces the served version. The caller holds mu.
func (t *Table) moveTo(next *Version) {
	old := t.current.Swap(next)
	t.metadata.keepOnly(next)
	t.noteArrival(next.Manifest)
	if old != nil {
		t.keep(old, old.Name())
		// The table may have been made again or restored. The number also goes down when its group is rolled back.
		if !next.Manifest.Follows(old.Manifest) {
			t.closeOthers()
		}
	}
	if t.Pin == "" && !t.isGrouped() {
		t.setLatest(next.Manifest)
	}
	if latest := t.latest.Load(); latest != nil { // one that was seen before the move may have expired the old version
		t.closeExpired(latest.Oldest)
	}
}

// closeOthers closes all but the served version, since their numbers may now mean other versions. The caller holds mu.
func (v *versions) closeOthers() {
	v.closeOldest(len(v.kept))
	v.closeWarmed()
}

func (v *versions) useKept(name string) *Version {
	v.mu.Lock()
	defer v.mu.Unlock()
	at := slices.IndexFunc(v.kept, func(k keptVersion) bool { return k.askedAs == name })
	if at < 0 {
		return nil
	}
	found := v.kept[at].Version
	v.kept = slices.Delete(v.kept, at, at+1)
	v.keep(found, name)
	return found
}

// keep adds the most recently used version. The caller holds mu.
func (v *versions) keep(version *Version, askedAs string) {
	v.kept = append(v.kept, keptVersion{version, askedAs, time.Now()})
	v.closeOldest(max(len(v.kept)-maxKept, 0))
}

// closeOldest closes the least recently used versions. The caller holds mu.
func (v *versions) closeOldest(n int) {
	for _, k := range v.kept[:n] {
		k.snapshot.Close()
	}
	v.kept = slices.Delete(v.kept, 0, n)
}

func (v *versions) closeIdleVersions() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.reviewWarmed()
	for len(v.kept) > 0 && time.Since(v.kept[0].used) > keepIdle {
		v.closeOldest(1)
	}
}

func (v *versions) closeVersions() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.closeOthers()
	if served := v.current.Swap(nil); served != nil {
		served.snapshot.Close()
	}
}
