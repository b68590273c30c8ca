package bridge

import (
	"context"
	"fmt"
	"sync"

	"github.com/cistern/cistern/internal/errs"
)

// resource is what a handle stands for.
type resource interface{ close() }

// handles maps an int64 to its resource. No number is used twice, so a request that races with a close finds nothing.
var handles sync.Map

var errClosed = fmt.Errorf("it is %w", errs.ErrClosed)

// takeHandle reads a handle, and returns what it stands for.
func takeHandle[T resource](a *arguments) T { return findHandle[T](a, a.integer()) }

func findHandle[T resource](a *arguments, handle int64) T {
	found, _ := handles.Load(handle)
	typed, ok := found.(T)
	if !ok {
		a.fail(errClosed)
	}
	return typed
}

// register gives a resource its handle, unless the request was cancelled: its caller may have closed that already.
func register(ctx context.Context, handle int64, opened resource) error {
	handles.Store(handle, opened)
	if err := ctx.Err(); err != nil {
		release(handle)
		return err
	}
	return nil
}

func release(handle int64) {
	if found, ok := handles.LoadAndDelete(handle); ok {
		found.(resource).close()
	}
}

func closeHandle(_ context.Context, r *request) error {
	release(r.integer())
	return r.err
}
