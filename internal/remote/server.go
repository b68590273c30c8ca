package remote

import (
	"sync/atomic"
	"time"
)

// server is what a client knows of one. Its times are by clock, and 0 while it answers.
type server struct {
	table string // its URL
	seed  uint64
	// shunned is, after a failure to answer, when to try it again.
	shunned atomic.Int64
	// missed is when it first let a caller's deadline pass.
	missed atomic.Int64
}

const shunFor = 2 * time.Second

var began = time.Now()

// clock returns a monotonic time, some while from now.
func clock(after time.Duration) int64 { return int64(time.Since(began) + after) }

func (s *server) shun() { s.shunned.Store(clock(shunFor)) }

// miss notes a deadline that has passed with no answer. Callers whose deadlines are short never see a server go
// silent, so between them they must.
func (s *server) miss() {
	if !s.missed.CompareAndSwap(0, clock(0)) && s.missed.Load() <= clock(-patience) {
		s.shun()
	}
}

// welcome notes an answer. It writes only if it must, since all cores share the words.
func (s *server) welcome() {
	if s.shunned.Load()|s.missed.Load() != 0 {
		s.shunned.Store(0)
		s.missed.Store(0)
	}
}

// usable lets just one call at a time find out whether a server is back.
func (s *server) usable() bool {
	until := s.shunned.Load()
	return until == 0 || clock(0) > until && s.shunned.CompareAndSwap(until, clock(shunFor))
}
