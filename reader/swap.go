package reader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/schema"
)

func (t *Table) follow(ctx context.Context, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_ = t.refreshSince(ctx, time.Now()) // Stats and OnSwap report it
		case <-ctx.Done():
			return
		}
	}
}

// Refresh moves to the version that the pointer names now, once that is warm: see Options.Warm. If it fails, the
// old one keeps serving. On a pinned table it does nothing.
func (t *Table) Refresh(ctx context.Context) error {
	if t.remote != nil {
		t.remote.Doubt()
	}
	return t.refreshSince(ctx, time.Now())
}

// refreshSince shares the outcome of any refresh that has begun since a time, so that callers who queue for one
// do not each make their own.
func (t *Table) refreshSince(ctx context.Context, since time.Time) error {
	select {
	case t.refreshing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	notify, err := t.refresh(ctx, since)
	<-t.refreshing
	if notify != nil {
		notify()
	}
	return err
}

// refresh returns the call to OnSwap that is due, to be made with no lock held.
func (t *Table) refresh(ctx context.Context, since time.Time) (notify func(), err error) {
	t.mu.Lock()
	old, looked, lastErr := t.current.Load(), t.looked, t.stats.SwapError
	t.mu.Unlock()
	switch {
	case old == nil:
		return nil, errTableClosed
	case t.options.Version != "" || looked.After(since):
		return nil, lastErr
	}
	began := time.Now()
	next, to, err := t.openNewer(ctx, old)
	if next != nil {
		t.warm(ctx, old, next)
		err = t.swap(old, next)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil && (ctx.Err() != nil || t.current.Load() == nil) {
		return nil, err // no fault of the table's
	}
	if t.looked = began; err == nil {
		t.confirmed = began
	}
	isNews := next != nil && err == nil || err != nil && fmt.Sprint(err) != fmt.Sprint(lastErr)
	if t.stats.SwapError = err; !isNews || t.options.OnSwap == nil {
		return nil, err
	}
	return func() { t.options.OnSwap(old.Manifest.Commit(), to, err) }, err
}

// openNewer opens the current version, unless it is old.
func (t *Table) openNewer(ctx context.Context, old *engine.Version) (next *engine.Version, to schema.Commit, err error) {
	ref, _, err := catalog.Pointer(ctx, t.source.Store)
	if err != nil || ref == old.Manifest.Ref {
		return nil, to, err
	}
	manifest, err := catalog.Load(ctx, t.source.Store, ref)
	if err != nil {
		return nil, to, err
	}
	// A refused version comes up at every poll, and its range index may be large.
	t.mu.Lock()
	err = t.checkBindings(manifest)
	t.mu.Unlock()
	if err == nil {
		next, err = t.source.Open(ctx, manifest, old)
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

func (t *Table) warm(ctx context.Context, old, next *engine.Version) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(t.options.Warm, defaultWarm))
	defer cancel()
	t.mu.Lock()
	if t.stopWarming = cancel; t.stranded > 0 || t.current.Load() == nil {
		cancel()
	}
	t.mu.Unlock()
	if ctx.Err() == nil {
		next.Carry(ctx, old)
	}
}

// endWarming has any new version served as it is. The caller holds mu.
func (t *Table) endWarming() {
	if t.stopWarming != nil {
		t.stopWarming()
	}
}

// swap serves next in place of old, and releases whichever is left over.
func (t *Table) swap(old, next *engine.Version) error {
	leftOver := next
	defer func() { leftOver.Release() }()
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.checkBindings(next.Manifest); err != nil { // a Bind may have come while next was opened
		return err
	}
	if !t.current.CompareAndSwap(old, next) {
		return errTableClosed
	}
	leftOver = old
	t.stats.Version, t.stats.Committed = next.Manifest.Version, next.Manifest.Time
	t.stats.Swaps++
	return nil
}

// retry is the second chances of one call.
type retry struct{ refreshed bool }

// mends reports whether a call that has failed before yielding a row is worth making again: a mirror's bad copy
// has been given up or, once, a missing object may belong to a version that has been replaced and collected.
// t is nil for a snapshot.
func (r *retry) mends(ctx context.Context, t *Table, err error) bool {
	if errors.Is(err, engine.ErrMirror) {
		return true
	}
	if r.refreshed || t == nil || t.options.Version != "" || !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	r.refreshed = true
	t.addStranded(1)
	defer t.addStranded(-1)
	_ = t.Refresh(ctx) // if it fails, an earlier one may still have replaced the call's version
	return true
}

func (t *Table) addStranded(calls int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stranded += calls; calls > 0 {
		t.endWarming()
	}
}
