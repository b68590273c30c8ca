package reader

import (
	"context"
	"slices"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/raw"
	"github.com/cistern/cistern/internal/table"
)

// maxKeptKeys is the largest batch whose memory a pooled call keeps.
const maxKeptKeys = 4096

// GetMany returns, in the order asked, the row of each key and whether there is one. It is faster than a loop of
// Get, and from a store it takes about as many round trips as its slowest key.
func (r *Rows[K, R]) GetMany(ctx context.Context, keys []K) (rows []R, found []bool, err error) {
	var retry table.Retry
	for {
		rows, found, err = r.getMany(ctx, keys)
		if err == nil {
			return rows, found, nil
		}
		if !retry.Should(ctx, r.head, err) {
			return nil, nil, err
		}
	}
}

func (r *Rows[K, R]) getMany(ctx context.Context, keys []K) (rows []R, found []bool, err error) {
	c, err := r.begin(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer c.end(&err)
	rows = make([]R, len(keys))
	found = make([]bool, len(keys))
	return rows, found, c.readMany(ctx, keys, rows, found)
}

// readMany fills in the row of each key that has one.
func (c *call[K, R]) readMany(ctx context.Context, keys []K, rows []R, found []bool) error {
	encoded, err := c.encodeAll(keys)
	if err != nil {
		return err
	}
	isLocal := c.Local() != nil
	// Scattered rows are in different blocks, so they are quickest to decode one by one.
	return c.Backend().Get(ctx, encoded, func(b *batch.Batch) error {
		for i, at := range b.Keys {
			var known cell.Row // the columns that the block starts with
			if isLocal {
				known = encoded[at]
			}
			span, row := b.At(i)
			err := c.rowDecoders[span.Layout].DecodeRow(span.Block, row, known, raw.RecordsOf(rows[at:]), false, len(rows)-at-1)
			if err != nil {
				return err
			}
			found[at] = true
		}
		return nil
	})
}

// encodeAll returns keys as cells, which may borrow from them, and are lent until the next batch.
func (c *call[K, R]) encodeAll(keys []K) ([]cell.Row, error) {
	width := len(c.encoded)
	cells := slices.Grow(c.keyCells[:0], width*len(keys))[:width*len(keys)]
	encoded := slices.Grow(c.keys[:0], len(keys))[:len(keys)]
	if len(keys) <= maxKeptKeys {
		c.keyCells = cells
		c.keys = encoded
	}
	for i := range keys {
		encoded[i] = cells[i*width : (i+1)*width]
		if err := c.encode(keys, i, encoded[i]); err != nil {
			return nil, err
		}
	}
	return encoded, nil
}

// Prefetch starts loading what some keys will need, and returns at once. It is only a hint, for work such as a
// graph search that learns its keys a little before it reads them. While hints fall beside the key last read, the
// first few after each read bring the blocks around their own too. A key that is not valid is ignored.
func (r *Rows[K, R]) Prefetch(keys ...K) {
	c, err := r.begin(context.Background())
	if err != nil {
		return
	}
	defer c.end(&err)
	for _, key := range keys {
		c.key[0] = key
		if c.encode(c.key[:], 0, c.encoded) == nil {
			c.Backend().Hint(c.encoded)
		}
	}
	c.LoadHints()
}
