package layers

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/cistern/cistern/internal/build"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/schema"
)

const (
	// rowsPerRange makes a range worth comparing on a core of its own.
	rowsPerRange = 1 << 17
	// Every range reads the indexes and a block of each hashed partition, so it should have hashedBytesPerRange of each.
	hashedBytesPerRange = 256 << 10
)

// comparison merges a rebuild's rows against the table's, in ranges side by side, and gives those that differ to a Builder.
type comparison struct {
	whole *build.Config
	input *build.Input
	old   *engine.Version

	mu      sync.Mutex // guards the rest
	changes *build.Builder
	findings
}

// findings are what a comparison, or a range of it, has counted.
type findings struct {
	schema.Increment
	// unchangedAbove counts the unchanged rows that are not in the oldest layer.
	unchangedAbove int64
	// differingSize is the Size of the added and changed rows, and deadSize that of the removed rows' keys.
	differingSize, deadSize int64
	// freshBytes is about what a plain rebuild would write.
	freshBytes int64
}

func (c *comparison) run(ctx context.Context, w Work) error {
	atOnce := min(c.input.Readers, int(max(c.whole.Memory/scanDivisor/c.old.ScanBytes(), 1)))
	parts, err := splitInto(ctx, c.ranges(w, atOnce), c.old)
	if err != nil {
		return err
	}
	partitions := cmp.Or(c.whole.Partitions, c.input.Partitions)
	err = c.input.EachRange(ctx, parts.bounds, atOnce, func(ctx context.Context, at int, rows *build.Range) error {
		estimator, err := build.NewEstimator(c.whole, partitions, c.input.Size)
		if err != nil {
			return err
		}
		old := c.old.Chunks(engine.Selection{Queries: parts.queries[at : at+1], WithWriteIDs: len(c.old.Manifest.Layers) > 1})
		defer old.Stop()
		r := newRangeComparison(c, rows, old, estimator)
		return r.run(ctx)
	})
	c.Compared = true
	c.freshBytes += build.FileOverhead(c.old.Schema, min(int64(partitions)-1, c.Rows()))
	return err
}

// ranges returns how many to compare.
func (c *comparison) ranges(w Work, atOnce int) int {
	stored := c.old.Manifest.Commit()
	ranges := max(w.partitionsFor(stored.Bytes), min(int(stored.Rows/rowsPerRange), 2*atOnce))
	if oldest := c.old.Info().Layers[0]; oldest.Partitioner != schema.Range {
		ranges = min(ranges, int(oldest.Bytes/int64(oldest.Partitions)/hashedBytesPerRange)+1)
	}
	return min(ranges, c.input.MostRanges)
}

// add takes rows that differ. Once they are too many to be worth writing it only counts them.
func (c *comparison) add(ctx context.Context, rows cell.Columns, dead []bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if dead == nil {
		c.differingSize += int64(rows.Size())
	} else {
		c.deadSize += int64(rows[:len(c.old.Schema.Key)].Size())
	}
	if c.isMostlyNew() {
		return nil
	}
	return c.changes.Add(ctx, rows, dead)
}

func (c *comparison) count(found *findings) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Added += found.Added
	c.Changed += found.Changed
	c.Removed += found.Removed
	c.Unchanged += found.Unchanged
	c.unchangedAbove += found.unchangedAbove
	c.freshBytes += found.freshBytes
}

// side is some consecutive rows of the rebuild or of the table.
type side struct {
	rows cell.Columns // nil once there are no more
	at   int
	// picked are the rows that go to the difference.
	picked []uint32
}

func (s *side) left() int {
	if s.rows == nil {
		return 0
	}
	return s.rows.Len() - s.at
}

func (s *side) pick(count int) {
	for range count {
		s.picked = append(s.picked, uint32(s.at))
		s.at++
	}
}

// rangeComparison compares one range of keys.
type rangeComparison struct {
	all       *comparison
	input     *build.Range
	scan      *engine.Chunks
	estimator *build.Estimator
	keySlots  []int
	oldestID  string

	fresh, old side
	writeIDs   []string // of old's rows, unless the table has one layer
	found      findings

	flags    [mostSameKeys]bool
	gathered cell.Columns
}

func newRangeComparison(c *comparison, input *build.Range, scan *engine.Chunks, estimator *build.Estimator) *rangeComparison {
	r := &rangeComparison{all: c, input: input, scan: scan, estimator: estimator, oldestID: c.old.Manifest.Layers[0].WriteID()}
	r.gathered = cell.NewColumns(c.old.Schema.Stored)
	for slot := range c.old.Schema.Key {
		r.keySlots = append(r.keySlots, slot)
	}
	return r
}

func (r *rangeComparison) run(ctx context.Context) error {
	if err := cmp.Or(r.nextFresh(ctx), r.nextOld(ctx)); err != nil {
		return err
	}
	for r.fresh.rows != nil || r.old.rows != nil {
		r.compareUntilOneEnds()
		if r.fresh.rows != nil && r.fresh.left() == 0 {
			if err := r.nextFresh(ctx); err != nil {
				return err
			}
		}
		if r.old.rows != nil && r.old.left() == 0 {
			if err := r.nextOld(ctx); err != nil {
				return err
			}
		}
	}
	r.found.freshBytes = r.estimator.Finish()
	r.all.count(&r.found)
	return nil
}

func (r *rangeComparison) nextFresh(ctx context.Context) (err error) {
	if err := r.handOn(ctx, &r.fresh, nil); err != nil {
		return err
	}
	r.fresh.rows, err = r.input.Next(ctx)
	if r.fresh.rows != nil {
		r.estimator.Add(r.fresh.rows)
	}
	return err
}

func (r *rangeComparison) nextOld(ctx context.Context) error {
	if err := r.handOn(ctx, &r.old, slices.Repeat([]bool{true}, len(r.old.picked))); err != nil {
		return err
	}
	chunk, err := r.scan.Next(ctx)
	if chunk == nil {
		r.old.rows = nil
		return err
	}
	r.old.rows = chunk.Rows.Lend(r.old.rows[:0])
	r.writeIDs = chunk.WriteIDs
	return nil
}

// handOn gives a side's picked rows to the difference, and readies it for more.
func (r *rangeComparison) handOn(ctx context.Context, s *side, dead []bool) error {
	s.at = 0
	if len(s.picked) == 0 {
		return nil
	}
	r.gathered.Reset(s.rows.Size())
	r.gathered.Gather(s.rows, s.picked)
	s.picked = s.picked[:0]
	return r.all.add(ctx, r.gathered, dead)
}

func (r *rangeComparison) compareUntilOneEnds() {
	fresh, old := &r.fresh, &r.old
	switch {
	case old.rows == nil:
		r.pickAdded(fresh.left())
	case fresh.rows == nil:
		r.pickRemoved(old.left())
	}
	for fresh.left() > 0 && old.left() > 0 {
		switch order := fresh.rows.Compare(r.keySlots, fresh.at, old.rows, old.at); {
		case order < 0:
			r.pickAdded(1)
		case order > 0:
			r.pickRemoved(1)
		default:
			r.compareValues(r.countSameKeys())
		}
	}
}

func (r *rangeComparison) pickAdded(rows int) {
	r.found.Added += int64(rows)
	r.fresh.pick(rows)
}

func (r *rangeComparison) pickRemoved(rows int) {
	r.found.Removed += int64(rows)
	r.old.pick(rows)
}

// mostSameKeys bounds how far one key column is compared in vain, past the row at which another differs.
const mostSameKeys = 256

// countSameKeys returns for how many of their next rows both sides have the same keys.
func (r *rangeComparison) countSameKeys() int {
	rows := min(r.fresh.left(), r.old.left(), mostSameKeys)
	for slot := range slices.Backward(r.keySlots) {
		rows = r.fresh.rows[slot].CountSame(r.fresh.at, &r.old.rows[slot], r.old.at, rows)
	}
	return rows
}

// compareValues passes so many rows that have the same keys on both sides, a column at a time.
func (r *rangeComparison) compareValues(rows int) {
	fresh, old := &r.fresh, &r.old
	changed := r.flags[:rows]
	clear(changed)
	for slot := len(r.keySlots); slot < len(fresh.rows); slot++ {
		for row := 0; row < rows; row++ {
			if changed[row] {
				continue
			}
			row += fresh.rows[slot].CountSame(fresh.at+row, &old.rows[slot], old.at+row, rows-row)
			if row < rows {
				changed[row] = true
			}
		}
	}
	for row, isChanged := range changed {
		if isChanged {
			r.found.Changed++
			fresh.picked = append(fresh.picked, uint32(fresh.at+row))
			continue
		}
		r.found.Unchanged++
		if len(r.writeIDs) > 0 && r.writeIDs[old.at+row] != r.oldestID {
			r.found.unchangedAbove++
		}
	}
	fresh.at += rows
	old.at += rows
}
