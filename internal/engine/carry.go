package engine

import (
	"context"
	"slices"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/schema"
)

// carryWidth leaves half of a table's requests to its callers.
const carryWidth = tiers.MaxRequests / 2

// hotSet is the encoded keys that stand for what a version has been reading. Keys, unlike blocks, mean the same in
// a version with other files and another partitioning.
type hotSet struct {
	// read has a key that was read from each block, by the block's uses.
	read [tiers.MaxUses + 1][][]byte
	// ends has the first and last keys of the blocks that were used again, since in the new version their rows
	// may straddle two.
	ends [tiers.MaxUses + 1][][]byte

	columns []schema.Column
	limit   int
	row     cell.Row
	scratch []byte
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
	allowance := v.source.Cache.Budget() / 2
	hot := &hotSet{
		columns: old.Schema.Key, row: make(cell.Row, len(old.Schema.Key)),
		limit: int(allowance / int64(v.blockSize)),
	}
	err := old.Guarded(func() error {
		for _, l := range old.levels {
			hot.collect(l.Layer)
		}
		return nil
	})
	if err == nil {
		_ = v.Guarded(func() error { return v.load(ctx, added, hot, allowance) })
	}
}

func sameType(a, b schema.Column) bool { return a.Type.Kind == b.Type.Kind }

func (h *hotSet) collect(l *tiers.Layer) {
	for i := range l.Files {
		if root := l.Files[i].LoadedRoot.Load(); root != nil {
			for j := range root.Children {
				if leaf := root.Children[j].Load(); leaf != nil {
					h.collectLeaf(leaf)
				}
			}
		}
	}
}

func (h *hotSet) collectLeaf(leaf *tiers.Piece) {
	if leaf.Children == nil && len(h.read[0]) == h.limit { // a stream swaps often, and a mapped table may be vast
		return
	}
	blocks := 0
	for i := range leaf.Len() {
		if h.collectBlock(leaf, i) {
			blocks++
		}
	}
	if _, uses, _ := leaf.Heat.Get(); blocks == 0 && uses > 0 { // its filter has been answering
		h.add(&h.read[uses], leaf.Keys, leaf.Len()/2)
	}
}

// collectBlock reports whether a leaf's i-th block has been read.
func (h *hotSet) collectBlock(leaf *tiers.Piece, i int) bool {
	block, cached := leaf.Resident(i)
	if block == nil {
		return false
	}
	if cached == nil { // all that is known of a mapped block is that it has been read, and the leaf has a key
		h.add(&h.read[0], leaf.Keys, i)
		return true
	}
	row, uses, used := cached.Heat.Get()
	if used {
		h.add(&h.read[uses], block, row)
	}
	if uses > 0 {
		h.add(&h.ends[uses], block, 0)
		h.add(&h.ends[uses], block, block.Rows()-1)
	}
	return used
}

func (h *hotSet) add(keys *[][]byte, block format.Block, row int) {
	if len(*keys) < h.limit {
		h.scratch = block.Row(min(row, block.Rows()-1), h.row, h.scratch[:0])
		*keys = append(*keys, key.Append(nil, h.row, h.columns))
	}
}

func (v *Version) load(ctx context.Context, levels []level, hot *hotSet, allowance int64) error {
	g := gatherer{}
	width := max(min(v.gatherWidth()/2, carryWidth)/len(levels), 1)
	var lookup Lookup
	for _, keys := range []*[tiers.MaxUses + 1][][]byte{&hot.read, &hot.ends} {
		for uses, hottest := range slices.Backward(keys[:]) {
			g.reached = nil
			if keys == &hot.read {
				g.reached = passOnHeat(uses)
			}
			for wave := range slices.Chunk(hottest, width) {
				probes := make([]probe, 0, len(wave))
				for _, encoded := range wave {
					lookup.Key = make(cell.Row, len(v.Schema.Key))
					if key.Decode(lookup.Key, encoded, v.Schema.Key) {
						probes = v.appendCarried(probes, levels, &lookup)
					}
				}
				if err := g.run(ctx, probes); err != nil || g.loaded >= allowance || ctx.Err() != nil {
					return err
				}
			}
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

func (v *Version) appendCarried(probes []probe, levels []level, l *Lookup) []probe {
	l.encode(v.Schema)
	for i := range levels {
		if p, may := l.probe(&levels[i]); may {
			// If a key is gone from the bottom layer, its neighbours are still likely to be hot. Most keys are in no other.
			p.filtered = levels[i].Layer != v.bottom().Layer
			probes = append(probes, p)
		}
	}
	return probes
}
