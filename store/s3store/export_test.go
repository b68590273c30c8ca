package s3store

import "time"

// SetPatience sets how long an attempt may stall, and for how long a call is retried.
func (s *Store) SetPatience(stallTimeout, retryFor time.Duration) {
	s.reads = policy{stallTimeout, retryFor}
	s.writes = s.reads
}
