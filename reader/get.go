package reader

import (
	"context"

	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/raw"
	"github.com/cistern/cistern/internal/table"
)

// Get returns the row with a key, and whether there is one.
func (r *Rows[K, R]) Get(ctx context.Context, key K) (row R, found bool, err error) {
	var retry table.Retry
	for {
		found, err = r.get(ctx, key, &row)
		if err == nil || !retry.Should(ctx, r.head, err) {
			return row, found, err
		}
	}
}

func (r *Rows[K, R]) get(ctx context.Context, key K, row *R) (found bool, err error) {
	c, err := r.begin(ctx)
	if err != nil {
		return false, err
	}
	defer c.end(&err)
	_, found, err = c.read(ctx, key, false)
	if found {
		*row = c.rows[0]
	}
	return found, err
}

// View lends the row with a key to fn, and returns whether there is one, and fn's error.
// With a row of bools, numbers, times and []byte fields, it allocates nothing, unless the table is on a server.
func (r *Rows[K, R]) View(ctx context.Context, key K, fn func(*R) error) (found bool, err error) {
	var retry table.Retry
	for {
		found, err = r.view(ctx, key, fn)
		if err == nil || found || !retry.Should(ctx, r.head, err) {
			return found, err
		}
	}
}

func (r *Rows[K, R]) view(ctx context.Context, key K, fn func(*R) error) (found bool, err error) {
	c, err := r.begin(ctx)
	if err != nil {
		return false, err
	}
	defer c.end(&err)
	lookup, found, err := c.read(ctx, key, true)
	if !found {
		return false, err
	}
	c.InCallersCode = true
	err = fn(&c.rows[0])
	c.InCallersCode = false
	if lookup == nil {
		return true, err
	}
	if cut := lookup.Intact(); cut != nil {
		return true, cut // fn saw zeros, and its own error is only a symptom
	}
	return true, err
}

// read puts the row with a key in rows[0]. It returns the lookup that lends the row, unless that came from a server.
func (c *call[K, R]) read(ctx context.Context, key K, lend bool) (_ *engine.Lookup, found bool, err error) {
	c.key[0] = key
	local := c.Local()
	if local == nil {
		c.used = 1
		var isFound [1]bool
		err := c.readMany(ctx, c.key[:], c.rows[:1], isFound[:])
		return nil, isFound[0] && err == nil, err
	}
	if err := c.encode(c.key[:], 0, c.encoded); err != nil {
		return nil, false, err
	}
	lookup, err := local.Find(ctx, c.encoded)
	if err != nil {
		return nil, false, err
	}
	if lookup.Block != nil {
		c.used = 1
		err = c.rowDecoders[lookup.Layout].DecodeRow(lookup.Block, lookup.Row, c.encoded, raw.RecordsOf(c.rows), lend, 0)
	}
	if cut := lookup.Intact(); cut != nil {
		err = cut
	}
	return lookup, lookup.Block != nil && err == nil, err
}
