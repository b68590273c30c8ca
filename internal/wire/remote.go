package wire

import (
	"context"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// Remote is a store that has only a table's pointer, manifests and range indexes, and finds rows in place of its caller.
type Remote interface {
	store.Store
	// Doubt has the next read of the pointer ask the server to look for a new version first.
	Doubt()
	// Get lends each block of the rows that are found, one block at a time, on any goroutine. A row's tag is its key's
	// position. After a failure of one server, a row may come again.
	Get(ctx context.Context, v *engine.Version, l *Layout, keys []cell.Row, found func(format.Block) error) error
	// Explain fills in a reader.Explanation.
	Explain(ctx context.Context, v *engine.Version, key cell.Row, explanation any) error
	// Scan starts a scan, which keeps and may change the queries. The Layout must have all the key's columns.
	Scan(ctx context.Context, v *engine.Version, l *Layout, queries []engine.Query) Scanner
	// Close lets go of idle connections.
	Close()
}

// Scanner is a scan of a Remote. It must be stopped.
type Scanner interface {
	// Next is as an engine.Scanner's.
	Next(limit int) (block format.Block, from, rows int, err error)
	Stop()
}

// What a client adds to its GET of the pointer.
const (
	// FreshParameter asks the server to look for a new version first.
	FreshParameter = "fresh"
	// StrictParameter asks for an error if the server's last look failed.
	StrictParameter = "strict"
)
