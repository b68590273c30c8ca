package build

import (
	"context"
	"sync"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/extsort"
)

// readBytes of rows are given at a time, to be used while they are in the core's cache.
const readBytes = 512 << 10

// Input is the rows of a Builder, once they are sorted. They can be read any number of times before they are written.
type Input struct {
	builder *Builder
	// Partitions is how many the Builder would write.
	Partitions int
	// Size is about how much memory the rows take as columns, with any duplicates.
	Size int64
	// Readers is how many ranges can be read at once, and MostRanges how many are worth making.
	Readers, MostRanges int
}

// Sort ends the input of a Builder that does not stream or hash. WriteFiles may still follow.
func (b *Builder) Sort(ctx context.Context) (*Input, error) {
	if err := b.finishSort(ctx); err != nil {
		return nil, err
	}
	readers := b.sorter.Merges()
	size := b.sorter.Size() - 8*b.rows // less the tags
	return &Input{builder: b, Partitions: b.index.Partitions, Size: size, Readers: readers, MostRanges: spansPerWorker * readers}, nil
}

// EachRange calls read, some at once, for each of the ranges that a range partitioner's bounds make.
func (in *Input) EachRange(ctx context.Context, bounds [][]byte, atOnce int, read func(ctx context.Context, at int, rows *Range) error) error {
	b := in.builder
	merged := &progress{report: b.config.OnProgress, total: b.rows}
	return eachSpan(ctx, len(bounds)+1, atOnce, func(ctx context.Context, at int) error {
		merger, err := b.sorter.Merge(b.startOf(bounds, at, len(bounds)+1), b.startOf(bounds, at+1, len(bounds)+1))
		if err != nil {
			return err
		}
		return read(ctx, at, &Range{
			layout: b.layout, keep: b.config.Keep, merger: merger, merged: merged, more: true,
			rows: b.newRows(), spare: b.newRows(), last: b.newRows(),
		})
	})
}

// Range yields some of an Input's rows in key order, one for each key.
type Range struct {
	*layout
	keep   Keep
	merger *extsort.Merger
	merged *progress
	more   bool

	rows, spare cell.Columns
	// last is held back, since only the next row shows whether it is a duplicate.
	last cell.Columns
	kept []uint32
}

// Next lends the next rows' stored columns, or returns nil at the end or with an error.
func (r *Range) Next(ctx context.Context) (_ cell.Columns, err error) {
	for r.more && ctx.Err() == nil {
		r.rows.Reset(readBytes)
		r.rows.AppendRange(r.last, 0, r.last.Len())
		if r.more, err = r.merger.Fill(r.rows, readBytes); err != nil {
			return nil, err
		}
		r.merged.add(r.rows.Len() - r.last.Len())
		if r.kept, err = r.distinctRows(r.kept[:0], r.rows, r.keep); err != nil {
			return nil, err
		}
		if r.more {
			r.last.Reset(readBytes)
			r.last.Gather(r.rows, r.kept[len(r.kept)-1:])
			r.kept = r.kept[:len(r.kept)-1]
		}
		r.rows, r.spare = keepRows(r.rows, r.kept, r.spare, readBytes)
		if r.rows.Len() > 0 {
			return r.rows[:r.tag], nil
		}
	}
	return nil, ctx.Err()
}

// progress counts the rows that have been merged, from any goroutine.
type progress struct {
	report func(done, total int64) // may be nil
	total  int64

	mu   sync.Mutex // guards done, and makes the reports one at a time
	done int64
}

func (p *progress) add(rows int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done += int64(rows)
	if p.report != nil && rows > 0 {
		p.report(p.done, p.total)
	}
}
