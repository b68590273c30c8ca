package s3store

import "time"

// SetPatience sets how long an attempt may stall, and for how long a call is retried.
func (s *Store) SetPatience(patience, persistence time.Duration) {
	s.reads = policy{patience, persistence}
	s.writes = s.reads
}
