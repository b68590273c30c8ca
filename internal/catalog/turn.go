package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

const (
	// A commit gives up with ErrBusy after this many attempts, or once its pauses could add up to this long.
	maxAttempts = 100
	maxPaused   = 10 * time.Minute
	// maxYield is how long other writers' markers may delay one attempt.
	maxYield = time.Minute

	// Appends and merges may be many, so they back off further. Other commits poll more often, and so go first.
	minWindow             = 10 * time.Millisecond
	maxWindowHighPriority = 250 * time.Millisecond
	maxWindowLowPriority  = 4 * time.Second
)

// Wait describes a commit that other writers are holding up.
type Wait struct {
	Operation schema.Operation
	Elapsed   time.Duration // since its first attempt began
	Attempts  int           // how many lost a race, or yielded to another writer
}

type (
	onWaitKey struct{}
	turnKey   struct{}
)

// OnWait returns a context under which a commit calls report before each pause.
func OnWait(ctx context.Context, report func(Wait)) context.Context {
	return context.WithValue(ctx, onWaitKey{}, report)
}

// Turn backs off between the commit attempts of one piece of work, and claims the table's marker, which asks other
// writers to wait (SPEC.md, section 10.11). Without it, a slow client could never beat a writer that does not pause.
//
// The marker is advisory, since the swap alone decides a commit, so failures to read, write or delete it are ignored.
// A Turn is not safe for concurrent use.
type Turn struct {
	store          store.Store
	began, resumed time.Time // the first attempt, and the latest
	attempts       int
	window, paused time.Duration

	claim seenMarker // the marker that this Turn wrote, or may have
	rival seenMarker // the last marker of another writer that it saw
}

// seenMarker is a marker, and when this process first saw it. Leases run from then, so clocks need not agree.
type seenMarker struct {
	marker []byte
	since  time.Time
}

func (s seenMarker) is(marker []byte) bool { return !s.since.IsZero() && bytes.Equal(s.marker, marker) }

func (s seenMarker) leaseLeft() time.Duration { return format.LeaseOf(s.marker) - time.Since(s.since) }

// WithTurn returns a context under which all commits share one Turn, so that work of several commits keeps its turn
// between them. If ctx already has a Turn, that is used. end releases it.
func WithTurn(ctx context.Context, st store.Store) (_ context.Context, _ *Turn, end func()) {
	if outer, found := ctx.Value(turnKey{}).(*Turn); found {
		return ctx, outer, func() {}
	}
	t := &Turn{store: st, began: time.Now(), resumed: time.Now()}
	return context.WithValue(ctx, turnKey{}, t), t, func() { t.release(ctx) }
}

// loadBase is LoadBase, and in the same round trip finds out whether another commit has claimed the turn.
func (t *Turn) loadBase(ctx context.Context) (_ Base, mustWait bool, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	taken := make(chan bool, 1)
	go func() {
		marker, _, err := t.store.Load(ctx, format.MarkerPath)
		taken <- err == nil && !t.claim.is(marker)
	}()
	base, err := LoadBase(ctx, t.store)
	if err != nil {
		cancel()
	}
	return base, <-taken, err
}

// Await is called after an attempt that did not land. It returns when it is time for the next, usually with the marker
// claimed.
func (t *Turn) Await(ctx context.Context, operation schema.Operation) error {
	attemptTook := time.Since(t.resumed)
	defer func() { t.resumed = time.Now() }()
	t.attempts++
	for pausedBefore := t.paused; t.paused-pausedBefore < maxYield; {
		wait := Wait{Operation: operation, Elapsed: time.Since(t.began), Attempts: t.attempts}
		if t.attempts >= maxAttempts || t.paused >= maxPaused {
			return fmt.Errorf("%w: other writers kept this %s from landing, for %d attempts in %v",
				errs.ErrBusy, operation, wait.Attempts, wait.Elapsed.Round(time.Second))
		}
		if report, wanted := ctx.Value(onWaitKey{}).(func(Wait)); wanted {
			report(wait)
		}
		t.widenWindow(operation, attemptTook)
		if err := pause(ctx, t.window); err != nil {
			return err
		}
		if t.tryClaim(ctx, operation, attemptTook) {
			break
		}
	}
	return nil
}

func (t *Turn) widenWindow(operation schema.Operation, attemptTook time.Duration) {
	if t.claim.marker == nil && (operation == schema.Append || operation == schema.Compact) {
		t.window = min(max(2*t.window, 2*attemptTook, minWindow), maxWindowLowPriority)
	} else {
		t.window = min(max(2*t.window, minWindow), maxWindowHighPriority)
	}
	t.paused += t.window
}

// tryClaim tries to take the marker. It returns true if this Turn now has it, or if waiting for it would not help.
func (t *Turn) tryClaim(ctx context.Context, operation schema.Operation, attemptTook time.Duration) bool {
	marker, _, readErr := t.store.Load(ctx, format.MarkerPath)
	if readErr == nil {
		switch {
		case t.claim.is(marker):
			if t.claim.leaseLeft() > min(2*attemptTook, format.MaxLease/2) {
				return true
			}
		case !t.rival.is(marker):
			t.claim = seenMarker{}
			t.rival = seenMarker{marker, time.Now()}
			return false
		case t.rival.leaseLeft() > 0:
			return false
		}
		// It is a rival's that has expired, or this Turn's own that is about to.
		if t.store.Delete(ctx, []string{format.MarkerPath}) != nil {
			return true
		}
	}
	lease := min(max(4*attemptTook, format.MinLease), format.MaxLease)
	claim := seenMarker{format.NewMarker(operation, lease), time.Now()}
	err := t.store.Create(ctx, format.MarkerPath, bytes.NewReader(claim.marker))
	if errors.Is(err, fs.ErrExist) {
		return readErr != nil && !errors.Is(readErr, fs.ErrNotExist) // an unreadable marker would never be seen to expire, so go ahead
	}
	t.claim = claim
	return true
}

// release deletes the marker, unless another writer has taken it over. It does so even if ctx has ended, or other
// writers would wait out the lease.
func (t *Turn) release(ctx context.Context) {
	if t.claim.marker == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), format.MinLease)
	defer cancel()
	if t.claim.leaseLeft() <= 0 {
		marker, _, err := t.store.Load(ctx, format.MarkerPath)
		if err != nil || !t.claim.is(marker) {
			return
		}
	}
	_ = t.store.Delete(ctx, []string{format.MarkerPath})
}
