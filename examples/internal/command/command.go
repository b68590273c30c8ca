// Package command runs an example as a program.
package command

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// Main calls run, and exits if it fails. A first Ctrl-C ends its context, so that it can tidy up, and a second ends the process.
func Main(name string, run func(ctx context.Context, args []string, report io.Writer) error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	err := run(ctx, os.Args[1:], os.Stdout)
	if err == nil {
		return
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx) // whatever else failed followed from it
	}
	fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
	os.Exit(1)
}
