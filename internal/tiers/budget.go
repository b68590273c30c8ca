package tiers

import (
	"context"
	"sync"
	"sync/atomic"
)

const (
	// LargeBlockBytes is the size past which a block is admitted by itself. Smaller ones are within freeBytes.
	LargeBlockBytes = 64 << 10
	// freeBytes of each claim are not counted, so that a small read is never refused and touches nothing shared.
	freeBytes = 256 << 10
	// blockCopies are a block, its row's values, and their encoding in a buffer that may have doubled.
	blockCopies = 4
)

// Budget bounds the memory that a server's reads hold beside the Cache. Nothing waits for it: a read that does not
// fit is refused before its bytes are fetched, inflated or copied.
type Budget struct {
	limit   int64
	refusal error
	used    atomic.Int64
}

// NewBudget returns a Budget whose refused reads fail with the given error.
func NewBudget(limit int64, refusal error) *Budget { return &Budget{limit: limit, refusal: refusal} }

// Used returns how many bytes are claimed.
func (b *Budget) Used() int64 { return b.used.Load() }

// ceiling is how full a claim of some size may leave the budget. Large claims leave room for small ones, and
// reading ahead leaves room for what cannot be done without.
func (b *Budget) ceiling(claim int64, optional bool) int64 {
	switch small := claim <= b.limit/64; {
	case small && optional:
		return b.limit / 8 * 7
	case small:
		return b.limit
	case optional:
		return b.limit / 4
	default:
		return b.limit / 4 * 3
	}
}

// Claim is one request's part of a Budget, and the context that its reads must be given. A nil one admits anything.
type Claim struct {
	context.Context
	budget *Budget

	mu      sync.Mutex
	usage   usage
	charged int64
}

type usage struct {
	largest int64 // of the blocks that rows have been taken from; the buffers that they went through stay as large
	held    int64 // besides that block
}

type claimKey struct{}

// Claim starts a claim, which must be ended.
func (b *Budget) Claim(ctx context.Context) *Claim {
	return &Claim{Context: ctx, budget: b}
}

// ClaimEveryByte is Claim with nothing free, for memory that no limit on requests bounds, such as a connection's.
func (b *Budget) ClaimEveryByte(ctx context.Context) *Claim {
	return &Claim{Context: ctx, budget: b, usage: usage{held: freeBytes}}
}

// Value implements context.Context.
func (c *Claim) Value(key any) any {
	if key == (claimKey{}) {
		return c
	}
	return c.Context.Value(key)
}

func claimOf(ctx context.Context) *Claim {
	claim, _ := ctx.Value(claimKey{}).(*Claim)
	return claim
}

// End gives back all that was claimed.
func (c *Claim) End() {
	_ = c.change(false, func(u *usage) { *u = usage{} }) // less always fits
}

// CoverBuffer makes sure that the context's Claim, if it has one, covers a buffer, and as much again for what it was
// filled from.
func CoverBuffer(ctx context.Context, bytes int) error {
	return AdmitBlock(ctx, 2*int64(bytes)/blockCopies)
}

// AdmitBlock must come before a block is fetched or inflated, and before rows are copied from it.
func AdmitBlock(ctx context.Context, bytes int64) error {
	if bytes <= LargeBlockBytes {
		return nil
	}
	return claimOf(ctx).change(false, func(u *usage) { u.largest = max(u.largest, bytes) })
}

func (c *Claim) change(optional bool, edit func(*usage)) error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	before, b := c.usage, c.budget
	edit(&c.usage)
	// One that needs over half counts as half. No two of those fit, and any row can be read under any limit.
	charge := min(max(blockCopies*c.usage.largest+c.usage.held-freeBytes, 0), b.limit/2)
	for more := charge - c.charged; more != 0; {
		used := b.used.Load()
		if more > 0 && used+more > b.ceiling(charge, optional) {
			c.usage = before
			return b.refusal
		}
		if b.used.CompareAndSwap(used, used+more) {
			break
		}
	}
	c.charged = charge
	return nil
}

// Holding is memory that one part of a read keeps for a while. It must be released.
type Holding struct {
	claim *Claim
	Bytes int64
}

// Resize sets how much is held. With optional, the read can do without it.
func (h *Holding) Resize(ctx context.Context, bytes int64, optional bool) error {
	if h.claim == nil {
		h.claim = claimOf(ctx)
	}
	err := h.claim.change(optional, func(u *usage) { u.held += bytes - h.Bytes })
	if err == nil {
		h.Bytes = bytes
	}
	return err
}

// Shrink gives back some of what is held.
func (h *Holding) Shrink(bytes int64) {
	h.Bytes -= bytes
	_ = h.claim.change(false, func(u *usage) { u.held -= bytes }) // less always fits
}

// Release gives back all that is held.
func (h *Holding) Release() {
	h.Shrink(h.Bytes)
	h.claim = nil
}
