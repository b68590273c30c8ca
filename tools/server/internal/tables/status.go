package tables

import (
	"context"
	"errors"
	"time"

	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/internal/wire"
)

const (
	// slowPoll is how long a look for a new version may take before its table counts as stale. A store that stalls gives
	// no error for minutes.
	slowPoll = 10 * time.Second
	// failureLingers is how long a failed read marks its table. A later success ends nothing, as it may be from memory.
	failureLingers = 30 * time.Second
)

var errSlowPoll = errors.New("the look for a new version has not ended: the store is slow, or the version is still being loaded")

// Status is how a table is doing.
type Status struct {
	Name string `json:"name"`
	// Group names the one that it is in, if any.
	Group string `json:"group,omitempty"`
	// State is "opening", "broken", "serving", or "stale" while an old version is served for want of the new.
	State string `json:"state"`
	// Problem says why it is not "serving".
	Problem          *wire.Error `json:"problem,omitempty"`
	Pinned           bool        `json:"pinned"`
	StalenessSeconds float64     `json:"staleness_seconds"`
	// ReadProblem says why a read of the served version failed lately, whatever the State.
	ReadProblem *wire.Error `json:"read_problem,omitempty"`
}

// Status returns the table's counters too, or nil if it is not open.
func (t *Table) Status() (Status, *table.Stats) {
	status := Status{Name: t.Name, Group: t.group.Name, State: "serving", Pinned: t.Pin != "", ReadProblem: t.recentFailure()}
	handle, err := t.handle()
	if err == nil {
		err = handle.Err()
	}
	if err != nil {
		status.State = "broken"
		status.Problem = wire.ErrorOf(err)
		if errors.Is(err, ErrOpening) {
			status.State = "opening"
		}
		return status, nil
	}
	stats := handle.Stats()
	status.StalenessSeconds = stats.Staleness.Round(time.Millisecond).Seconds()
	if cause := t.whyStale(stats); cause != nil {
		status.State = "stale"
		status.Problem = wire.ErrorOf(cause)
	}
	return status, &stats
}

// IsMirrored reports whether all of the served version is read from local files.
func (t *Table) IsMirrored() bool {
	served := t.Served()
	if served == nil {
		return false
	}
	mirrored, files := served.Mirrored()
	return t.MirrorDir == "" || mirrored == files
}

// whyStale returns nil while the table's looks for a new version succeed in good time.
func (t *Table) whyStale(stats table.Stats) error {
	if stats.SwapError == nil && stats.Staleness > 2*t.Poll+slowPoll {
		return errSlowPoll
	}
	return stats.SwapError
}

// readFailure is a read of the served version that failed through no fault of its caller. For a pinned table, which
// never polls, it is the only sign that the store is out of reach.
type readFailure struct {
	*wire.Error
	at time.Time
}

func (t *Table) noteFailedRead(ctx context.Context, v *Version, err error) {
	if wire.IsRefusal(err) || errors.Is(err, tiers.ErrMirror) || ctx.Err() != nil || v != t.current.Load() {
		return
	}
	failure := wire.ErrorOf(err)
	if wire.IsServerFault(failure.Status()) {
		v.failure.Store(&readFailure{failure, time.Now()})
	}
}

// recentFailure returns why a read of the served version failed lately, or nil.
func (t *Table) recentFailure() *wire.Error {
	served := t.current.Load()
	if served == nil {
		return nil
	}
	failure := served.failure.Load()
	if failure == nil || time.Since(failure.at) > failureLingers {
		return nil
	}
	return failure.Error
}
