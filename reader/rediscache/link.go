package rediscache

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/cistern/cistern/internal/ctxwait"
)

const (
	// A link's backoff before reconnecting doubles each time, and resets once a connection has lasted steadyAfter.
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 5 * time.Second
	steadyAfter  = 10 * time.Second
)

// link keeps a connection to a server. It is also a circuit breaker: while it has no connection, calls fail at once.
type link struct {
	addr  string
	tried chan struct{} // closed once conn or down is first set

	mu   sync.Mutex
	conn *connection
	down error
}

func (l *link) connection() (*connection, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.conn, l.down
}

func (l *link) set(conn *connection, cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn == nil && l.down == nil {
		close(l.tried)
	}
	l.conn = conn
	l.down = nil
	if cause != nil {
		l.down = fmt.Errorf("%s is skipped until it recovers: %w", l.addr, cause)
	}
}

// maintain connects, and reconnects whenever the connection is given up, until ctx ends.
func (l *link) maintain(ctx context.Context, s *settings, onDown func()) {
	backoff := firstBackoff
	for recovering := false; ; recovering = true {
		start := time.Now()
		l.set(nil, l.serve(ctx, s, recovering))
		onDown()
		if time.Since(start) > steadyAfter {
			backoff = firstBackoff
		}
		if ctxwait.Sleep(ctx, backoff/2+rand.N(backoff/2)) != nil {
			return
		}
		backoff = min(2*backoff, maxBackoff)
	}
}

// serve offers calls one connection for as long as it lasts, and returns why it ended.
func (l *link) serve(ctx context.Context, s *settings, recovering bool) error {
	conn, err := s.connect(ctx, l.addr)
	if err != nil {
		return err
	}
	defer conn.close()
	if recovering {
		if err := conn.ping(); err != nil {
			return err
		}
	}
	l.set(conn, nil)
	<-conn.ctx.Done()
	return context.Cause(conn.ctx)
}
