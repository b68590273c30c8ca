package engine

import (
	"container/heap"
	"context"
	"errors"
	"slices"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
)

// span is a run of one block's rows.
type span struct {
	block    format.Block
	from, to int
}

// Scanner yields the rows of queries in turn, each in key order. It can be used again, to save allocating.
type Scanner struct {
	// Slots are the columns that the caller reads.
	Slots []int
	Tally *Tally

	version *Version
	query   *Query
	waiting []Query
	cursors []cursor
	// gathered is how many of the cursors to come have had their first blocks asked for.
	gathered int
	// spans is how many the cursors of this query have waited for while being merged.
	spans int
	// merging holds the cursors that have rows left. Its first gave pending.
	merging byKey
	pending span // in range and in order, but not yet tested

	value   cell.Cell
	scratch []byte
}

const (
	prefetchRows = 32
	// Merged cursors wait for their spans one after another, so after mergedSpans they all stream.
	mergedSpans    = 8
	maxKeptCursors = 1024
)

// Start begins a scan, which keeps queries.
func (s *Scanner) Start(v *Version, queries []Query) {
	s.version, s.waiting, s.merging, s.pending = v, queries, s.merging[:0], span{}
	s.gathered = 0
}

// Stop must follow a scan. It ends any reading ahead, and leaves no more than one cursor holding a leaf and a block.
func (s *Scanner) Stop() {
	for i := range s.cursors {
		if s.cursors[i].fetched > 0 || len(s.cursors) > 1 {
			s.cursors[i].stop()
		}
	}
	if s.spans = 0; len(s.cursors) > maxKeptCursors {
		s.cursors, s.merging = nil, nil
	}
}

// Next returns the next rows, at most limit of them, as a run of a block that is lent until the next call.
// No rows is the end.
func (s *Scanner) Next(ctx context.Context, limit int) (block format.Block, from, rows int, err error) {
	for rows == 0 && err == nil {
		if s.pending.from == s.pending.to {
			if ok, err := s.advance(ctx); !ok {
				return nil, 0, 0, err
			}
		}
		from, rows, err = s.take(limit)
	}
	return s.pending.block, from, rows, err
}

// Intact must follow the last use of what Next returned: only then do its rows stand.
func (s *Scanner) Intact() error { return s.merging[0].intact() }

// take returns the first run of pending rows that meet the conditions.
func (s *Scanner) take(limit int) (from, rows int, err error) {
	p := &s.pending
	if from = p.from; len(s.query.Where) == 0 {
		rows = min(p.to-from, limit)
		p.from += rows
		return from, rows, nil
	}
	for p.from < p.to && rows < limit {
		meets, err := s.meets(p.from)
		switch p.from++; {
		case err != nil:
			return 0, 0, err
		case meets:
			rows++
		case rows > 0:
			return from, rows, nil
		default:
			from = p.from
		}
	}
	return from, rows, nil
}

func (s *Scanner) meets(row int) (bool, error) {
	for i := range s.query.Where {
		condition := &s.query.Where[i]
		s.scratch = s.pending.block.Cell(condition.Slot, row, &s.value, s.scratch[:0])
		if ok, err := condition.accepts(&s.value); !ok {
			return false, err
		}
	}
	return true, nil
}

// advance makes pending the next rows: those of the lowest cursor that come before any other cursor's.
func (s *Scanner) advance(ctx context.Context) (bool, error) {
	var err error
	if len(s.merging) > 0 {
		err = s.step(ctx)
	}
	for err == nil && len(s.merging) == 0 && len(s.waiting) > 0 {
		s.query, s.waiting = &s.waiting[0], s.waiting[1:]
		err = s.open(ctx)
	}
	if err != nil || len(s.merging) == 0 {
		return false, err
	}
	c := s.merging[0]
	end := c.end
	for _, rival := range s.merging[1:min(3, len(s.merging))] {
		end = min(end, max(c.block.Seek(rival.key), c.row+1))
	}
	if c.blocks == 1 && len(s.merging) == 1 { // the processor foresees the reads of later blocks by itself
		for _, slot := range s.Slots {
			c.block.PrefetchColumn(slot, c.row, min(end, c.row+prefetchRows))
		}
	}
	s.pending.block, s.pending.from, s.pending.to, c.row = c.block, c.row, end, end
	return true, nil
}

// open puts a cursor on the query's first row in each run that has one.
func (s *Scanner) open(ctx context.Context) error {
	s.Stop()
	runs := s.query.prepare(s.version)
	s.cursors = slices.Grow(s.cursors[:0], len(runs))[:len(runs)]
	for i := range runs {
		if ok, err := s.openCursor(ctx, &s.cursors[i], runs[i:]); err != nil {
			return err
		} else if ok {
			s.merging = append(s.merging, &s.cursors[i])
		}
	}
	if len(s.merging) > 1 {
		for _, c := range s.merging {
			if err := c.readKey(len(s.version.Schema.Key)); err != nil {
				return err
			}
		}
		heap.Init(&s.merging)
	}
	return nil
}

// openCursor starts on the first of the query's remaining runs. If that needs a fetch, the cursors to come are likely
// to as well, so their blocks are fetched with it.
func (s *Scanner) openCursor(ctx context.Context, c *cursor, runs []run) (bool, error) {
	c.reset(&runs[0], s.query, len(s.cursors))
	c.tally, c.reads.later = s.Tally, s.gathered == 0 && len(runs)+len(s.waiting) > 1
	ok, err := c.nextBlock(ctx, s.query)
	if c.reads.later = false; err != nil && errors.Is(err, errCold) {
		s.gather(ctx, runs)
		c.reset(&runs[0], s.query, len(s.cursors))
		c.reads.wanted, c.reads.waited = place{}, true
		ok, err = c.nextBlock(ctx, s.query)
	}
	s.gathered = max(s.gathered-1, 0)
	return ok, err
}

func (s *Scanner) gather(ctx context.Context, runs []run) {
	var probes []probe
	q, waiting := s.query, s.waiting
	for width := s.version.layer.gatherWidth(); len(probes) < width && len(runs)+len(waiting) > 0; s.gathered++ {
		if len(runs) == 0 {
			q, waiting = &waiting[0], waiting[1:]
			runs = q.prepare(s.version)
		}
		probes, runs = q.appendProbe(probes, q.filesOf(&runs[0])), runs[1:]
	}
	s.version.layer.gatherStarts(ctx, probes)
}

// step moves the lowest cursor past the rows that it has given.
func (s *Scanner) step(ctx context.Context) error {
	c := s.merging[0]
	if c.row == c.end {
		fetched := c.fetched
		ok, err := c.nextBlock(ctx, s.query)
		if err != nil {
			return err
		}
		if c.fetched != fetched {
			s.afterSpan(ctx)
		}
		if !ok {
			heap.Pop(&s.merging)
			return nil
		}
	}
	if len(s.merging) > 1 {
		if err := c.readKey(len(s.version.Schema.Key)); err != nil {
			return err
		}
		heap.Fix(&s.merging, 0)
	}
	return nil
}

// afterSpan follows a cursor's wait for more blocks, and spares the other cursors, and the queries to come, theirs.
func (s *Scanner) afterSpan(ctx context.Context) {
	if s.gathered == 0 {
		s.gather(ctx, nil)
	}
	if len(s.merging) == 1 {
		return
	}
	if s.spans++; s.spans == mergedSpans {
		for _, c := range s.merging {
			c.streamAhead(ctx, s.query)
		}
	}
}
