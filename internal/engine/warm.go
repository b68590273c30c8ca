package engine

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/cistern/cistern/schema"
)

const (
	// warmWidth is how many roots, and how many leaves with their blocks, load at once.
	warmWidth = maxRequests / 2
	// warmBytes of blocks are on their way at once.
	warmBytes = 16 << 20
)

type warmer struct {
	*Version
	leaves      *errgroup.Group
	indexesOnly bool
	keep        *quota
	flying      *semaphore.Weighted
}

// Warm brings the roots, the leaves and, unless told not to, the blocks of some key ranges through the tiers.
// Only what fits in half the cache stays in memory.
func (v *Version) Warm(ctx context.Context, queries []Query, indexesOnly bool) error {
	w := &warmer{
		Version: v, indexesOnly: indexesOnly, keep: newQuota(v.source.Cache.budget / 2), flying: semaphore.NewWeighted(warmBytes),
	}
	w.leaves, ctx = errgroup.WithContext(ctx)
	w.leaves.SetLimit(warmWidth + 1)
	w.leaves.Go(func() error { return w.warmFiles(ctx, queries) })
	return w.leaves.Wait()
}

func (w *warmer) warmFiles(ctx context.Context, queries []Query) error {
	roots, failed := errgroup.WithContext(ctx)
	roots.SetLimit(warmWidth)
	for i := 0; i < len(queries) && failed.Err() == nil; i++ {
		q := &queries[i]
		for t := range q.prepare(w.Version) {
			for files := q.filesOf(q.track(w.Version, t)); len(files) > 0 && failed.Err() == nil; files = q.skipFiles(files[1:]) {
				f := &files[0]
				roots.Go(func() error { return w.Guarded(func() error { return w.warmFile(ctx, q, f) }) })
			}
		}
	}
	return cmp.Or(roots.Wait(), ctx.Err())
}

func (w *warmer) warmFile(ctx context.Context, q *Query, f *file) error {
	root, err := f.loadRoot(ctx, new(Reads))
	if err != nil {
		return err
	}
	for i := root.Seek(q.Start); i <= min(q.endIn(root.Keys), root.Len()-1) && ctx.Err() == nil; i++ {
		w.leaves.Go(func() error { return w.Guarded(func() error { return w.warmLeaf(ctx, q, root, i) }) })
	}
	return root.intact()
}

func (w *warmer) warmLeaf(ctx context.Context, q *Query, root *piece, i int) error {
	reads := Reads{quota: w.keep}
	leaf, err := root.loadLeaf(ctx, i, &reads)
	if err != nil || w.indexesOnly || q.filtered && !leaf.mayContain(q.hash) {
		return err
	}
	for at, last := leaf.Seek(q.Start), min(q.endIn(leaf.Keys), leaf.Len()-1); at <= last && err == nil; {
		end := at + 1
		if leaf.mapped == nil {
			end, err = w.warmSpan(ctx, leaf, at, last, &reads)
		} else if block, _ := leaf.resident(at); block == nil {
			_, _, err = leaf.loadBlock(ctx, at, &reads)
			err = cmp.Or(err, ctx.Err())
			// With nothing for the cache to keep, the system may as well read ahead.
			reads.how = access(leaf.file.layer.index.Compression == schema.None || !w.keep.take(0))
		}
		at = end
	}
	return err
}

func (w *warmer) warmSpan(ctx context.Context, leaf *piece, at, last int, reads *Reads) (end int, err error) {
	end, size := leaf.spanEnd(at, last, maxMergedBytes)
	size = min(size, warmBytes)
	if err = w.flying.Acquire(ctx, size); err == nil {
		defer w.flying.Release(size)
		_, err = leaf.fetchSpan(ctx, at, end, w.keep, reads, nil)
	}
	return end, err
}
