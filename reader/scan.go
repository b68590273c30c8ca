package reader

import (
	"context"
	"iter"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/raw"
	"github.com/cistern/cistern/internal/table"
)

// A scan decodes few rows at first, in case the caller stops early, and more as it goes on.
const firstScanRows = 32

// Scan yields the rows of each query in turn, each in key order or its reverse. Query{} is every row; no query is no rows.
// An error is the last thing yielded. What the queries need from a store is fetched together, and ahead.
func (r *Rows[K, R]) Scan(ctx context.Context, queries ...Query) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		var retry table.Retry
		seen, err := r.scan(ctx, yield, queries)
		for err != nil && seen == 0 && retry.Should(ctx, r.head, err) {
			seen, err = r.scan(ctx, yield, queries)
		}
		if err != nil {
			var none R
			yield(none, err)
		}
	}
}

func (r *Rows[K, R]) scan(ctx context.Context, yield func(R, error) bool, queries []Query) (seen int, _ error) {
	c, err := r.acquire(ctx)
	if err != nil {
		return 0, err
	}
	defer c.release()
	if err := c.startScan(ctx, queries); err != nil {
		return 0, err
	}
	defer c.Backend().StopScan()
	for {
		// The loop's body runs outside the guard: its rows are copies, and its panics are its own.
		rows, err := c.nextGuarded(ctx, seen)
		if len(rows) == 0 {
			return seen, err
		}
		seen += len(rows)
		for i := range rows {
			if !yield(rows[i], nil) {
				return seen, nil
			}
		}
	}
}

func (c *call[K, R]) nextGuarded(ctx context.Context, seen int) (rows []R, err error) {
	c.RaiseGuard()
	defer func() { c.LowerGuard(recover(), &err) }()
	rows, _, err = c.next(ctx, seen, false)
	return rows, err
}

// ViewScan lends fn the rows that Scan would yield. It stops at fn's first error, and returns it.
func (r *Rows[K, R]) ViewScan(ctx context.Context, fn func(*R) error, queries ...Query) error {
	return r.ViewBatches(ctx, func(rows []R) error {
		for i := range rows {
			if err := fn(&rows[i]); err != nil {
				return err
			}
		}
		return nil
	}, queries...)
}

// ViewBatches is ViewScan with up to a few hundred rows at a time. It is the fastest way through many rows,
// since a call for each costs more than reading one of its columns.
func (r *Rows[K, R]) ViewBatches(ctx context.Context, fn func([]R) error, queries ...Query) error {
	var retry table.Retry
	seen, err := r.viewBatches(ctx, fn, queries)
	for err != nil && seen == 0 && retry.Should(ctx, r.head, err) {
		seen, err = r.viewBatches(ctx, fn, queries)
	}
	return err
}

func (r *Rows[K, R]) viewBatches(ctx context.Context, fn func([]R) error, queries []Query) (seen int, err error) {
	c, err := r.begin(ctx)
	if err != nil {
		return 0, err
	}
	defer c.end(&err)
	if err := c.startScan(ctx, queries); err != nil {
		return 0, err
	}
	defer c.Backend().StopScan()
	for {
		rows, lender, err := c.next(ctx, seen, true)
		if len(rows) == 0 {
			return seen, err
		}
		seen += len(rows)
		c.InCallersCode = true
		err = fn(rows[:len(rows):len(rows)])
		c.InCallersCode = false
		if cut := lender.Intact(); cut != nil {
			return seen, cut // fn saw zeros, and its own error is only a symptom
		}
		if err != nil {
			return seen, err
		}
	}
}

func (c *call[K, R]) startScan(ctx context.Context, queries []Query) (err error) {
	if c.queries, err = compile(c.queries, c.schema, queries); err == nil {
		c.Backend().StartScan(ctx, c.queries)
	}
	return err
}

// next returns more rows and their batch, lent until it is next called. It returns none at the end, or with an error.
func (c *call[K, R]) next(ctx context.Context, seen int, lend bool) ([]R, *batch.Batch, error) {
	c.clearRows()
	b, err := c.Backend().Next(ctx, min(max(firstScanRows, seen/4), batch.MaxRows))
	if b == nil {
		return nil, nil, err
	}
	c.used = b.Len()
	if len(c.rows) < c.used {
		c.rows = make([]R, min(2*c.used, batch.MaxRows))
	}
	err = c.decoder.Decode(b, raw.RecordsOf(c.rows), lend)
	if cut := b.Intact(); cut != nil {
		return nil, nil, cut
	}
	if err != nil {
		return nil, nil, err
	}
	return c.rows[:c.used], b, nil
}
