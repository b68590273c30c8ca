package main

import (
	"context"
	"sync"
	"time"

	"github.com/cistern/cistern/writer"
)

// waitNotePeriod is the time between the notes of a commit that goes on waiting.
const waitNotePeriod = 5 * time.Second

// notingWaits returns a context under which a commit that other writers hold up says so, on a terminal or not.
func (c *console) notingWaits(ctx context.Context) context.Context {
	var mu sync.Mutex
	var noted time.Time
	return writer.OnWait(ctx, func(wait writer.Wait) {
		mu.Lock()
		defer mu.Unlock()
		if wait.Elapsed < progressDelay || time.Since(noted) < waitNotePeriod {
			return
		}
		noted = time.Now()
		c.notef("Waiting for other writers: %s to %s in %.1fs.", count(wait.Attempts, "attempt"), wait.Operation, wait.Elapsed.Seconds())
	})
}
