package server

import (
	"net/http"
	"sync/atomic"

	"github.com/cistern/cistern/internal/wire"
)

// weight says which limit a route's requests count against. Changes have their own, so that readers cannot
// keep an operator from a rollback.
type weight uint8

const (
	weightNone  weight = iota // it answers under any load, from memory
	weightLight               // it is short and small, unless its body is large
	weightHeavy               // it may run for long, or hold megabytes
	weightScan                // it is heavy, but in blocks it starts light, since the Go client can go on after a refusal
)

const maxChanges = 16

// gate bounds the work under way. It has no queue: a caller does better to try another server than to wait.
type gate struct {
	inside atomic.Int64
	limit  int64
	full   error
}

func (g *gate) init(limit int, what string) {
	g.limit = int64(limit)
	g.full = refuse(http.StatusTooManyRequests, wire.Busy, "the server is at its limit of %d %s at a time: try again", limit, what)
}

// enter must be followed by leave, unless it fails.
func (g *gate) enter() error {
	if g.inside.Add(1) > g.limit {
		g.leave()
		return g.full
	}
	return nil
}

func (g *gate) leave() { g.inside.Add(-1) }

func (s *Server) gateFor(rt *route, r *http.Request) *gate {
	switch {
	case rt.weight == weightNone:
		return nil
	case rt.access == accessAdmin:
		return &s.changes
	case rt.weight == weightHeavy || rt.weight == weightScan && !isBlocks(r) || hasLargeBody(r):
		return &s.scans
	default:
		return &s.requests
	}
}

func hasLargeBody(r *http.Request) bool {
	return r.ContentLength > wire.LightBodyBytes || r.ContentLength < 0
}

// escalation moves a request from the gate that admitted it to another, and at its end back, for it to leave by.
type escalation struct {
	from, to *gate
	moved    bool
}

// begin does nothing if the request is already there.
func (e *escalation) begin() error {
	if e.moved || e.from == e.to {
		return nil
	}
	if err := e.to.enter(); err != nil {
		return err
	}
	e.from.leave()
	e.moved = true
	return nil
}

func (e *escalation) end() {
	if e.moved {
		e.from.inside.Add(1)
		e.to.leave()
	}
}
