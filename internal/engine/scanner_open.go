package engine

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/internal/tiers"
)

// openingGrowth times as many cursors as a query has opened late are asked for with the next. So a short scan opens
// few, and a long one does not wait for each in turn.
const openingGrowth = 16

// opening is how far a scan has got in fetching the first blocks of its cursors.
type opening struct {
	// gathered is how many of the cursors to come have had their first blocks asked for.
	gathered int
	// opened is how many of this query's cursors have started late, and asked how many of those have been asked for.
	opened, asked int
	// isCold says that one of many queries has had to wait. Each would then wait in turn for the layers that its
	// limit does not spare, so all are fetched together.
	isCold bool
	// dropped counts the rows that the earlier queries have passed over.
	dropped int
	// shortfalls counts the queries that such rows have made wait under a limit. lastShort is started, as of the last.
	shortfalls uint
	lastShort  int
}

// openNext gives the next query a cursor in each track that has rows for it.
func (s *scanner) openNext(ctx context.Context) error {
	s.stop()
	s.spans = 0
	s.opened = 0
	s.asked = 0
	s.dropped += s.query.dropped
	s.place(&s.queries[s.started])
	s.started++
	s.batch.Shared = s.query.Start[:s.query.shared]
	s.merger.start(&s.query, s.version.Schema, len(s.cursors))
	for i := range s.cursors {
		if err := s.open(ctx, s.cursors[i:]); err != nil {
			return err
		}
	}
	if s.toEnd && len(s.queries) == 1 && s.query.Limit == 0 && !s.query.Reverse {
		for _, c := range s.merger.heap {
			c.readInBulk(ctx, &s.query)
		}
	}
	s.query.hits = min(s.query.hits+1, trustedHits)
	if len(s.merger.heap) == 0 {
		s.query.hits = 0
		s.tally.countRuledOut(&s.query, s.cursors)
	}
	return nil
}

// place gives a cursor to each track whose files may have rows for the query, and each a share of the memory:
// an equal one, or more if it has far more to read.
func (s *scanner) place(q *query.Query) {
	var total int64
	s.cursors = s.cursors[:0]
	for i := range s.query.prepare(s.version, q) {
		t := s.query.track(s.version, i)
		files := s.query.filesOf(t)
		if len(files) == 0 {
			continue
		}
		s.cursors = slices.Grow(s.cursors, 1)[:len(s.cursors)+1]
		c := &s.cursors[len(s.cursors)-1]
		c.track = t
		c.version = s.version
		c.first = files
		c.tally = s.tally
		total += t.run.Bytes
	}
	for i := range s.cursors {
		c := &s.cursors[i]
		c.merged = len(s.cursors) > 1
		c.cursors = len(s.cursors)
		if len(s.cursors) > 2 {
			c.cursors = int(min(int64(len(s.cursors)), 2*total/c.run.Bytes))
		}
	}
}

// open starts the first of the query's remaining cursors, or leaves it dormant. If it needs a fetch, the cursors to
// come are likely to as well, so their blocks are fetched with it.
func (s *scanner) open(ctx context.Context, remaining []cursor) error {
	c := &remaining[0]
	q := &s.query
	c.rewind()
	if f := q.nextFile(c.first); c.merged && s.opensLate(q, f) {
		return s.leaveDormant(c, f)
	}
	c.reads.Later = s.gathered == 0 && (len(remaining) > 1 || s.started < len(s.queries))
	ok, err := c.nextBlock(ctx, q)
	if c.metCold(err) {
		s.gather(ctx, remaining)
		ok, err = c.nextBlock(ctx, q)
	}
	s.gathered = max(s.gathered-1, 0)
	if !ok {
		return err
	}
	s.prefetch(c)
	return s.merger.add(c)
}

// opensLate reports whether a merged cursor should wait to open its first file until the scan comes to it. It should if
// the range index says when that is, and the scan may well stop sooner: in one of many partitions, or under a limit.
func (s *scanner) opensLate(q *plan, f *tiers.File) bool {
	switch {
	case s.toEnd:
		return false
	case !q.filtered && len(f.Layer.Runs) > 1 && q.firstKeyIn(f) != nil:
		return true
	default:
		return q.Limit > 0 && !s.isCold && q.shared < q.keys && (q.shared > 0 || q.firstKeyIn(f) != nil)
	}
}

// firstKeyIn returns the encoded key of a file that the query comes to first, or nil if the range starts within it.
func (q *plan) firstKeyIn(f *tiers.File) []byte {
	switch {
	case q.Reverse && !q.endsBefore(f.LastKey):
		return f.LastKey
	case !q.Reverse && bytes.Compare(f.FirstKey, q.encodedStart) >= 0:
		return f.FirstKey
	default:
		return nil
	}
}

// leaveDormant merges a cursor by a key that none of its rows comes before. Within a prefix, that is the extreme value
// of each later column in its first file. So the latest rows of an edge are found with no look at older months' layers.
func (s *scanner) leaveDormant(c *cursor, f *tiers.File) error {
	bound := s.merger.key
	switch encoded := s.query.firstKeyIn(f); {
	case encoded == nil && s.query.Reverse:
		_, bound = f.Bounds()
	case encoded == nil:
		bound, _ = f.Bounds()
	case !key.Decode(bound, encoded, c.Index.Schema.Key):
		return errs.Corrupt("the first or last key that is recorded for %s is not a key", f.Path())
	}
	s.merger.addDormant(c, bound)
	return nil
}

// openLate starts a cursor that was left dormant.
func (s *scanner) openLate(ctx context.Context, c *cursor) (bool, error) {
	c.reads.Later = s.opened >= s.asked
	ok, err := c.nextBlock(ctx, &s.query)
	if c.metCold(err) {
		s.gatherLate(ctx, c)
		ok, err = c.nextBlock(ctx, &s.query)
	}
	s.opened++
	return ok, err
}

// gatherLate fetches the first blocks of a cursor that has come due, and of those that are due next.
func (s *scanner) gatherLate(ctx context.Context, due *cursor) {
	wanted := openingGrowth * s.opened
	if s.query.Limit > 0 && s.started < len(s.queries) && !s.isCold {
		s.isCold = true
		wanted = len(s.cursors)
	}
	unopened := []*cursor{due}
	for _, c := range s.merger.heap {
		if c.root == nil {
			unopened = append(unopened, c)
		}
	}
	slices.SortFunc(unopened[1:], s.merger.compare)
	var probes []probe
	for _, c := range unopened[:min(wanted, s.version.gatherWidth(), len(unopened))] {
		probes = append(probes, s.query.probe(s.query.nextFile(c.first)))
	}
	s.asked = s.opened + len(probes)
	s.version.gatherStarts(ctx, probes, s.tally)
}

// metCold ends a cursor's try at starting with no fetch. If that has failed, it must start again.
func (c *cursor) metCold(err error) bool {
	c.reads.Later = false
	if err == nil || !errors.Is(err, tiers.ErrCold) {
		return false
	}
	c.rewind()
	c.reads.Wanted = tiers.Place{}
	return true
}

// gather fetches the first blocks of some of this query's cursors, and of those of the queries to come.
func (s *scanner) gather(ctx context.Context, remaining []cursor) {
	v := s.version
	width := v.gatherWidth()
	s.isCold = s.isCold || s.started < len(s.queries)
	var probes []probe
	add := func(q *plan, files []tiers.File) {
		if len(files) > 0 && !s.opensLate(q, q.nextFile(files)) {
			probes = append(probes, q.probe(q.nextFile(files)))
		}
	}
	for i := 0; i < len(remaining) && len(probes) < width; i++ {
		add(&s.query, remaining[i].first)
	}
	for i := s.started; i < len(s.queries) && len(probes) < width; i++ {
		q := new(plan)
		tracks := q.prepare(v, &s.queries[i])
		if q.Limit > 0 && s.shortfalls > 1 {
			q.expected = (s.dropped + s.query.dropped) / s.started
		}
		for t := 0; t < tracks && len(probes) < width; t++ {
			add(q, q.filesOf(q.track(v, t)))
		}
	}
	s.gathered += len(probes)
	v.gatherStarts(ctx, probes, s.tally)
}
