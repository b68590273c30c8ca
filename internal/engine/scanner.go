package engine

import (
	"container/heap"
	"context"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
)

// span is a run of one block's rows.
type span struct {
	block    format.Block
	from, to int
	// dead is those of the leaf, of which the block is the at-th.
	dead   *format.DeadRows
	at     int
	layout int
}

// Scanner yields the rows of queries in turn, each in key order. It can be used again, to save allocating.
type Scanner struct {
	// Slots are the columns that the caller reads, in each of the version's layouts.
	Slots [][]int
	Tally *Tally
	// withDead has it yield the dead keys too.
	withDead bool
	// toEnd says that the caller will not stop early, so that all partitions may as well be opened together.
	toEnd bool

	version *Version
	query   *Query
	waiting []Query
	cursors []cursor
	// gathered is how many of the cursors to come have had their first blocks asked for.
	gathered int
	// unopened has the cursors that start only when their first keys are due, in that order. So many of them have been
	// opened since, and so many asked for.
	unopened      []*cursor
	opened, asked int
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
		if c := &s.cursors[i]; c.fetched > 0 || c.merged {
			c.stop()
		}
	}
	s.spans, s.unopened, s.opened, s.asked = 0, s.unopened[:0], 0, 0
	if len(s.cursors) > maxKeptCursors {
		s.cursors, s.merging, s.unopened = nil, nil, nil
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

// Layout returns which of the version's layouts the block from Next has.
func (s *Scanner) Layout() int { return s.pending.layout }

// Waiting returns how many queries come after that of the rows from Next.
func (s *Scanner) Waiting() int { return len(s.waiting) }

// Intact must follow the last use of what Next returned: only then do its rows stand.
func (s *Scanner) Intact() error { return s.merging[0].intact() }

// take returns the first run of pending rows that meet the conditions.
func (s *Scanner) take(limit int) (from, rows int, err error) {
	p := &s.pending
	if from = p.from; len(s.query.Where) == 0 && (p.dead == nil || s.withDead) {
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
	if s.pending.dead.Has(s.pending.at, row) {
		return s.withDead, nil
	}
	slots := s.version.Layouts[s.pending.layout].Slots
	for i := range s.query.Where {
		condition := &s.query.Where[i]
		if slot := slots[condition.Slot]; slot < 0 {
			s.value = cell.Cell{Null: true}
		} else {
			s.scratch = s.pending.block.Cell(slot, row, &s.value, s.scratch[:0])
		}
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
		err = s.step(ctx, 0)
	}
	for err == nil && s.mustLoad() {
		if len(s.merging) > 0 {
			err = s.step(ctx, 0)
		} else {
			s.query, s.waiting = &s.waiting[0], s.waiting[1:]
			err = s.open(ctx)
		}
	}
	if err != nil || len(s.merging) == 0 {
		return false, err
	}
	rival, err := s.rival(ctx)
	if err != nil {
		return false, err
	}
	c := s.merging[0]
	end := c.end
	if rival != nil {
		end = min(end, max(c.block.Seek(rival.key), c.row+1))
	} else if c.blocks == 1 { // the processor foresees the reads of later blocks by itself
		for _, slot := range s.Slots[c.layout] {
			c.block.PrefetchColumn(slot, c.row, min(end, c.row+prefetchRows))
		}
	}
	s.pending.block, s.pending.from, s.pending.to, c.row = c.block, c.row, end, end
	s.pending.dead, s.pending.at, s.pending.layout = c.leaf.Dead, c.blockAt, c.layout
	return true, nil
}

// mustLoad reports whether more rows may come, but only from a dormant cursor or the next query.
func (s *Scanner) mustLoad() bool {
	if len(s.merging) > 0 {
		return s.merging[0].isDormant()
	}
	return len(s.waiting) > 0
}

// rival passes over the older rows that the lowest cursor's hides, and returns the next lowest cursor, if any.
func (s *Scanner) rival(ctx context.Context) (*cursor, error) {
	for len(s.merging) > 1 {
		at := 1
		if len(s.merging) > 2 && s.merging.Less(2, 1) {
			at = 2
		}
		if rival := s.merging[at]; rival.level == s.merging[0].level || cell.CompareRows(rival.key, s.merging[0].key) != 0 {
			return rival, nil
		}
		if !s.merging[at].isDormant() {
			s.merging[at].row++
		}
		if err := s.step(ctx, at); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// step moves one of the merging cursors past the rows that it has given, or that are hidden. It wakes a dormant one.
func (s *Scanner) step(ctx context.Context, at int) error {
	c := s.merging[at]
	if c.row == c.end {
		fetched, first := c.fetched, c.blocks == 0
		ok, err := s.nextBlock(ctx, c)
		if err != nil {
			return err
		}
		if c.fetched != fetched && !first {
			s.afterSpan(ctx)
		}
		if !ok {
			heap.Remove(&s.merging, at)
			if c.merged {
				c.stop()
			}
			return nil
		}
	}
	if len(s.merging) > 1 {
		if err := c.readKey(len(s.version.Schema.Key)); err != nil {
			return err
		}
		heap.Fix(&s.merging, at)
	}
	return nil
}

func (s *Scanner) nextBlock(ctx context.Context, c *cursor) (bool, error) {
	if c.root == nil {
		return s.openLate(ctx, c)
	}
	return c.nextBlock(ctx, s.query)
}

// afterSpan follows a cursor's wait for more blocks, and spares the other cursors, and the queries to come, theirs.
func (s *Scanner) afterSpan(ctx context.Context) {
	if s.gathered == 0 {
		s.gather(ctx, nil)
	}
	if len(s.merging) == 1 {
		return
	}
	s.spans++
	if s.spans%mergedSpans == 0 { // again, for those that have been opened since
		for _, c := range s.merging {
			c.streamAhead(ctx, s.query)
		}
	}
}
