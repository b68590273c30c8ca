package tiers

import "sync/atomic"

// Quota is how many more bytes a scan or a warm may put in the cache. A nil one has no limit.
type Quota struct{ left atomic.Int64 }

// NewQuota returns a Quota of that many bytes.
func NewQuota(bytes int64) *Quota {
	q := new(Quota)
	q.left.Store(bytes)
	return q
}

// Take uses up some bytes, and reports whether there were any left.
func (q *Quota) Take(bytes int64) bool { return q == nil || q.left.Add(-bytes) > -bytes }
