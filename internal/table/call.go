package table

import (
	"context"
	"runtime/debug"

	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/tiers"
)

// Call is one read's pin on a version, and its working memory. It is for one goroutine, and is used again so that
// reads need not allocate.
//
// Table.Read lends one that is pinned, and the methods in read.go guard themselves. The typed API, for which a closure
// would cost too much, takes the steps in this file itself.
type Call struct {
	version *Version
	stripe  tiers.Stripe
	// backend is local, unless the table is on a server.
	backend Backend
	isLocal bool
	local   engine.Reader

	wasGuarded bool // the goroutine's own setting
	// InCallersCode is set while the user's callback runs under the guard, since its panics are its own.
	InCallersCode bool

	hasGivenRows bool
	slots        []int
	order        keyOrder
}

// Pin holds a head's version until Unpin.
func (c *Call) Pin(ctx context.Context, h Head) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if v := c.version; v != nil && h.version.Load() == v && v.pin(c.stripe) {
		return nil
	}
	if c.version == nil {
		c.stripe = tiers.NextStripe()
	}
	v, err := h.pin(c.stripe)
	if err == nil && v != c.version {
		c.moveTo(v)
	}
	return err
}

// moveTo lets go of the last version. A busy Call never leaves its pool, so anything there that it still pointed to
// would keep all of that version's indexes in memory.
func (c *Call) moveTo(v *Version) {
	c.version = v
	c.local.Bind(v.Version, v.table.options.Watcher)
	c.backend = &c.local
	c.isLocal = v.table.server == nil
	if !c.isLocal {
		c.backend = v.table.server.NewBackend(v)
	}
}

// Unpin counts the reads, and lets the version go.
func (c *Call) Unpin() {
	c.local.Report(c.stripe)
	c.version.unpin(c.stripe)
}

// Version returns the one that is pinned.
func (c *Call) Version() *Version { return c.version }

// Backend returns the way to its rows, which must be used under the guard.
func (c *Call) Backend() Backend { return c.backend }

// Local returns the Backend if it reads files, and otherwise nil. A single get goes straight to it.
func (c *Call) Local() *engine.Reader {
	if c.isLocal {
		return &c.local
	}
	return nil
}

// LoadHints starts on the Backend's hints, and returns at once.
func (c *Call) LoadHints() {
	if count, load := c.backend.TakeHints(); count > 0 {
		c.version.inBackground(count, load)
	}
}

// RaiseGuard has a fault in mapped memory panic, on this goroutine, until LowerGuard.
func (c *Call) RaiseGuard() { c.wasGuarded = debug.SetPanicOnFault(true) }

// LowerGuard takes what recover has returned. If the table's files explain that, it sets the error. Any other panic goes on.
func (c *Call) LowerGuard(cause any, err *error) {
	debug.SetPanicOnFault(c.wasGuarded)
	inCallersCode := c.InCallersCode
	c.InCallersCode = false
	if cause == nil {
		return
	}
	*err = c.version.Fault(cause, inCallersCode)
	if *err == nil {
		panic(cause)
	}
}
