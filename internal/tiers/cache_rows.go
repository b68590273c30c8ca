package tiers

import (
	"iter"

	"github.com/cistern/cistern/internal/rowmap"
)

const (
	segmentOverhead = 192 // what the allocator takes for a segment, besides its entries
	minSegmentBytes = 256
	// A segment is at most this part of its owner's rows, and of the cache: all of it leaves at once.
	ownerSegments = 16
	cacheSegments = 256
	// typicalRowBytes is for sizing what must be sized before any row is seen.
	typicalRowBytes = 128
)

// Rows keeps answers by name, within a Cache's budget: a layer's by their encoded keys, or those of a version on a server.
// It must be dropped.
type Rows struct {
	cache  *Cache
	byName *rowmap.Map

	// The cache's lock guards the rest.
	segments map[*rowSegment]struct{} // nil once dropped
	filling  [inMain + 1]*rowSegment
	bytes    int64
}

// rowSegment is how rows stand in the Cache's queues.
type rowSegment struct {
	*rowmap.Segment
	residence
	owner *Rows
}

// NewRows returns Rows for up to about that many names.
func (c *Cache) NewRows(names int64) *Rows {
	return &Rows{cache: c, byName: rowmap.New(min(names, c.budget/typicalRowBytes)), segments: map[*rowSegment]struct{}{}}
}

// Find returns a kept answer, which stays valid, or nil.
func (r *Rows) Find(name []byte) Answer {
	if r.byName.Len() == 0 {
		return nil
	}
	answer, firstUseIn, _ := r.byName.Find(r.byName.Hash(name), name)
	if firstUseIn != nil && stage(firstUseIn.Label) == onProbation {
		r.cache.balance.rowsUsedAgain.Add(1)
	}
	return answer
}

// MaxRowUses is as high as a row's uses are counted.
const MaxRowUses = rowmap.MaxUses

// Used yields the names and answers that have a number of uses, which stay valid.
func (r *Rows) Used(uses int) iter.Seq2[[]byte, Answer] {
	return func(yield func([]byte, Answer) bool) {
		for entry := range r.byName.Used(uses) {
			if !yield(entry.Key, entry.Value) {
				return
			}
		}
	}
}

// Keep copies an answer that a reader has had to fetch. One that is known to be hot is given its uses, and skips probation.
func (r *Rows) Keep(name []byte, answer Answer, uses int) {
	c := r.cache
	size := rowmap.EntryBytes(name, answer)
	if int64(size+minSegmentBytes+segmentOverhead) > c.capacity/2 {
		return
	}
	hash := r.byName.Hash(name)
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.segments == nil || r.byName.Has(hash, name) {
		return
	}
	at := onProbation
	if cameBack := c.balance.noteRow(hash, int64(size), c); cameBack || uses > 0 {
		at = inMain
	}
	c.rowIndexBytes -= r.byName.IndexBytes()
	r.byName.Add(r.segmentFor(at, size), hash, name, answer, uses)
	c.rowIndexBytes += r.byName.IndexBytes()
	c.makeRoom(0)
}

// segmentFor returns a segment in one queue with room for an entry.
func (r *Rows) segmentFor(at stage, entryBytes int) *rowmap.Segment {
	if s := r.filling[at]; s != nil && s.HasRoom(entryBytes) {
		return s.Segment
	}
	size := max(min(r.bytes/ownerSegments, r.cache.capacity/cacheSegments, rowmap.MaxSegmentBytes), minSegmentBytes)
	entries := max(int(size)/entryBytes, 1) // so that little is left over, if they are alike
	s := &rowSegment{Segment: r.byName.NewSegment(entries*entryBytes, int(at)), owner: r}
	s.Size = segmentOverhead + int64(s.Bytes())
	s.enter(&r.cache.rows[at], s)
	r.segments[s] = struct{}{}
	r.filling[at] = s
	r.bytes += s.Size
	return s.Segment
}

// Drop lets go of all the answers, and keeps no more.
func (r *Rows) Drop() {
	c := r.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	for s := range r.segments {
		s.leave()
	}
	c.rowIndexBytes -= r.byName.IndexBytes()
	r.byName.Clear()
	r.segments = nil
	clear(r.filling[:])
}

// rowSweep counts the segments in a row that have freed next to nothing. If all the rows are hot, laps of them would
// hold up every other miss, so past patientSegments each asks a use more of the rows that are to stay.
type rowSweep struct{ fruitless int }

const patientSegments = 8

// evictRows lets go of the oldest segment of one queue. Its rows that have been used go to the back of the main queue.
func (c *Cache) evictRows(sweep *rowSweep) {
	q := &c.rows[inMain]
	if c.rows.isProbationPast(rowProbationShare) {
		q = &c.rows[onProbation]
	}
	if q.Len() == 0 {
		return
	}
	s := q.Front().Value.(*rowSegment)
	r := s.owner
	s.leave()
	delete(r.segments, s)
	r.bytes -= s.Size
	if r.filling[s.Label] == s {
		r.filling[s.Label] = nil
	}

	spent := 1 + max(sweep.fruitless-patientSegments, 0)
	freed := 0
	c.rowIndexBytes -= r.byName.IndexBytes()
	r.byName.Drain(s.Segment, func(e rowmap.Entry) (*rowmap.Segment, int) {
		size := rowmap.EntryBytes(e.Key, e.Value)
		if e.Uses >= spent {
			return r.segmentFor(inMain, size), e.Uses - spent
		}
		c.balance.rows.ghosts.add(e.Hash, int64(size))
		if stage(s.Label) == inMain {
			c.balance.provenRows.ghosts.add(e.Hash, int64(size))
		}
		freed += size
		return nil, 0
	})
	c.rowIndexBytes += r.byName.IndexBytes()
	sweep.fruitless++
	if freed > s.Bytes()/8 {
		sweep.fruitless = 0
	}
}
