package engine

import (
	"sync"
	"sync/atomic"
)

const stripes = 64

// Stripe picks one of a version's pin counters. Concurrent callers should hold different ones, so that
// no cache line passes between their cores.
type Stripe uint32

var lastStripe atomic.Uint32

// NextStripe hands out the stripes in turn.
func NextStripe() Stripe { return Stripe(lastStripe.Add(1)) }

// pins frees a version once its owners, the table and snapshots, are gone and no call is using it.
type pins struct {
	calls [stripes]struct {
		_     [60]byte
		count atomic.Int32
		_     [64]byte // processors fetch lines in pairs
	}
	owners atomic.Int32
	free   func()
}

func (p *pins) init(free func()) {
	p.owners.Store(1)
	p.free = sync.OnceFunc(free)
}

// Retain adds an owner, unless the last one has gone.
func (p *pins) Retain() bool {
	for {
		owners := p.owners.Load()
		if owners == 0 || p.owners.CompareAndSwap(owners, owners+1) {
			return owners != 0
		}
	}
}

// Release ends an ownership.
func (p *pins) Release() {
	if p.owners.Add(-1) == 0 {
		p.freeIfIdle()
	}
}

// Pin keeps the version's memory valid until Unpin, unless its last owner has gone.
func (p *pins) Pin(s Stripe) bool {
	// Counting before looking means that either Release sees this call, or this call sees the release.
	p.calls[s%stripes].count.Add(1)
	if p.owners.Load() == 0 {
		p.Unpin(s)
		return false
	}
	return true
}

// Unpin undoes a Pin of the same stripe.
func (p *pins) Unpin(s Stripe) {
	p.calls[s%stripes].count.Add(-1)
	if p.owners.Load() == 0 {
		p.freeIfIdle()
	}
}

func (p *pins) freeIfIdle() {
	for i := range p.calls {
		if p.calls[i].count.Load() != 0 {
			return
		}
	}
	p.free()
}
