package s3store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"
)

const (
	leastAttempts = 3
	firstBackoff  = 25 * time.Millisecond
	mostBackoff   = 2 * time.Second
	// progressBytes must move within an attempt's patience, so that a trickle counts as a stall.
	progressBytes      = 16 << 10
	credentialsTimeout = time.Minute
	// cleanupTimeout bounds a request that must be made even though the caller has given up.
	cleanupTimeout = 15 * time.Second
)

// A policy says how long to wait for a server.
type policy struct {
	patience    time.Duration // for an attempt's next progress; it doubles after each stall
	persistence time.Duration // after which no attempt starts, given leastAttempts
}

var (
	readPolicy = policy{patience: 2 * time.Second, persistence: 10 * time.Second}
	// A write waits longer: a socket's buffers hide the progress of its last megabytes, and a failure loses a build.
	writePolicy = policy{patience: 15 * time.Second, persistence: time.Minute}
)

var errStalled = errors.New("stalled")

// attempt is one sending of a request. Its context ends when it stalls.
type attempt struct {
	ctx      context.Context
	isRetry  bool
	patience time.Duration
	watchdog *time.Timer
}

// watched puts off an attempt's end for as long as bytes move through a reader.
type watched struct {
	io.Reader
	attempt *attempt
	moved   int
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.moved += n
	if w.moved >= progressBytes {
		w.moved = 0
		w.attempt.watchdog.Reset(w.attempt.patience)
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
		f := s.try(ctx, p.patience, attempts > 1, send)
		if f == nil {
			return nil
		}
		if ctx.Err() != nil {
			break
		}
		if s.findsRegion && f.region != "" {
			s.region.Store(&f.region)
			f.passing = true
		}
		last = f
		switch {
		case !f.passing:
			return f
		case attempts >= leastAttempts && time.Since(start) >= p.persistence:
			return fmt.Errorf("gave up after %d attempts in %v: %w", attempts, time.Since(start).Round(time.Second), f)
		case f.stalled:
			p.patience *= 2
		}
		select {
		case <-ctx.Done():
		case <-time.After(backoff/2 + rand.N(backoff/2)):
		}
		backoff = min(2*backoff, mostBackoff)
	}
	if last != nil {
		return fmt.Errorf("%w, after: %w", ctx.Err(), last)
	}
	return ctx.Err()
}

func (s *Store) try(ctx context.Context, patience time.Duration, isRetry bool, send func(*attempt) error) *failure {
	credentials, err := s.credentials.fetch(ctx)
	if err != nil {
		return explain(err, "")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(patience, func() { cancel(errStalled) })
	defer watchdog.Stop()

	region := *s.region.Load()
	switch err := send(&attempt{ctx, isRetry, patience, watchdog}); {
	case err == nil:
		return nil
	case errors.Is(context.Cause(ctx), errStalled):
		return &failure{text: fmt.Sprintf("the server was silent or too slow for %v", patience), passing: true, stalled: true}
	default:
		f := explain(err, region)
		f.text = redact(f.text, credentials.SessionToken, credentials.SecretAccessKey, credentials.AccessKeyID)
		// The SDK signs with a role's token up to the instant that, by this host's clock, it expires.
		if f.code == "ExpiredToken" && credentials.CanExpire {
			s.credentials.invalidate()
			f.passing = true
		}
		return f
	}
}

func outlast(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
}
