package reader

import (
	"context"

	"github.com/cistern/cistern/internal/engine"
)

// batchKeys are looked up together: enough to keep the memory system busy, and few enough to stay in cache.
const batchKeys = 16

// GetMany returns, in the order asked, the row of each key and whether there is one. It is faster than a loop of
// Get, and from a store it takes about as many round trips as its slowest key.
func (r *Rows[K, R]) GetMany(ctx context.Context, keys []K) (rows []R, found []bool, err error) {
	var again retry
	for {
		if rows, found, err = r.getMany(ctx, keys); err == nil || !again.mends(ctx, r.table, err) {
			return rows, found, err
		}
	}
}

func (r *Rows[K, R]) getMany(ctx context.Context, keys []K) (_ []R, _ []bool, err error) {
	c, err := r.begin(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer c.end(&err)
	rows, found := make([]R, len(keys)), make([]bool, len(keys))
	if c.version.Remote != nil {
		encoded, err := c.encodeAll(keys)
		if err == nil {
			err = c.askServer(ctx, encoded, rows, found)
		}
		if err != nil {
			return nil, nil, err
		}
		return rows, found, nil
	}
	var cold []int
	for start := 0; start < len(keys) && err == nil; start += batchKeys {
		var lookups []engine.Lookup
		lookups, err = c.findAll(ctx, keys[start:min(start+batchKeys, len(keys))])
		for i := 0; i < len(lookups) && err == nil; i++ {
			if lookups[i].Cold {
				cold = append(cold, start+i)
				continue
			}
			found[start+i], err = c.collect(&lookups[i], rows[start+i:], false)
			lookups[i].Trim() // or a pooled call could hold batchKeys of the largest rows, outside any budget
		}
		if err == nil {
			err = ctx.Err()
		}
	}
	if err == nil && cold != nil {
		err = c.readCold(ctx, keys, cold, rows, found)
	}
	if err != nil {
		return nil, nil, err
	}
	return rows, found, nil
}

func (c *call[K, R]) findAll(ctx context.Context, keys []K) ([]engine.Lookup, error) {
	c.reserveLookups(len(keys))
	lookups := c.lookups[:len(keys)]
	for i := range lookups {
		if err := c.encode(keys, i, lookups[i].Key); err != nil {
			return nil, err
		}
	}
	return lookups, c.finder.FindAll(ctx, c.version, lookups)
}

// readCold fills in the rows at the positions in cold.
func (c *call[K, R]) readCold(ctx context.Context, keys []K, cold []int, rows []R, found []bool) error {
	encoded := c.newKeys(len(cold))
	for i, at := range cold {
		if err := c.encode(keys, at, encoded[i]); err != nil {
			return err
		}
	}
	var lookup engine.Lookup
	return c.finder.FindCold(ctx, c.version, encoded, &lookup, func(i int) (err error) {
		found[cold[i]], err = c.collect(&lookup, rows[cold[i]:], false)
		return err
	})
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
	if c.version.Remote != nil {
		r.prefetchRemote(c, keys)
		return
	}
	for _, c.key[0] = range keys {
		if lookup := &c.lookups[0]; c.encode(c.key[:], 0, lookup.Key) == nil {
			c.hints.Add(c.version, lookup)
		}
	}
	c.hints.Load(c.version)
}
