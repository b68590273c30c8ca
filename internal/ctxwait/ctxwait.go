// Package ctxwait has the waits that end with a context.
package ctxwait

import (
	"context"
	"time"
)

// Sleep pauses for d. If ctx ends first, it returns the context's error.
func Sleep(ctx context.Context, d time.Duration) error { return Receive(ctx, time.After(d)) }

// Receive waits until a channel has a value or is closed. If ctx ends first, it returns the context's error.
func Receive[T any](ctx context.Context, event <-chan T) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Outlast returns a context with the values of ctx, which ends a grace period after ctx does.
func Outlast(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return lasting, func() {
		stop()
		cancel()
	}
}
