// Package admission bounds the work that a server has under way, and the memory that it holds. Every front end shares
// one Limits. Nothing queues: a caller does better to try another server than to wait.
package admission

import (
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/internal/wire"
)

const (
	maxChanges = 16
	// A read gathers a chunkShare of the budget at a time, within these bounds.
	chunkShare      = 512
	leastChunkBytes = 64 << 10
	mostChunkBytes  = 1 << 20
)

// Limits count each kind of work apart, so that scans cannot starve gets, nor readers a rollback.
type Limits struct {
	Requests, Scans, Changes *Gate
	// Memory is what reads claim from.
	Memory *tiers.Budget
	// ChunkBytes is how much of a long reply's rows to gather before they are encoded and sent.
	ChunkBytes int
}

// New returns limits on small requests, on scans and large batches, and on the bytes that reads hold.
func New(requests, scans int, readBytes int64) *Limits {
	full := wire.Refuse(wire.Busy, "the server is at its limit of %d MiB for the reads under way: try again", readBytes>>20)
	return &Limits{
		Requests:   NewGate(requests, "requests"),
		Scans:      NewGate(scans, "scans and large batches"),
		Changes:    NewGate(maxChanges, "changes"),
		Memory:     tiers.NewBudget(readBytes, full),
		ChunkBytes: int(min(max(readBytes/chunkShare, leastChunkBytes), mostChunkBytes)),
	}
}
