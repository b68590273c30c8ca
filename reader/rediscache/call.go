package rediscache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"github.com/cistern/cistern/internal/ctxwait"
	"github.com/cistern/cistern/internal/errs"
)

// A replyHandler is given each exchange that finishes in time, on the caller's goroutine, and tells fail of its errors.
type replyHandler func(e *exchange, fail func(error))

// call divides a batch among the servers, and waits for their replies.
func (c *Cache) call(ctx context.Context, use use, whole *batch, handle replyHandler) error {
	if err := ctx.Err(); err != nil || len(whole.keys) == 0 {
		return err
	}
	// It waits for the first attempts to connect, so that a process's first calls can hit.
	if err := ctxwait.Receive(ctx, c.routesReady); err != nil {
		return err
	}
	routes := c.routes.Load()
	batches, err := routes.split(use, whole)
	for link := range batches {
		if err := ctxwait.Receive(ctx, link.tried); err != nil {
			return err
		}
	}
	done := make(chan *exchange, len(batches))
	started, deadline, startErr := c.start(batches, routes.single != nil, done)
	return c.explain(ctx, cmp.Or(c.collect(ctx, done, started, deadline, handle), startErr, err))
}

// collect delivers exchanges as they finish. It enforces the deadline, which the client can overrun when dialling.
func (c *Cache) collect(ctx context.Context, done <-chan *exchange, count int, deadline time.Time, handle replyHandler) (err error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for range count {
		select {
		case finished := <-done:
			err = cmp.Or(err, c.deliver(finished, handle))
		case <-ctx.Done():
			if len(done) == 0 {
				return cmp.Or(err, errLate)
			}
			err = cmp.Or(err, c.deliver(<-done, handle))
		}
	}
	return err
}

// start begins an exchange with each server that is up. Exchanges go on even if the caller gives up, so that the
// circuit breakers count only the servers' failures.
func (c *Cache) start(batches map[*link]*batch, mayMGET bool, done chan<- *exchange) (started int, deadline time.Time, err error) {
	c.closing.RLock()
	defer c.closing.RUnlock()
	if c.ctx.Err() != nil {
		return 0, deadline, errs.ErrClosed
	}
	for link, b := range batches {
		conn, down := link.connection()
		if down != nil {
			err = down
			continue
		}
		e := conn.prepare(b, mayMGET)
		started++
		if e.deadline.After(deadline) {
			deadline = e.deadline
		}
		c.group.Go(func() {
			e.run()
			done <- e
		})
	}
	return started, deadline, err
}

func (c *Cache) deliver(e *exchange, handle replyHandler) (first error) {
	handle(e, func(err error) {
		if refusal, ok := rueidis.IsRedisErr(err); ok {
			if _, moved := refusal.IsMoved(); moved {
				c.markStale()
			}
		}
		if first == nil {
			first = fmt.Errorf("%s: %w", e.conn.addr, asLate(err))
		}
	})
	return first
}

var errLate = errors.New("no reply in time")

// asLate turns the cache's own deadline into errLate, so that the caller does not mistake it for theirs.
func asLate(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errLate
	}
	return err
}

// explain returns an error for the caller. It keeps only the text, minus the password, which a server may quote.
func (c *Cache) explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case c.ctx.Err() != nil:
		return fmt.Errorf("redis: %w", errs.ErrClosed)
	}
	text := err.Error()
	if password := c.settings.password; password != "" {
		text = strings.ReplaceAll(text, password, "[hidden]")
	}
	return errors.New("redis: " + text)
}
