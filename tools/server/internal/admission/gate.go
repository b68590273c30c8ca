package admission

import (
	"sync/atomic"

	"github.com/cistern/cistern/internal/wire"
)

// Gate bounds how many of one kind of request are under way.
type Gate struct {
	inside atomic.Int64
	limit  int64
	full   error
}

// NewGate returns a Gate whose refusal says what it counts.
func NewGate(limit int, what string) *Gate {
	return &Gate{
		limit: int64(limit),
		full:  wire.Refuse(wire.Busy, "the server is at its limit of %d %s at a time: try again", limit, what),
	}
}

// Enter must be followed by Leave, unless it fails.
func (g *Gate) Enter() error {
	if g.inside.Add(1) > g.limit {
		g.Leave()
		return g.full
	}
	return nil
}

// Leave undoes Enter.
func (g *Gate) Leave() { g.inside.Add(-1) }

// Load returns how many requests are inside, and how many may be.
func (g *Gate) Load() (inside, limit int64) { return min(g.inside.Load(), g.limit), g.limit }

// Escalation moves a request that has proved heavy from the gate that admitted it to another.
type Escalation struct {
	From, To *Gate
	moved    bool
}

// Begin does nothing if the request is already there.
func (e *Escalation) Begin() error {
	if e.moved || e.From == e.To {
		return nil
	}
	if err := e.To.Enter(); err != nil {
		return err
	}
	e.From.Leave()
	e.moved = true
	return nil
}

// End moves the request back, so that it leaves by the gate that it entered.
func (e *Escalation) End() {
	if e.moved {
		e.From.inside.Add(1)
		e.To.Leave()
		e.moved = false
	}
}
