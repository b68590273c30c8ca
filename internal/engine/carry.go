package engine

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/schema"
)

const (
	// carryWidth leaves half of a table's requests to its callers.
	carryWidth = tiers.MaxRequests / 2
	minRowWave = 8
	// maxCarriedRows bounds a swap's requests, since each row may take one.
	maxCarriedRows = 1 << 17
	// A stream's layers are small and many, so only so many keys are tried for each row that is new.
	keysForNewRow = 4
)

// carrier loads keys into the layers that a version has added.
type carrier struct {
	*Version
	added []level
	// room is how much more it may put in the cache.
	room int64
}

// Carry loads from v's new layers what old has been reading, hottest first, until ctx ends or half the cache is used: old is still
// serving from the other half. Any failure only ends it early.
func (v *Version) Carry(ctx context.Context, old *Version) {
	added := slices.DeleteFunc(slices.Clone(v.levels), func(l level) bool {
		return slices.ContainsFunc(old.levels, func(kept level) bool { return kept.Layer == l.Layer })
	})
	if len(added) == 0 || !slices.EqualFunc(v.Schema.Key, old.Schema.Key, sameType) {
		return
	}
	c := carrier{Version: v, added: added, room: v.source.Cache.Budget() / 2}
	var newRows int64
	for _, l := range added {
		newRows += l.Rows
	}
	hot := newHotSet(old.Schema.Key, int(c.room/int64(v.blockSize)))
	hot.collectRows(old.levels, int(min(keysForNewRow*newRows, maxCarriedRows)), c.room)
	err := old.Guarded(func() error {
		hot.collectBlocks(old.levels)
		return nil
	})
	if err == nil {
		_ = v.Guarded(func() error { return c.load(ctx, hot) })
	}
}

func sameType(a, b schema.Column) bool { return a.Type.Kind == b.Type.Kind }

// load takes the blocks that were used again, the rows, the blocks that were used once, and last their neighbours.
func (c *carrier) load(ctx context.Context, hot *hotSet) (err error) {
	for uses := tiers.MaxUses; uses > 0 && err == nil; uses-- {
		err = c.loadBlocks(ctx, hot.read[uses], passOnHeat(uses))
	}
	for uses := tiers.MaxRowUses; uses > 0 && err == nil; uses-- {
		err = c.loadRows(ctx, hot.rows[uses], uses)
	}
	c.room -= hot.rowBytes
	if err == nil {
		err = c.loadBlocks(ctx, hot.read[0], nil)
	}
	for uses := tiers.MaxUses; uses > 0 && err == nil; uses-- {
		err = c.loadBlocks(ctx, hot.ends[uses], nil)
	}
	return err
}

func (c *carrier) loadBlocks(ctx context.Context, keys [][]byte, reached func(*probe) error) error {
	for wave := range slices.Chunk(keys, max(min(c.gatherWidth()/2, carryWidth)/len(c.added), 1)) {
		if c.room <= 0 || ctx.Err() != nil {
			break
		}
		g := gatherer{reached: reached, isAhead: true}
		if err := g.run(ctx, c.probesOf(wave, false)); err != nil {
			return err
		}
		c.room -= g.loaded
	}
	return ctx.Err()
}

func (c *carrier) loadRows(ctx context.Context, keys [][]byte, uses int) error {
	slices.SortFunc(keys, bytes.Compare) // neighbours share requests
	g := gatherer{rowUses: uses}
	g.reached = g.keepRow
	// A key brings its block, and at worst the gap to the next. Those on their way may take an eighth of the budget.
	width := int(min(max(c.source.Cache.Budget()/8/int64(c.blockSize+tiers.MaxGapBytes), minRowWave), carryWidth))
	for wave := range slices.Chunk(keys, max(width/len(c.added), 1)) {
		if err := g.run(ctx, c.probesOf(wave, true)); err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
	}
	return nil
}

// passOnHeat gives each new block the uses of the old one that had its key, so that the cache keeps it as long.
func passOnHeat(uses int) func(*probe) error {
	return func(p *probe) error {
		if p.cached == nil {
			return nil
		}
		if _, _, used := p.cached.Heat.Get(); !used {
			p.cached.Heat.Set(p.block.Seek(p.key), uses)
		}
		return nil
	}
}

// probesOf returns the ways to some encoded keys' rows, or else to their blocks.
func (c *carrier) probesOf(keys [][]byte, forRows bool) []probe {
	probes := make([]probe, 0, len(keys))
	var l Lookup
	for _, encoded := range keys {
		l.Key = make(cell.Row, len(c.Schema.Key))
		if !key.Decode(l.Key, encoded, c.Schema.Key) {
			continue
		}
		l.encode(c.Schema)
		for i := range c.added {
			p, may := l.probe(&c.added[i])
			if !may {
				continue
			}
			if forRows {
				p.encoded = encoded
			} else {
				// If a key is gone from the bottom layer, its neighbours are still likely to be hot. Most keys are in no other.
				p.filtered = c.added[i].Layer != c.bottom().Layer
			}
			probes = append(probes, p)
		}
	}
	return probes
}
