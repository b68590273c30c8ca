package s3store

import "time"

// SetPatience sets how long an attempt may stall, and for how long a call is retried.
func (s *Store) SetPatience(stallTimeout, retryFor time.Duration) {
	s.reads = policy{stallTimeout, retryFor}
	s.writes = s.reads
}

// SetPartSizes scales down S3's limit on parts, and how soon they grow.
func (b *Bucket) SetPartSizes(maxParts, doubleAt, doublings int32) {
	b.root.partSizes = partSizes{maxParts, doubleAt, doublings}
}
