package reader

import (
	"context"
	"iter"

	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/raw"
)

// A scan decodes few rows at first, in case the caller stops early, and more as it goes on.
const firstScanRows = 32

// Scan yields the rows of each query in turn, each in key order. Query{} is every row; no query is no rows.
// An error is the last thing yielded. What the queries need from a store is fetched together, and ahead.
func (r *Rows[K, R]) Scan(ctx context.Context, queries ...Query) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		var again retry
		seen, err := r.scan(ctx, yield, queries)
		for err != nil && seen == 0 && again.mends(ctx, r.table, err) {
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
	if err := c.compile(queries); err != nil {
		return 0, err
	}
	c.startScan(ctx)
	defer c.stopScan()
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

func (c *call[K, R]) nextGuarded(ctx context.Context, seen int) (_ []R, err error) {
	c.raise()
	defer func() { c.lower(recover(), &err) }()
	return c.next(ctx, seen, false)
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
	var again retry
	seen, err := r.viewBatches(ctx, fn, queries)
	for err != nil && seen == 0 && again.mends(ctx, r.table, err) {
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
	if err := c.compile(queries); err != nil {
		return 0, err
	}
	c.startScan(ctx)
	defer c.stopScan()
	for {
		rows, err := c.next(ctx, seen, true)
		if len(rows) == 0 {
			return seen, err
		}
		seen += len(rows)
		c.inCallersCode = true
		err = fn(rows[:len(rows):len(rows)])
		c.inCallersCode = false
		if cut := c.scanIntact(); cut != nil {
			return seen, cut
		} else if err != nil {
			return seen, err
		}
	}
}

func (c *call[K, R]) startScan(ctx context.Context) {
	if c.version.Remote == nil {
		c.scanner.Start(c.version, c.queries)
		return
	}
	r := c.bindReplies()
	r.scanner = c.version.Remote.(*server).Scan(ctx, c.version, r.scans.layout, c.queries)
}

func (c *call[K, R]) stopScan() {
	if c.version.Remote == nil {
		c.scanner.Stop()
		return
	}
	c.replies.scanner.Stop()
	c.replies.scanner = nil
}

// scanIntact must follow the last use of what next returned: only then do its rows stand.
func (c *call[K, R]) scanIntact() error {
	if c.version.Remote != nil {
		return nil
	}
	return c.scanner.Intact()
}

// next returns more rows, lent until it is next called. It returns none at the end, or with an error.
func (c *call[K, R]) next(ctx context.Context, seen int, lend bool) (_ []R, err error) {
	limit := min(max(firstScanRows, seen/4), bind.MaxRows)
	c.clearRows()
	var block format.Block
	var from, count int
	var decoder *bind.Decoder
	if c.version.Remote == nil {
		block, from, count, err = c.scanner.Next(ctx, limit)
		decoder = c.decoders[c.scanner.Layout()]
	} else {
		block, from, count, err = c.replies.scanner.Next(limit)
		decoder = c.replies.scans.decoder
	}
	if count == 0 {
		return nil, err
	}
	if len(c.rows) < count {
		c.rows = make([]R, min(2*count, bind.MaxRows))
	}
	c.used = count
	err = decoder.Decode(new(bind.Batch).Set(block, from, count, raw.RecordsOf(c.rows), lend))
	if cut := c.scanIntact(); cut != nil {
		return nil, cut
	} else if err != nil {
		return nil, err
	}
	return c.rows[:count], nil
}
