package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// follower takes a table, or all those of a group, from version to version. They have the same Version, Poll and Warm.
type follower struct {
	tables []*Table
	group  *catalog.Group // nil for a table by itself
	// life ends when close begins, and closed is closed when that ends.
	life      context.Context
	end       context.CancelFunc
	isClosing atomic.Bool
	closed    chan struct{}
	// refreshing admits one refresh at a time, so that an earlier choice never replaces a later.
	refreshing chan struct{}

	mu sync.Mutex // guards the rest
	// unserved is why the tables have no versions, if they have none.
	unserved error
	// seen is what a group's last look found.
	seen catalog.Agreement
	// err is why the last refresh failed.
	err error
	// looked is when the last refresh began, and confirmed the last that ended with its versions served.
	looked, confirmed time.Time
	// stranded counts the calls that wait for a new version, as theirs has lost an object. Warming ends for them.
	stranded    int
	stopWarming context.CancelFunc
}

func newFollower() *follower {
	f := &follower{refreshing: make(chan struct{}, 1), closed: make(chan struct{}), confirmed: time.Now()}
	f.life, f.end = context.WithCancel(context.Background())
	return f
}

// add comes before start. If it fails, the follower is closed.
func (f *follower) add(name string, st store.Store, options Options) error {
	t, err := newTable(st, options)
	if err != nil {
		f.close()
		return err
	}
	t.name = name
	t.follower = f
	f.tables = append(f.tables, t)
	return nil
}

func (f *follower) options() *Options { return &f.tables[0].options }

// start opens the first versions, and polls for more. If it fails, the follower is closed.
func (f *follower) start(ctx context.Context) error {
	err := f.advance(ctx, f.plan(), false)
	if errors.Is(err, errs.ErrCorrupt) && errors.Is(err, fs.ErrNotExist) { // it may have been collected meanwhile
		f.forceServers()
		err = f.advance(ctx, f.plan(), false)
	}
	if err != nil {
		f.close()
		return err
	}
	for _, t := range f.tables {
		t.stats.Swaps = 0
	}
	if options := f.options(); options.Version == "" && options.Poll >= 0 {
		go f.poll(cmp.Or(options.Poll, defaultPoll))
	}
	return nil
}

func (f *follower) poll(interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_ = f.refreshSince(f.life, time.Now()) // Stats and OnSwap report it
		case <-f.life.Done():
			return
		}
	}
}

func (f *follower) refreshNow(ctx context.Context) error {
	f.forceServers()
	return f.refreshSince(ctx, time.Now())
}

func (f *follower) forceServers() {
	for _, t := range f.tables {
		if t.server != nil {
			t.server.ForceRefresh()
		}
	}
}

// refreshSince shares the outcome of any refresh that has begun since a time, so that callers who queue for one
// do not each make their own.
func (f *follower) refreshSince(ctx context.Context, since time.Time) error {
	select {
	case f.refreshing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	callbacks, err := f.refresh(ctx, since)
	<-f.refreshing
	for _, callback := range callbacks {
		callback()
	}
	return err
}

// refresh returns the calls to OnLook and OnSwap that are due, to be made with no lock held.
func (f *follower) refresh(ctx context.Context, since time.Time) (callbacks []func(), err error) {
	f.mu.Lock()
	looked := f.looked
	lastErr := f.err
	f.mu.Unlock()
	switch {
	case f.life.Err() != nil:
		return nil, errTableClosed
	case f.options().Version != "" || looked.After(since):
		return nil, lastErr
	}
	began := time.Now()
	moves := f.plan()
	err = f.advance(ctx, moves, lastErr != nil)
	if err != nil && (ctx.Err() != nil || f.life.Err() != nil) {
		return nil, err // no fault of the tables'
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.looked = began
	f.err = err
	if err == nil {
		f.confirmed = began
	}
	for _, t := range f.tables {
		if t.options.OnLook != nil {
			callbacks = append(callbacks, t.options.OnLook)
		}
	}
	isNewFailure := err != nil && err.Error() != fmt.Sprint(lastErr)
	for _, m := range moves {
		if onSwap := m.table.options.OnSwap; onSwap != nil && (isNewFailure || err == nil && m.isNeeded()) {
			callbacks = append(callbacks, func() { onSwap(commitOf(m.from), commitOf(m.to), err) })
		}
	}
	return callbacks, err
}

func commitOf(manifest catalog.Version) schema.Commit {
	if manifest.Manifest == nil {
		return schema.Commit{}
	}
	return manifest.Commit()
}

// choose reads what each table should serve now, and sets it as its move's target.
func (f *follower) choose(ctx context.Context, moves []*move, failedLast bool) error {
	// A refused version comes up at every poll, and its range indexes may be large. So after a failure they are not
	// read until the manifest has passed.
	skip := func(table int, path string) bool { return failedLast || f.tables[table].source.HasOpen(path) }
	if f.group != nil && f.options().Version == "" {
		return f.chooseEdition(ctx, moves, skip)
	}
	return eachMove(moves, func(m *move) (err error) {
		t := m.table
		if m.old == nil {
			m.to, err = catalog.ResolveWithIndexes(ctx, t.source.Store, t.options.Version, t.source.HasOpen)
			return err
		}
		pointer, err := catalog.ReadPointer(ctx, t.source.Store)
		if err == nil && pointer.Ref != m.from.Ref {
			m.to, err = pointer.LoadWithIndexes(ctx, t.source.Store, func(path string) bool { return skip(0, path) })
		}
		return err
	})
}

func (f *follower) addStranded(calls int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stranded += calls
	if calls > 0 {
		f.endWarming()
	}
}

// close has a second caller wait for the first. It waits on a channel, since a mutex would stop the clock in a user's synctest.
func (f *follower) close() {
	if f.isClosing.Swap(true) {
		<-f.closed
		return
	}
	defer close(f.closed)
	f.end()
	var closing sync.WaitGroup
	for i, last := range f.withdraw(errTableClosed) {
		closing.Go(func() {
			if last == nil {
				f.tables[i].closeSource(f.tables[i].sparedLayers())
				return
			}
			f.tables[i].closeSource(last.Manifest.Layers)
			last.release()
		})
	}
	closing.Wait()
}
