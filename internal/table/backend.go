package table

import (
	"context"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/store"
)

// Backend finds rows in one version, for one goroutine. A batch is lent until the Backend is next used.
type Backend interface {
	// Select names the slots that batches must have. It comes before the rest, and keeps nothing.
	Select(slots []int)
	// Layouts returns those of Get's batches.
	Layouts() []batch.Layout

	// Get calls found with the rows of the keys that have one, in no set order, one batch at a time, on any goroutine.
	// A key may be answered twice. The results count only if Get returns nil.
	Get(ctx context.Context, keys []cell.Row, found func(*batch.Batch) error) error

	// StartScan keeps the queries, and may change them, until StopScan.
	StartScan(ctx context.Context, queries []query.Query)
	// Next returns the next rows, or nil at the end or with an error. Queries are answered in turn, each in key order or
	// its reverse, and a batch has rows of just one, and is never empty. size is how many rows the caller would like.
	// The caller checks the batch's Intact once it has read it.
	Next(ctx context.Context, size int) (*batch.Batch, error)
	StopScan()

	// Hint copies a key that will soon be read.
	Hint(key cell.Row)
	// TakeHints returns how many loads the hints so far need, and a function that does them on any goroutine.
	TakeHints() (count int, load func(context.Context) error)

	Explain(ctx context.Context, key cell.Row) (engine.Explanation, error)
	Warm(ctx context.Context, queries []query.Query, indexesOnly bool) error
}

// Server is a store that has only a table's pointer, manifests and range indexes, and finds rows in place of its caller.
type Server interface {
	store.Store
	// NewBackend returns a way to a version's rows.
	NewBackend(v *Version) Backend
	// ForceRefresh has the next read of the pointer ask the server to look for a new version first.
	ForceRefresh()
	// Latest returns the same table, with a pointer that does not wait for any group that the server has it in.
	Latest() Server
	// Close lets go of idle connections.
	Close()
}
