package layers

import (
	"context"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
)

// eachNeeded calls fn with every selected record of v, except dead keys that hide no row in below. A second scan reads ahead,
// so that dead keys can be looked up in batches.
func eachNeeded(ctx context.Context, v, below *engine.Version, selection engine.Selection, fn func(*engine.Chunk) error) error {
	keys := selection
	keys.KeysOnly = true
	ahead := v.Chunks(keys)
	defer ahead.Stop()
	var needed []bool // of the dead keys to come
	var kept []int
	return v.EachChunk(ctx, selection, func(chunk *engine.Chunk) (err error) {
		if len(chunk.Dead) == 0 {
			return fn(chunk)
		}
		kept = kept[:0]
		for row, isDead := range chunk.Dead {
			if isDead && len(needed) == 0 {
				if needed, err = nextNeeded(ctx, ahead, below); err != nil {
					return err
				}
			}
			if !isDead || needed[0] {
				chunk.Dead[len(kept)] = isDead
				kept = append(kept, row)
			}
			if isDead {
				needed = needed[1:]
			}
		}
		if len(kept) == 0 {
			return nil
		}
		chunk.Rows.Reorder(kept)
		chunk.Dead = chunk.Dead[:len(kept)]
		return fn(chunk)
	})
}

// nextNeeded reads the next batch of dead keys, and reports for each whether it hides a row in below.
func nextNeeded(ctx context.Context, ahead *engine.Chunks, below *engine.Version) ([]bool, error) {
	var keys []cell.Row
	key := make(cell.Row, len(below.Schema.Key))
	for len(keys) < lookupBatch {
		chunk, err := ahead.Next(ctx)
		if err != nil {
			return nil, err
		}
		if chunk == nil {
			break
		}
		for row, isDead := range chunk.Dead {
			if isDead {
				keys = append(keys, chunk.Row(row, key).Clone())
			}
		}
	}
	needed := make([]bool, len(keys))
	return needed, findEach(ctx, below, keys, func(i int, r engine.Record) {
		//fault:dead-key-needed
		needed[i] = !r.Dead
	})
}
