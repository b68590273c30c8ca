package engine

import (
	"bytes"
	"container/heap"
	"context"
	"errors"
	"slices"
)

// openingGrowth times as many partitions as a scan has come to are asked for with the next. So a short scan opens few,
// and a long one does not wait for each in turn.
const openingGrowth = 16

// open gives the query a cursor in each track that has rows for it.
func (s *Scanner) open(ctx context.Context) error {
	s.Stop()
	s.place()
	for i := range s.cursors {
		c := &s.cursors[i]
		c.rewind()
		if c.merged && s.opensLate(s.query, &c.first[0]) {
			s.merging, s.unopened = append(s.merging, c), append(s.unopened, c)
		} else if ok, err := s.openCursor(ctx, s.cursors[i:]); err != nil {
			return err
		} else if ok {
			s.merging = append(s.merging, c)
		}
	}
	if len(s.merging) == 0 {
		s.Tally.countRuledOut(s.query, s.cursors)
	}
	if len(s.merging) > 1 {
		for _, c := range s.merging {
			if err := c.readKey(len(s.version.Schema.Key)); err != nil {
				return err
			}
		}
		heap.Init(&s.merging)
		slices.SortFunc(s.unopened, compareCursors)
	}
	return nil
}

// opensLate reports whether a file is of one of many partitions to be merged, and the range index has its first key in range.
func (s *Scanner) opensLate(q *Query, f *file) bool {
	return !s.toEnd && !q.filtered && len(f.layer.runs) > 1 && bytes.Compare(f.FirstKey, q.encodedStart) >= 0
}

// place gives a cursor to each track whose files may have rows for the query, and each a share of the memory:
// an equal one, or more if it has far more to read.
func (s *Scanner) place() {
	var total int64
	s.cursors = s.cursors[:0]
	for i := range s.query.prepare(s.version) {
		t := s.query.track(s.version, i)
		if files := s.query.filesOf(t); len(files) > 0 {
			s.cursors = slices.Grow(s.cursors, 1)[:len(s.cursors)+1]
			c := &s.cursors[len(s.cursors)-1]
			c.track, c.version, c.first, c.tally, total = t, s.version, files, s.Tally, total+t.run.bytes
		}
	}
	for i := range s.cursors {
		c := &s.cursors[i]
		c.merged, c.cursors = len(s.cursors) > 1, len(s.cursors)
		if len(s.cursors) > 2 {
			c.cursors = int(min(int64(len(s.cursors)), 2*total/c.run.bytes))
		}
	}
}

// openCursor starts the first of the query's remaining cursors. If that needs a fetch, the cursors to come are likely
// to as well, so their blocks are fetched with it.
func (s *Scanner) openCursor(ctx context.Context, remaining []cursor) (bool, error) {
	c := &remaining[0]
	c.reads.later = s.gathered == 0 && len(remaining)+len(s.waiting) > 1
	ok, err := c.nextBlock(ctx, s.query)
	if c.metCold(err) {
		s.gather(ctx, remaining)
		ok, err = c.nextBlock(ctx, s.query)
	}
	s.gathered = max(s.gathered-1, 0)
	return ok, err
}

// openLate starts the cursor whose first key has come due.
func (s *Scanner) openLate(ctx context.Context, c *cursor) (bool, error) {
	c.reads.later = s.opened >= s.asked
	ok, err := c.nextBlock(ctx, s.query)
	if c.metCold(err) {
		s.asked = min(s.opened+min(openingGrowth*s.opened, s.version.gatherWidth()), len(s.unopened))
		var probes []probe
		for _, next := range s.unopened[s.opened:s.asked] {
			probes = append(probes, s.query.probe(&next.first[0]))
		}
		s.version.gatherStarts(ctx, probes, s.Tally)
		ok, err = c.nextBlock(ctx, s.query)
	}
	s.opened++
	return ok, err
}

// metCold ends a cursor's try at starting with no fetch. If that has failed, it must start again.
func (c *cursor) metCold(err error) bool {
	c.reads.later = false
	if err == nil || !errors.Is(err, errCold) {
		return false
	}
	c.rewind()
	c.reads.wanted = place{}
	return true
}

func (s *Scanner) gather(ctx context.Context, remaining []cursor) {
	var probes []probe
	v, width := s.version, s.version.gatherWidth()
	add := func(q *Query, files []file) {
		if len(files) > 0 && !s.opensLate(q, &files[0]) {
			probes = append(probes, q.probe(&files[0]))
		}
	}
	for i := 0; i < len(remaining) && len(probes) < width; i++ {
		add(s.query, remaining[i].first)
	}
	for i := 0; i < len(s.waiting) && len(probes) < width; i++ {
		q := &s.waiting[i]
		for t, tracks := 0, q.prepare(v); t < tracks && len(probes) < width; t++ {
			add(q, q.filesOf(q.track(v, t)))
		}
	}
	s.gathered += len(probes)
	v.gatherStarts(ctx, probes, s.Tally)
}
