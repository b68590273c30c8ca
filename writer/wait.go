package writer

import (
	"context"

	"github.com/cistern/cistern/internal/catalog"
)

// Wait describes a commit that other writers are holding up. Its fields are its Operation; the time that has Elapsed
// since it first tried; and how many Attempts lost a race or yielded to another writer.
type Wait = catalog.Wait

// OnWait returns a context under which each commit, of this package or of package admin, tells report that it is
// waiting for other writers. It does so before each pause, at least every few seconds, on the committing goroutine.
func OnWait(ctx context.Context, report func(Wait)) context.Context {
	return catalog.OnWait(ctx, report)
}
