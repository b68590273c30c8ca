package server

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/internal/wire"
)

// failureLingers is how long a failed read marks its table. A later success ends nothing, as it may be from memory.
const failureLingers = 30 * time.Second

// readFailure is a read of the served version that failed through no fault of its caller. For a pinned table, which
// never polls, it is the only sign that the store is out of reach.
type readFailure struct {
	*wire.Error
	at time.Time
}

func (t *table) noteFailedRead(ctx context.Context, of *snapshot, err error) {
	_, refused := errors.AsType[*refusal](err)
	_, begun := errors.AsType[cutShort](err) // most often, the caller has stopped reading
	if refused || begun || errors.Is(err, tiers.ErrMirror) || ctx.Err() != nil || of != t.current.Load() {
		return
	}
	failure := wire.ErrorOf(err)
	if status := failure.Status(); status >= http.StatusInternalServerError || status == http.StatusGone {
		of.failure.Store(&readFailure{failure, time.Now()})
	}
}

// recentFailure returns why a read of the served version failed lately, or nil.
func (t *table) recentFailure() *wire.Error {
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
