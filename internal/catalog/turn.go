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
	// maxGivingWay is how long markers may put off one attempt.
	maxGivingWay = time.Minute

	// Appends and merges may be many, so they look for their turn seldom. Other commits look often, and so go first.
	leastWindow   = 10 * time.Millisecond
	urgentWindow  = 250 * time.Millisecond
	patientWindow = 4 * time.Second
)

// Wait describes a commit that other writers are holding up.
type Wait struct {
	Operation schema.Operation
	Elapsed   time.Duration // since its first attempt began
	Attempts  int           // those that were overtaken, or gave way
}

type (
	onWaitKey struct{}
	turnKey   struct{}
)

// OnWait returns a context under which a commit calls report before each pause.
func OnWait(ctx context.Context, report func(Wait)) context.Context {
	return context.WithValue(ctx, onWaitKey{}, report)
}

// Turn paces the attempts of one piece of work, and claims the table's marker for them: SPEC.md, section 10.11. A slow
// client could never win a race against a writer that does not pause. The marker is only advice, since the swap alone
// decides a commit, so no failure to read, write or delete it is an error. A Turn is for one goroutine.
type Turn struct {
	store          store.Store
	began, resumed time.Time // the first attempt, and the latest
	attempts       int
	window, paused time.Duration

	claim sighting // the marker that it made, or may have
	rival sighting // the last that it saw of another's
}

// sighting is a marker, and when this process first knew of it. No other process's clock is ever consulted.
type sighting struct {
	marker []byte
	since  time.Time
}

func (s sighting) is(marker []byte) bool { return !s.since.IsZero() && bytes.Equal(s.marker, marker) }

func (s sighting) leaseLeft() time.Duration { return format.LeaseOf(s.marker) - time.Since(s.since) }

// WithTurn returns a context under which all commits share one Turn, which is that of ctx if it has one. So work
// that takes several commits, or several calls for one, keeps its turn between them. end gives it up.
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

// Await follows an attempt that did not land. It returns when it is time for the next, as a rule with the marker claimed.
func (t *Turn) Await(ctx context.Context, operation schema.Operation) error {
	attemptTook := time.Since(t.resumed)
	defer func() { t.resumed = time.Now() }()
	t.attempts++
	for pausedBefore := t.paused; t.paused-pausedBefore < maxGivingWay; {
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
		t.window = min(max(2*t.window, 2*attemptTook, leastWindow), patientWindow)
	} else {
		t.window = min(max(2*t.window, leastWindow), urgentWindow)
	}
	t.paused += t.window
}

// tryClaim reports whether to go ahead: the marker is this Turn's, or it is of no use to wait for that.
func (t *Turn) tryClaim(ctx context.Context, operation schema.Operation, attemptTook time.Duration) bool {
	marker, _, readErr := t.store.Load(ctx, format.MarkerPath)
	if readErr == nil {
		switch {
		case t.claim.is(marker):
			if t.claim.leaseLeft() > min(2*attemptTook, format.MaxLease/2) {
				return true
			}
		case !t.rival.is(marker):
			t.claim = sighting{}
			t.rival = sighting{marker, time.Now()}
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
	claim := sighting{format.NewMarker(operation, lease), time.Now()}
	err := t.store.Create(ctx, format.MarkerPath, bytes.NewReader(claim.marker))
	if errors.Is(err, fs.ErrExist) {
		return readErr != nil && !errors.Is(readErr, fs.ErrNotExist) // one that cannot be read cannot be seen to expire
	}
	t.claim = claim
	return true
}

// release deletes the marker, unless that is by now another's. It outlasts ctx, or writers would wait out the lease.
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
