package engine

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

const warmLeaves = 16 // at once

type warmer struct {
	*Version
	ctx         context.Context
	leaves      *errgroup.Group
	indexesOnly bool
	loaded      atomic.Int64
}

// Warm brings the roots, the leaves and, unless told not to, the blocks of some key ranges through the tiers.
// Only what fits in half the cache stays in memory.
func (v *Version) Warm(ctx context.Context, queries []Query, indexesOnly bool) error {
	w := &warmer{Version: v, indexesOnly: indexesOnly}
	w.leaves, w.ctx = errgroup.WithContext(ctx)
	w.leaves.SetLimit(warmLeaves + 1)
	w.leaves.Go(func() error {
		return v.guarded(func() error {
			for i := range queries {
				if err := w.warmQuery(&queries[i]); err != nil {
					return err
				}
			}
			return nil
		})
	})
	return w.leaves.Wait()
}

func (w *warmer) warmQuery(q *Query) error {
	for _, r := range q.prepare(w.Version) {
		for files := q.filesOf(&r); len(files) > 0 && !q.endsBefore(files[0].FirstKey); files = files[1:] {
			root, err := files[0].loadRoot(w.ctx, new(Reads))
			if err != nil {
				return err
			}
			for i := root.Seek(q.Start); i <= min(q.endIn(root.Keys), root.Len()-1) && w.ctx.Err() == nil; i++ {
				w.leaves.Go(func() error { return w.guarded(func() error { return w.warmLeaf(q, root, i) }) })
			}
		}
	}
	return w.ctx.Err()
}

// room returns how much more may go in the cache.
func (w *warmer) room() int64 { return w.source.Cache.budget/2 - w.loaded.Load() }

func (w *warmer) warmLeaf(q *Query, root *piece, i int) error {
	reads := Reads{how: access(w.room() <= 0)}
	leaf, err := root.loadLeaf(w.ctx, i, &reads)
	if w.loaded.Add(reads.Bytes); err != nil || w.indexesOnly || q.filtered && !leaf.mayContain(q.hash) {
		return err
	}
	for at, last := leaf.Seek(q.Start), min(q.endIn(leaf.Keys), leaf.Len()-1); at <= last && err == nil; {
		end := at + 1
		reads.how, reads.Bytes = access(w.room() <= 0), 0
		if leaf.mapped == nil {
			end = leaf.spanEnd(at, last, maxMergedBytes)
			_, err = leaf.fetchSpan(w.ctx, at, end, w.room(), &reads, nil)
		} else if block, _ := leaf.resident(at); block == nil {
			if _, _, err = leaf.loadBlock(w.ctx, at, &reads); err == nil {
				err = w.ctx.Err()
			}
		}
		w.loaded.Add(reads.Bytes)
		at = end
	}
	return err
}
