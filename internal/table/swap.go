package table

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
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

// Refresh moves to the version that the pointer names now, once that is warm. If it fails, the old one keeps serving.
func (t *Table) Refresh(ctx context.Context) error {
	if t.server != nil {
		t.server.ForceRefresh()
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
	old := t.current.Load()
	looked := t.looked
	lastErr := t.stats.SwapError
	t.mu.Unlock()
	switch {
	case old == nil:
		return nil, errTableClosed
	case t.options.Version != "" || looked.After(since):
		return nil, lastErr
	}
	began := time.Now()
	next, to, err := t.openNewer(ctx, old, lastErr != nil)
	if next != nil {
		t.warm(ctx, old, next)
		err = t.swap(old, next)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil && (ctx.Err() != nil || t.current.Load() == nil) {
		return nil, err // no fault of the table's
	}
	t.looked = began
	if err == nil {
		t.confirmed = began
	}
	isNews := next != nil && err == nil || err != nil && fmt.Sprint(err) != fmt.Sprint(lastErr)
	t.stats.SwapError = err
	if !isNews || t.options.OnSwap == nil {
		return nil, err
	}
	return func() { t.options.OnSwap(old.Manifest.Commit(), to, err) }, err
}

// openNewer opens the current version. It returns nil if the pointer still names old.
func (t *Table) openNewer(ctx context.Context, old *Version, failedLast bool) (next *Version, to schema.Commit, err error) {
	pointer, err := catalog.ReadPointer(ctx, t.source.Store)
	if err != nil || pointer.Ref == old.Manifest.Ref {
		return nil, to, err
	}
	// A refused version comes up at every poll, and its range indexes may be large. So after a failure they are not
	// read until the manifest has passed.
	manifest, err := pointer.LoadWithIndexes(ctx, t.source.Store, func(path string) bool { return failedLast || t.source.HasOpen(path) })
	if err != nil {
		return nil, to, err
	}
	t.mu.Lock()
	err = t.checkRequirements(manifest)
	t.mu.Unlock()
	if err == nil {
		next, err = t.open(ctx, manifest, old)
	}
	return next, manifest.Commit(), err
}

// Require checks the schema being served, and if that passes has the table refuse any version that fails later.
// A name has one such check.
func (t *Table) Require(name reflect.Type, now, later func(*format.Schema) error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	version := t.current.Load()
	if version == nil {
		return errTableClosed
	}
	if err := now(version.Schema); err != nil {
		return err
	}
	t.requirements[name] = later
	return nil
}

// checkRequirements reports whether a version passes every check so far. The caller holds mu.
func (t *Table) checkRequirements(manifest catalog.Version) error {
	var broken error
	for _, check := range t.requirements {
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

func (t *Table) warm(ctx context.Context, old, next *Version) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(t.options.Warm, defaultWarm))
	defer cancel()
	t.mu.Lock()
	t.stopWarming = cancel
	if t.stranded > 0 || t.current.Load() == nil {
		cancel()
	}
	t.mu.Unlock()
	if ctx.Err() == nil && old.retain() {
		defer old.release()
		next.Carry(ctx, old.Version)
	}
}

// endWarming has any new version served as it is. The caller holds mu.
func (t *Table) endWarming() {
	if t.stopWarming != nil {
		t.stopWarming()
	}
}

// swap serves next in place of old, and releases whichever is left over.
func (t *Table) swap(old, next *Version) error {
	leftOver := next
	defer func() { leftOver.release() }()
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.checkRequirements(next.Manifest); err != nil { // a requirement may have come while next was opened
		return err
	}
	if !t.current.CompareAndSwap(old, next) {
		return errTableClosed
	}
	leftOver = old
	t.stats.Version = next.Manifest.Version
	t.stats.Committed = next.Manifest.Time
	t.stats.Swaps++
	return nil
}

func (t *Table) addStranded(calls int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stranded += calls
	if calls > 0 {
		t.endWarming()
	}
}
