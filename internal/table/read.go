package table

import (
	"cmp"
	"context"
	"math"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/internal/tiers"
)

// Get lends found, under the guard, batches with some slots of the keys' rows. They come as a Backend's do, and what is
// made of them must not leave the process before the batch's Intact has passed. The read is not retried after the first.
func (c *Call) Get(ctx context.Context, keys []cell.Row, slots []int, found func(*batch.Batch) error) error {
	return c.get(ctx, keys, slots, func(b *batch.Batch) error {
		c.hasGivenRows = true
		return found(b)
	})
}

func (c *Call) get(ctx context.Context, keys []cell.Row, slots []int, found func(*batch.Batch) error) error {
	c.backend.Select(slots)
	return c.version.Guarded(func() error { return c.backend.Get(ctx, keys, found) })
}

// Scan is Get for queries, which it may change. It stops at visit's first error.
func (c *Call) Scan(ctx context.Context, queries []query.Query, slots []int, visit func(*batch.Batch) error) error {
	c.backend.Select(slots)
	c.backend.StartScan(ctx, queries)
	defer c.backend.StopScan()
	return c.version.Guarded(func() error {
		for {
			b, err := c.backend.Next(ctx, batch.MaxRows)
			if b == nil {
				return err
			}
			c.hasGivenRows = true
			err = visit(b)
			if err := cmp.Or(b.Intact(), err); err != nil {
				return err
			}
		}
	})
}

// ScanVectors fills v with the rows of queries, which it may change. It lends v to emit, outside the guard, whenever it
// has flushBytes, and at the end unless it is empty. emit may Swap it for other Vectors.
//
// If the scan fails after the first emit, the rows that came before the failure are still emitted.
func (c *Call) ScanVectors(ctx context.Context, queries []query.Query, v *batch.Vectors, flushBytes int, emit func(*batch.Vectors) error) error {
	left := math.MaxInt
	return c.scanVectors(ctx, queries, &left, v, flushBytes, emit)
}

// ScanFirstRows is ScanVectors for at most maxRows rows in all. It does not start, or read ahead for, many more queries
// than those rows need.
func (c *Call) ScanFirstRows(ctx context.Context, queries []query.Query, maxRows int, v *batch.Vectors, flushBytes int, emit func(*batch.Vectors) error) error {
	// Queries that start together share their round trips. The first group is enough if each of them has a row.
	group := maxRows
	for left := maxRows; left > 0 && len(queries) > 0; group *= 2 {
		group = min(group, len(queries))
		if err := c.scanVectors(ctx, queries[:group], &left, v, flushBytes, emit); err != nil {
			return err
		}
		queries = queries[group:]
	}
	return nil
}

// DiscardRows says that nothing made of the rows so far has been given out, so that a failed Read may still be made again.
func (c *Call) DiscardRows() { c.hasGivenRows = false }

// scanVectors stops once it has counted left down to 0.
func (c *Call) scanVectors(ctx context.Context, queries []query.Query, left *int, v *batch.Vectors, flushBytes int, emit func(*batch.Vectors) error) error {
	c.slots = v.Slots(c.slots[:0])
	c.backend.Select(c.slots)
	c.backend.StartScan(ctx, queries)
	defer c.backend.StopScan()
	for {
		v.Reset()
		more, err := c.scanInto(ctx, v, *left, flushBytes)
		v.Truncate(min(v.Len(), *left))
		*left -= v.Len()
		if v.Len() > 0 && (err == nil || c.hasGivenRows) {
			c.hasGivenRows = true
			err = cmp.Or(emit(v), err)
		}
		if err != nil || !more || *left == 0 {
			return err
		}
	}
}

func (c *Call) scanInto(ctx context.Context, v *batch.Vectors, maxRows, flushBytes int) (more bool, err error) {
	c.RaiseGuard()
	defer func() { c.LowerGuard(recover(), &err) }()
	for v.Len() == 0 || v.Len() < maxRows && v.Size() < flushBytes {
		b, err := c.backend.Next(ctx, batch.MaxRows)
		if b == nil {
			return false, err
		}
		if err := v.Append(b); err != nil {
			return false, err
		}
		if len(v.Columns) == 0 { // they would never be full
			break
		}
	}
	return true, tiers.CoverBuffer(ctx, v.Size())
}

// Explain looks up a key and says how.
func (c *Call) Explain(ctx context.Context, key cell.Row) (_ engine.Explanation, err error) {
	c.RaiseGuard()
	defer func() { c.LowerGuard(recover(), &err) }()
	c.backend.Select(nil)
	return c.backend.Explain(ctx, key)
}

// Warm loads the indexes and, unless told not to, the blocks of the queries' ranges.
func (c *Call) Warm(ctx context.Context, queries []query.Query, indexesOnly bool) error {
	return c.version.Guarded(func() error { return c.backend.Warm(tiers.Preloading(ctx), queries, indexesOnly) })
}
