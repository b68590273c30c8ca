package s3store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/cistern/cistern/internal/ctxwait"
)

const (
	minAttempts  = 3
	firstBackoff = 25 * time.Millisecond
	maxBackoff   = 2 * time.Second
	// progressBytes must be transferred within each stallTimeout, so that a trickle counts as a stall.
	progressBytes      = 16 << 10
	credentialsTimeout = time.Minute
	// cleanupTimeout bounds a request that must be made even though the caller has given up.
	cleanupTimeout = 15 * time.Second
)

// A policy says how long to wait for a server.
type policy struct {
	stallTimeout time.Duration // how long an attempt may go without progress; it doubles after each stall
	retryFor     time.Duration // how long to keep retrying, though minAttempts are always made
}

var (
	readPolicy = policy{stallTimeout: 2 * time.Second, retryFor: 10 * time.Second}
	// A write waits longer: a socket's buffers hide the progress of its last megabytes, and a failure loses a build.
	writePolicy = policy{stallTimeout: 15 * time.Second, retryFor: time.Minute}
)

var errStalled = errors.New("stalled")

// attempt is one sending of a request. Its context ends when it stalls.
type attempt struct {
	ctx          context.Context
	isRetry      bool
	stallTimeout time.Duration
	watchdog     *time.Timer
}

// progressReader resets an attempt's watchdog for as long as bytes are read.
type progressReader struct {
	io.Reader
	attempt *attempt
	moved   int
}

func (w *progressReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.moved += n
	if w.moved >= progressBytes {
		w.moved = 0
		w.attempt.watchdog.Reset(w.attempt.stallTimeout)
	}
	return n, err
}

// retry calls send, which makes a request and reads all of its reply, until it succeeds or fails for good.
// Its errors hold nothing of the SDK's, and no credential.
func (s *Store) retry(ctx context.Context, p policy, send func(*attempt) error) error {
	if s.unusable != nil {
		return s.unusable
	}
	var last *failure
	start := time.Now()
	backoff := firstBackoff
	for attempts := 1; ctx.Err() == nil; attempts++ {
		f := s.try(ctx, p.stallTimeout, attempts > 1, send)
		if f == nil {
			return nil
		}
		if ctx.Err() != nil {
			break
		}
		if s.findsRegion && f.region != "" {
			s.region.Store(&f.region)
			f.retryable = true
		}
		last = f
		switch {
		case !f.retryable:
			return f
		case attempts >= minAttempts && time.Since(start) >= p.retryFor:
			return fmt.Errorf("gave up after %d attempts in %v: %w", attempts, time.Since(start).Round(time.Second), f)
		case f.stalled:
			p.stallTimeout *= 2
		}
		_ = ctxwait.Sleep(ctx, backoff/2+rand.N(backoff/2)) // the loop ends with ctx
		backoff = min(2*backoff, maxBackoff)
	}
	if last != nil {
		return fmt.Errorf("%w, after: %w", ctx.Err(), last)
	}
	return ctx.Err()
}

func (s *Store) try(ctx context.Context, stallTimeout time.Duration, isRetry bool, send func(*attempt) error) *failure {
	credentials, err := s.credentials.fetch(ctx)
	if err != nil {
		return explain(err, "")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer watchdog.Stop()

	region := *s.region.Load()
	switch err := send(&attempt{ctx, isRetry, stallTimeout, watchdog}); {
	case err == nil:
		return nil
	case errors.Is(context.Cause(ctx), errStalled):
		return &failure{text: fmt.Sprintf("the server was silent or too slow for %v", stallTimeout), retryable: true, stalled: true}
	default:
		f := explain(err, region)
		f.text = redact(f.text, credentials.SessionToken, credentials.SecretAccessKey, credentials.AccessKeyID)
		// The SDK signs with a role's token up to the instant that, by this host's clock, it expires.
		if f.code == "ExpiredToken" && credentials.CanExpire {
			s.credentials.invalidate()
			f.retryable = true
		}
		return f
	}
}

// cleanupContext is for a request that must be made even if ctx has ended.
func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
}

// withGrace returns a context that outlasts ctx by cleanupTimeout, for a request whose reply must be seen once it is sent.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	return ctxwait.Outlast(ctx, cleanupTimeout)
}
