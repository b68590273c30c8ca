package engine

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/schema"
)

const (
	// warmWidth is how many roots, and how many leaves with their blocks, load at once.
	warmWidth = tiers.MaxRequests / 2
	// warmBytes of blocks are on their way at once.
	warmBytes = 16 << 20
)

type warmer struct {
	*Version
	leaves      *errgroup.Group
	indexesOnly bool
	keep        *tiers.Quota
	flying      *semaphore.Weighted
}

// warm brings the roots, the leaves and, unless told not to, the blocks of some key ranges through the tiers.
// Only what fits in half the cache stays in memory. A query for one key brings just what a get of it would.
func (v *Version) warm(ctx context.Context, queries []query.Query, indexesOnly bool) error {
	w := &warmer{
		Version: v, indexesOnly: indexesOnly, keep: tiers.NewQuota(v.source.Cache.Budget() / 2), flying: semaphore.NewWeighted(warmBytes),
	}
	var keys []cell.Row
	var ranges []query.Query
	for i := range queries {
		if q := &queries[i]; !indexesOnly && sharedColumns(q) == len(v.Schema.Key) {
			keys = append(keys, q.Start)
		} else {
			ranges = append(ranges, *q)
		}
	}
	if err := v.warmKeys(ctx, keys); err != nil {
		return err
	}
	w.leaves, ctx = errgroup.WithContext(ctx)
	w.leaves.SetLimit(warmWidth + 1)
	w.leaves.Go(func() error { return w.warmFiles(ctx, ranges) })
	return w.leaves.Wait()
}

// warmKeys loads each layer's answer for some keys.
func (v *Version) warmKeys(ctx context.Context, keys []cell.Row) error {
	slices.SortFunc(keys, cell.CompareRows) // neighbours share requests
	g := gatherer{isAhead: true}
	g.reached = func(p *probe) error {
		if p.leaf != nil {
			if err := p.leaf.Intact(); err != nil {
				return err
			}
		}
		return cmp.Or(g.keepRow(p), v.source.AwaitOutbox(ctx))
	}
	var l Lookup
	for wave := range slices.Chunk(keys, maxGathering) {
		var probes []probe
		for _, l.Key = range wave {
			l.encode(v.Schema)
			encoded := bytes.Clone(l.encoded)
			for i := range v.levels {
				if p, may := l.probe(&v.levels[i]); may {
					p.encoded = encoded
					probes = append(probes, p)
				}
			}
		}
		if err := g.run(ctx, probes); err != nil {
			return err
		}
	}
	return nil
}

func (w *warmer) warmFiles(ctx context.Context, queries []query.Query) error {
	roots, failed := errgroup.WithContext(ctx)
	roots.SetLimit(warmWidth)
	for i := 0; i < len(queries) && failed.Err() == nil; i++ {
		q := new(plan)
		forward := queries[i]
		forward.Reverse = false
		for t := range q.prepare(w.Version, &forward) {
			for files := q.filesOf(q.track(w.Version, t)); len(files) > 0 && failed.Err() == nil; files = q.skipFiles(files[1:]) {
				f := &files[0]
				roots.Go(func() error { return w.Guarded(func() error { return w.warmFile(ctx, q, f) }) })
			}
		}
	}
	return cmp.Or(roots.Wait(), ctx.Err())
}

func (w *warmer) warmFile(ctx context.Context, q *plan, f *tiers.File) error {
	root, err := f.LoadRoot(ctx, new(tiers.Reads))
	if err != nil {
		return err
	}
	for i := root.Seek(q.Start); i <= min(q.endIn(root.Keys), root.Len()-1) && ctx.Err() == nil; i++ {
		w.leaves.Go(func() error { return w.Guarded(func() error { return w.warmLeaf(ctx, q, root, i) }) })
	}
	return root.Intact()
}

func (w *warmer) warmLeaf(ctx context.Context, q *plan, root *tiers.Piece, i int) error {
	reads := tiers.Reads{Quota: w.keep, IsWarming: true}
	leaf, err := root.LoadLeaf(ctx, i, &reads)
	if err != nil || w.indexesOnly || q.filtered && !leaf.MayContain(q.hash) {
		return err
	}
	for at, last := leaf.Seek(q.Start), min(q.endIn(leaf.Keys), leaf.Len()-1); at <= last && err == nil; {
		end := at + 1
		if leaf.Mapped == nil {
			end, err = w.warmSpan(ctx, leaf, at, last, &reads)
		} else if block, _ := leaf.Resident(at); block == nil {
			_, _, err = leaf.LoadBlock(ctx, at, &reads)
			err = cmp.Or(err, ctx.Err())
			// With nothing for the cache to keep, the system may as well read ahead.
			reads.Access = tiers.Access(leaf.File.Layer.Index.Compression == schema.None || !w.keep.Take(0))
		}
		at = end
	}
	return err
}

func (w *warmer) warmSpan(ctx context.Context, leaf *tiers.Piece, at, last int, reads *tiers.Reads) (end int, err error) {
	span := leaf.Span(at, 1, last-at+1, tiers.MaxMergedBytes)
	size := min(span.Bytes, warmBytes)
	if err = w.flying.Acquire(ctx, size); err == nil {
		defer w.flying.Release(size)
		_, err = span.Fetch(ctx, w.keep, reads, nil)
	}
	return at + span.Blocks, err
}
