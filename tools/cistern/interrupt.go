package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// interruptibly runs work that has something to clean up. SIGINT or SIGTERM ends its context, and a second one ends
// the process. Verbs that do not use it die at the first signal, even while they wait on a pipe.
func interruptibly(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer signal.Stop(signals)
		select {
		case received := <-signals:
			cancel(&failure{error: errors.New("interrupted; nothing was changed"), code: exitSignal + int(received.(syscall.Signal))})
		case <-ctx.Done():
		}
	}()
	err := work(ctx)
	if errors.Is(err, context.Canceled) && exitCode(err) != exitUnknown {
		return context.Cause(ctx)
	}
	return err
}
