package table

import (
	"sync"
	"sync/atomic"

	"github.com/cistern/cistern/internal/tiers"
)

// pins frees a version once its owners, the table and snapshots, are gone and no call is using it.
type pins struct {
	calls [tiers.Stripes]struct {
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

// retain adds an owner, unless the last one has gone.
func (p *pins) retain() bool {
	for {
		owners := p.owners.Load()
		if owners == 0 || p.owners.CompareAndSwap(owners, owners+1) {
			return owners != 0
		}
	}
}

// release ends an ownership.
func (p *pins) release() {
	if p.owners.Add(-1) == 0 {
		p.freeIfIdle()
	}
}

// pin keeps the version's memory valid until unpin, unless its last owner has gone.
func (p *pins) pin(s tiers.Stripe) bool {
	// Counting before looking means that either release sees this call, or this call sees the release.
	p.calls[s%tiers.Stripes].count.Add(1)
	if p.owners.Load() == 0 {
		p.unpin(s)
		return false
	}
	return true
}

// unpin undoes a pin of the same stripe.
func (p *pins) unpin(s tiers.Stripe) {
	p.calls[s%tiers.Stripes].count.Add(-1)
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
