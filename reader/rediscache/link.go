package rediscache

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

const (
	// A link rests before it connects again, twice as long each time, until a connection outlives steadyAfter.
	firstRest   = 250 * time.Millisecond
	longestRest = 5 * time.Second
	steadyAfter = 10 * time.Second
)

// link keeps a connection to a server. While it has none it is an open breaker: calls fail at once.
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

// keep connects, and again whenever the connection is given up, until ctx ends.
func (l *link) keep(ctx context.Context, s *settings, onDown func()) {
	for rest, recovering := firstRest, false; ; rest, recovering = min(2*rest, longestRest), true {
		start := time.Now()
		l.set(nil, l.serve(ctx, s, recovering))
		onDown()
		if time.Since(start) > steadyAfter {
			rest = firstRest
		}
		if !sleep(ctx, rest/2+rand.N(rest/2)) {
			return
		}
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

// sleep reports whether ctx outlasted a pause.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
