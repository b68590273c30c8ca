package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tiers"
)

// candidate is a layer whose range index allows a key.
type candidate struct {
	level *level
	file  *tiers.File
	leaf  *tiers.Piece // nil if it is not in memory
	block format.Block // the one that can have the key, if it is in memory and this is the bottom layer
}

// findLayered asks each layer in turn for as long as that needs no fetch. Then it asks all the rest at once, unless
// only one can have the key.
func (f *finder) findLayered(ctx context.Context, v *Version, l *Lookup) error {
	trusting := l.hits >= trustedHits
	l.findCandidates(v)
	if trusting && f.tryBottom(l) {
		return nil
	}
	hits := l.hits
	err := f.askCandidates(ctx, l)
	if err != nil && errors.Is(err, tiers.ErrCold) {
		if l.undecided() > 1 {
			l.postpone(err)
			return f.findCold(ctx, v, []cell.Row{l.Key}, l, func(int) error { return nil })
		}
		l.fetchRow(ctx) // if it answers, no candidate is asked
		l.reads.Later = false
		err = f.askCandidates(ctx, l)
	}
	if err == nil {
		f.tally.countKey(l)
	}
	if l.Block != nil { // whatever the newer layers' filters have said
		l.hits = min(hits+1, trustedHits)
	}
	return err
}

// tryBottom searches the bottom layer first, since it has most keys, and asks the other layers' filters while its row
// is on the way from memory. It reports whether that has settled the lookup, which it does if they all rule the key out.
func (f *finder) tryBottom(l *Lookup) bool {
	if len(l.candidates) == 0 {
		return false
	}
	bottom := &l.candidates[0]
	if bottom.block == nil || bottom.leaf.MayHaveLarge {
		return false
	}
	l.enter(bottom.level, bottom.file)
	l.leaf = bottom.leaf
	l.Block = bottom.block
	l.findRange()
	l.findTies()
	f.findRow(l)
	for i := 1; i < len(l.candidates); i++ {
		leaf := l.candidates[i].leaf
		if leaf == nil || leaf.MayContain(l.hash) || leaf.Intact() != nil {
			l.Block = nil
			return false
		}
	}
	f.tally.countKey(l)
	if l.Block != nil {
		f.findStrings(l)
		l.confirm()
	}
	return true
}

// findAllLayered overlaps the waits of each key's first likely block, which is nearly always its last.
func (f *finder) findAllLayered(ctx context.Context, v *Version, lookups []Lookup) error {
	for i := range lookups {
		lookups[i].reads.Batched = true
		lookups[i].findCandidates(v)
	}
	for i := range lookups {
		if err := lookups[i].nextBlock(ctx); err != nil && !lookups[i].postpone(err) {
			return err
		}
	}
	f.findInBlocks(lookups)
	for i := range lookups {
		l := &lookups[i]
		if l.cold {
			continue
		}
		err := f.askCandidates(ctx, l)
		if err != nil && !l.postpone(err) {
			return err
		}
		if err == nil {
			f.tally.countKey(l)
		}
	}
	return nil
}

// findCandidates starts a search, and starts loading the key's line of each layer's filter. It goes from the bottom
// up: that layer has most keys, so its block can load while the others are looked at.
func (l *Lookup) findCandidates(v *Version) {
	l.encode(v.Schema)
	l.enter(v.bottom(), nil)
	l.hash = format.FilterHash(l.encoded[:l.partitionKey])
	l.cold = false
	l.reads.Later = true
	l.candidates = l.candidates[:0]
	for i := range slices.Backward(v.levels) {
		y := &v.levels[i]
		f := l.fileIn(y.Layer)
		if f == nil || len(l.Key) > 1 && !f.MayHold(l.Key) {
			continue
		}
		leaf := f.ResidentLeaf(l.Key)
		l.candidates = append(l.candidates, candidate{})
		c := &l.candidates[len(l.candidates)-1]
		c.level = y
		c.file = f
		c.leaf = leaf
		if leaf == nil {
			continue
		}
		if y == l.level {
			l.blockAt = leaf.Seek(l.Key)
			c.block, l.cached = leaf.Resident(l.blockAt)
		}
		if c.block == nil || l.hits < trustedHits {
			leaf.Filter.Prefetch(l.hash)
		}
	}
	l.unasked = len(l.candidates)
}

// askCandidates goes on until a layer answers, or none is left.
func (f *finder) askCandidates(ctx context.Context, l *Lookup) error {
	for l.Block == nil && !l.dead && l.unasked > 0 {
		if err := l.nextBlock(ctx); err != nil {
			return err
		}
		if l.mustSearch() {
			f.findInBlock(l)
		}
	}
	return nil
}

// nextBlock moves to the next candidate whose filter passes the key, if there is one. After ErrCold it can go on.
func (l *Lookup) nextBlock(ctx context.Context) (err error) {
	for ; l.Block == nil && !l.dead && l.unasked > 0; l.unasked-- {
		if err := l.Intact(); err != nil { // or a cut file would let an older row through
			return err
		}
		c := &l.candidates[l.unasked-1]
		l.enter(c.level, c.file)
		if c.leaf == nil {
			if c.leaf, err = l.loadLeaf(ctx); err != nil {
				return err
			}
		}
		l.leaf = c.leaf
		if l.kept || !l.passesFilter() {
			continue
		}
		l.blockAt = l.leaf.Seek(l.Key)
		l.Block, l.cached = l.leaf.Resident(l.blockAt)
		if l.Block == nil {
			err = l.loadBlock(ctx)
		} else {
			err = l.admit(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// undecided counts the candidates still to be asked that no filter in memory rules out.
func (l *Lookup) undecided() (n int) {
	for _, c := range l.candidates[:l.unasked] {
		if c.leaf == nil || c.leaf.Filter.MayContain(l.hash) {
			n++
		}
	}
	return n
}
