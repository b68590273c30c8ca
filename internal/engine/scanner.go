package engine

import (
	"cmp"
	"context"
	"math/bits"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/query"
)

// scanner gives the rows of queries in turn, each in key order or its reverse. It can be used again, to save allocating.
type scanner struct {
	// slots are the columns that the caller reads, in each of the version's layouts.
	slots [][]int
	tally *tally
	// withDead has it give the dead keys too. The queries must then have no conditions.
	withDead bool
	// toEnd says that the caller will not stop early, so that all partitions may as well be opened together.
	toEnd bool

	version *Version
	queries []query.Query
	started int // how many of the queries
	query   plan
	cursors []cursor
	opening
	// spans is how many the cursors of this query have waited for while being merged.
	spans int

	merger merger
	filter query.Filter
	batch  batch.Batch
	live   []uint16
}

const (
	prefetchRows    = 32
	prefetchStrings = 8
	// Merged cursors wait for their spans one after another, so after mergedSpans they all stream.
	mergedSpans    = 8
	maxKeptCursors = 1024
)

// start begins a scan, which keeps queries, and must be stopped.
func (s *scanner) start(v *Version, queries []query.Query) {
	s.version = v
	s.queries = queries
	s.started = 0
	s.opening = opening{}
	s.query.left = 0
	s.query.dropped = 0
	s.batch.Layouts = v.Layouts
	s.batch.Origin = &s.merger
}

// stop ends any reading ahead, and leaves no more than one cursor holding a leaf and a block.
func (s *scanner) stop() {
	for i := range s.cursors {
		if c := &s.cursors[i]; c.fetched > 0 || c.merged || c.checker != nil {
			c.stop()
		}
	}
	if len(s.cursors) > 1 {
		s.batch.Release()
		clear(s.merger.key)
	}
	if len(s.cursors) > maxKeptCursors {
		s.cursors = nil
		s.merger = merger{}
	}
}

// next returns a batch of one query's next rows, or nil at the end. It looks at limit rows, and at more if all are dropped.
func (s *scanner) next(ctx context.Context, limit int) (*batch.Batch, error) {
	b, q := &s.batch, &s.query
	var rows int
	for {
		if ok, err := s.load(ctx); !ok {
			return nil, err
		}
		if len(q.Where) == 0 { // a small limit must not pass over dead rows one at a time
			s.merger.fill(b, min(limit, max(q.left, q.dropped)))
		} else {
			s.merger.fill(b, limit)
		}
		taken := b.Len()
		var err error
		if len(q.Where) > 0 || s.merger.mayHaveDead {
			err = s.choose()
		}
		rows = b.Len()
		q.dropped += s.merger.hidden + taken - rows
		if err == nil && rows > 0 {
			break
		}
		// A cut file would look like rows that fail a condition, or are not of their type.
		if err := cmp.Or(b.Intact(), err); err != nil {
			return nil, err
		}
		if taken > 0 {
			limit = min(2*limit, s.version.maxBatchRows)
		}
	}
	if rows > q.left {
		rows = q.left
		b.Truncate(rows)
	}
	q.left -= rows
	b.Query = s.started - 1
	return b, nil
}

// choose drops the batch's dead rows, and those that fail a condition.
func (s *scanner) choose() error {
	b := &s.batch
	if !s.withDead && s.merger.mayHaveDead {
		s.live = s.live[:0]
		for i := range b.Len() {
			if c, row := s.source(i); !c.leaf.Dead.Has(c.blockAt, row) {
				s.live = append(s.live, uint16(i))
			}
		}
		if len(s.live) < b.Len() {
			b.Keep(s.live)
		}
	}
	if len(s.query.Where) == 0 {
		return nil
	}
	return s.filter.Apply(b, s.query.Where)
}

// source returns the cursor that the batch's i-th row is from, and the row's position in its block.
func (s *scanner) source(i int) (c *cursor, row int) {
	if len(s.batch.Picks) == 0 {
		return s.merger.sources[0], s.batch.Spans[0].From + i
	}
	pick := s.batch.Picks[i]
	return s.merger.sources[pick.Span], int(pick.Row)
}

// prefetch starts loading the caller's columns for a cursor's first rows. The processor foresees the later ones.
func (s *scanner) prefetch(c *cursor) {
	if s.slots == nil || c.isDormant() {
		return
	}
	from, to := s.merger.nextRows(c, min(s.merger.rowsLeft(c), prefetchRows))
	for _, slot := range s.slots[c.layout] {
		if slot >= s.query.shared {
			c.block.PrefetchColumn(slot, from, to)
			c.block.PrefetchData(slot, from, min(to, from+prefetchStrings))
		}
	}
}

// load gives the merger a cursor to take rows from, and reports false if no query has any left.
func (s *scanner) load(ctx context.Context) (bool, error) {
	for {
		var err error
		switch m := &s.merger; {
		case s.query.left > 0 && m.due != nil:
			err = s.loadDue(ctx)
		case s.query.left > 0 && len(m.heap) > 0:
			return true, nil
		case s.started == len(s.queries):
			return false, nil
		default:
			err = s.openNext(ctx)
		}
		if err != nil {
			return false, err
		}
	}
}

// loadDue moves a cursor that has used up its block to the next, or wakes a dormant one.
func (s *scanner) loadDue(ctx context.Context) (err error) {
	c := s.merger.due
	s.merger.due = nil
	var ok bool
	if c.root == nil {
		ok, err = s.openLate(ctx, c)
	} else {
		fetched := c.fetched
		isFirst := c.blocks == 0
		ok, err = c.nextBlock(ctx, &s.query)
		if err == nil && c.fetched != fetched && !isFirst {
			s.afterSpan(ctx, c)
		}
	}
	switch {
	case err != nil:
		return err
	case ok:
		return s.merger.add(c)
	case c.merged:
		c.stop()
	}
	return nil
}

// afterSpan follows a cursor's wait for more blocks, and spares the other cursors, and the queries to come, theirs.
func (s *scanner) afterSpan(ctx context.Context, waited *cursor) {
	if s.query.Limit > 0 && s.query.dropped > 0 && s.lastShort != s.started {
		s.lastShort = s.started
		s.shortfalls++
		// Too little was fetched for this query, and so perhaps for the rest. Ask again for them, less and less often.
		if s.shortfalls > 1 && bits.OnesCount(s.shortfalls) == 1 {
			s.gathered = 0
		}
	}
	if s.gathered == 0 {
		s.gather(ctx, nil)
	}
	if len(s.merger.heap) == 0 {
		return
	}
	s.spans++
	if s.spans%mergedSpans == 0 { // again, for those that have been opened since
		waited.streamAhead(ctx, &s.query)
		for _, c := range s.merger.heap {
			c.streamAhead(ctx, &s.query)
		}
	}
}
