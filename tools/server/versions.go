package server

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/cistern/cistern/internal/catalog"
	untyped "github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/reader"
)

// Other versions stay open while callers name them. One that has just been replaced is among them, since
// clients go on naming it until they next poll.
const (
	maxKept  = 16
	keepIdle = time.Minute
)

// versions are those of a table that are open. It is one of the users of each.
type versions struct {
	current atomic.Pointer[snapshot]
	// latest is the last commit that has been seen, which a pinned or stale table does not serve.
	latest atomic.Pointer[catalog.Version]
	// holders has, for a write that is read by its id and is no longer current, the newest version that has it as a layer.
	holders sync.Map
	loading singleflight.Group

	mu   sync.Mutex    // guards kept, and changes of current and latest
	kept []keptVersion // the least recently used first
}

type keptVersion struct {
	*snapshot
	askedAs string
	used    time.Time
}

// snapshot returns a version by its number or write id, or for "" the one being served. The caller releases it.
func (t *table) snapshot(ctx context.Context, version string) (*snapshot, error) {
	for {
		handle, err := t.handle()
		if err != nil {
			return nil, err
		}
		if s := t.current.Load(); s == nil || version == "" || version == s.name {
			if s != nil && s.retain() {
				return s, nil
			}
			continue // it has just been replaced, or the table closed
		}
		if s := t.useKept(version); s != nil {
			return s, nil
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if _, err, _ := t.loading.Do(version, func() (any, error) { return nil, t.load(handle, version) }); err != nil {
			return nil, err
		}
	}
}

// load runs on the server's time, since others may be waiting for the same version. Its caller waits even if the client
// has gone, so that the work stays counted against a limit.
func (t *table) load(handle *reader.Table, version string) error {
	ctx, cancel := context.WithTimeout(t.server.life, openTimeout)
	defer cancel()
	held, err := handle.SnapshotAt(ctx, version)
	if err != nil {
		return err
	}
	if err := t.findHolder(ctx, t.latest.Load(), (*untyped.Snapshot)(held).Version().Manifest); err != nil {
		return errors.Join(err, held.Close())
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current.Load() == nil {
		return held.Close()
	}
	s := t.newSnapshot(held)
	if err := t.expiry(s.version.Manifest); err != nil {
		s.release()
		return err
	}
	t.keep(s, version)
	return nil
}

// follow serves the version that handle has moved to.
func (t *table) follow(handle *reader.Table) {
	t.mu.Lock()
	defer t.mu.Unlock()
	held, err := handle.Snapshot()
	if err != nil { // it is closed
		return
	}
	old := t.current.Load()
	if old != nil && old.version == (*untyped.Snapshot)(held).Version() {
		_ = held.Close()
		return
	}
	next := t.newSnapshot(held)
	t.current.Store(next)
	t.served.keepOnly(next)
	if old != nil {
		t.keep(old, old.name)
		// If the table was made again or restored, its numbers now mean other versions.
		if from, to := old.version.Manifest, next.version.Manifest; from.TableID != to.TableID || from.Version >= to.Version {
			t.dropOldest(len(t.kept))
		}
	}
	if t.config.Version == "" {
		t.see(next.version.Manifest)
	}
}

func (v *versions) useKept(version string) *snapshot {
	v.mu.Lock()
	defer v.mu.Unlock()
	at := slices.IndexFunc(v.kept, func(k keptVersion) bool { return k.askedAs == version })
	if at < 0 {
		return nil
	}
	s := v.kept[at].snapshot
	v.kept = slices.Delete(v.kept, at, at+1)
	v.keep(s, version)
	s.retain()
	return s
}

// keep and dropOldest need mu.
func (v *versions) keep(s *snapshot, askedAs string) {
	v.kept = append(v.kept, keptVersion{s, askedAs, time.Now()})
	v.dropOldest(max(len(v.kept)-maxKept, 0))
}

func (v *versions) dropOldest(n int) {
	for _, k := range v.kept[:n] {
		k.release()
	}
	v.kept = slices.Delete(v.kept, 0, n)
}

func (v *versions) expireVersions() {
	v.mu.Lock()
	defer v.mu.Unlock()
	for len(v.kept) > 0 && time.Since(v.kept[0].used) > keepIdle {
		v.dropOldest(1)
	}
}

func (v *versions) dropVersions() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.dropOldest(len(v.kept))
	if s := v.current.Swap(nil); s != nil {
		s.release()
	}
}
