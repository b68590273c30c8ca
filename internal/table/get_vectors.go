package table

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/tiers"
)

// keyOrder puts the rows of a get, which arrive in any order, in that of their keys.
type keyOrder struct {
	// rows has, for each key, the position at which its row arrived, or -1.
	rows []int
}

var errTooLarge = errors.New("the rows take more memory than they may")

// GetVectors fills v with a row for each key, in the order asked. That of a key that is not found is marked Absent.
func (c *Call) GetVectors(ctx context.Context, keys []cell.Row, v *batch.Vectors) error {
	return c.getInto(ctx, keys, v, math.MaxInt)
}

// StreamKeys is GetVectors in bounded memory: it lends v to emit for each stretch of the keys, with rows of about
// flushBytes in all. emit may Swap it for other Vectors.
func (c *Call) StreamKeys(ctx context.Context, keys []cell.Row, v *batch.Vectors, flushBytes int, emit func(*batch.Vectors) error) error {
	// Keys that are asked for together share their round trips, so each stretch is as long as seems to fit.
	stretch := max(flushBytes/c.version.RowBytes(), 1)
	for len(keys) > 0 {
		stretch = min(stretch, len(keys))
		err := c.getInto(ctx, keys[:stretch], v, 2*flushBytes)
		if errors.Is(err, errTooLarge) {
			stretch = max(min(v.Len(), stretch)/2, 1)
			continue
		}
		if err != nil {
			return err
		}
		keys = keys[stretch:]
		stretch = max(min(flushBytes/(v.Size()/stretch+1), 4*stretch), 1)
		c.hasGivenRows = true
		if err := emit(v); err != nil {
			return err
		}
	}
	return nil
}

// getInto gives up once the rows of more than one key are past maxBytes.
func (c *Call) getInto(ctx context.Context, keys []cell.Row, v *batch.Vectors, maxBytes int) error {
	v.Reset()
	c.slots = v.Slots(c.slots[:0])
	c.order.start(len(keys))
	err := c.get(ctx, keys, c.slots, func(b *batch.Batch) error {
		if len(keys) > 1 && v.Size() > maxBytes {
			return errTooLarge
		}
		for i, key := range b.Keys {
			c.order.rows[key] = v.Len() + i
		}
		if err := v.Append(b); err != nil {
			return err
		}
		return tiers.CoverBuffer(ctx, v.Size())
	})
	if err == nil {
		c.order.apply(v)
	}
	return err
}

func (o *keyOrder) start(keys int) {
	o.rows = slices.Grow(o.rows[:0], keys)[:keys]
	for i := range o.rows {
		o.rows[i] = -1
	}
}

func (o *keyOrder) apply(v *batch.Vectors) {
	for i, row := range o.rows {
		if row != i {
			v.Reorder(o.rows)
			return
		}
	}
	v.Truncate(len(o.rows))
}
