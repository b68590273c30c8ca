package tiers

import (
	"context"
	"errors"
)

// Access says how a reader moves through a file.
type Access bool

const (
	// Scattered reads load no more than they need, and keep what they load in the cache.
	Scattered Access = false
	// Sequential reads let the system read ahead, and leave the cache as it is.
	Sequential Access = true
)

// Reads is what one lookup or scan has had to load, and the memory that it loads blocks into.
type Reads struct {
	// Requests counts the pieces that came from the store, or were mapped and had to be checked.
	Requests   int
	DiskHits   int
	SharedHits int
	Bytes      int64

	Access Access
	Quota  *Quota
	// With Later set, a piece that would have to be fetched is put in Wanted, and the error is ErrCold.
	Later  bool
	Wanted Place
	// Batched says that other lookups hold blocks too, so under a Claim a large one is not inflated: the error is ErrCold.
	Batched bool
	// IsWarming says that the pieces are for readers who will come later.
	IsWarming bool
	// Waited says that a piece has had to be fetched since the reader last cleared it.
	Waited bool
	// Inflated is the memory that compressed blocks are inflated into.
	Inflated []byte
}

// MaxKeptBytes is the largest buffer that is worth keeping from one read to the next.
const MaxKeptBytes = 1 << 20

// Trim lets go of the memory that blocks are inflated into, if that is large, and reports whether it was.
func (r *Reads) Trim() bool {
	if cap(r.Inflated) <= MaxKeptBytes {
		return false
	}
	r.Inflated = nil
	return true
}

// ErrCold says that a piece would have to be fetched, and the reader has asked not to wait.
var ErrCold = errors.New("not in memory")

func (r *Reads) await(ctx context.Context, arrivals <-chan Arrival) (a Arrival, _ error) {
	select {
	case a = <-arrivals:
		return a, r.Count(a)
	case <-ctx.Done():
		return a, ctx.Err()
	}
}

// Count notes an arrival, and returns its error.
func (r *Reads) Count(a Arrival) error {
	if a.err != nil || a.Tier == Memory {
		return a.err
	}
	r.Waited = true
	r.Bytes += int64(a.Piece.Extent().Length)
	switch a.Tier {
	case Disk:
		r.DiskHits++
	case Shared:
		r.SharedHits++
	default:
		r.Requests++
	}
	return nil
}
