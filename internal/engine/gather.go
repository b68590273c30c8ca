package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/tiers"
)

// At most maxGathering pieces, each counted as a leaf at least, are on their way for one call.
const (
	maxGathering   = 1024
	gatheringBytes = 64 << 10
	maxPending     = maxGathering * gatheringBytes
)

// gatherer takes many probes down at once. Each goes on as soon as its own piece arrives, and neighbours are
// asked for together. Only the calling goroutine touches mapped memory.
type gatherer struct {
	// isNeedless, if set, says which probes need go no further.
	isNeedless func(*probe) bool
	// reached is told of each probe that has its block, or that the filter has ended. The block is lent.
	reached func(*probe) error
	// spare is how much more the probes of queries may read past their first blocks.
	spare int64
	// tally, if set, is told of the pieces that those have waited for.
	tally *tally
	// isAhead says that the blocks are for readers who will come later.
	isAhead bool
	// keptAreAsked says that the caller has already looked for the probes among the kept rows.
	keptAreAsked bool
	// rowUses are given to the rows that are kept.
	rowUses int
	// loaded is the size in memory of all that has been fetched or checked.
	loaded int64

	// fetched counts what has arrived.
	fetched tiers.Reads

	reads   tiers.Reads
	waits   []wait
	waitOf  map[tiers.Address]int
	due     [2][]int // waits not yet asked for: blocks, then roots and leaves
	extras  []tiers.Want
	pending int64         // the weight of those asked for
	held    tiers.Holding // their footprints
}

// wait is a piece, and the probes that cannot go on without it.
type wait struct {
	tiers.Place
	probes []*probe
}

func (w *wait) weight() int64 { return max(w.Footprint(), gatheringBytes) }

// isForRows reports whether the piece is a block that is wanted for so few keys that their rows are worth keeping.
func (w *wait) isForRows() bool {
	first := w.probes[0]
	return w.IsBlock() && first.encoded != nil && !first.walking && w.Parent.IsSparse(w.Position, len(w.probes))
}

// gatherWidth is how many probes may load pieces that must stay in the cache until they are used: each brings at
// worst a leaf and a block or two, and all may fill a quarter of it.
func (v *Version) gatherWidth() int {
	return int(min(v.source.Cache.Budget()/4/int64(6*v.blockSize), maxGathering))
}

// run returns when every probe has been reached, or at the first error. It may reorder them.
func (g *gatherer) run(ctx context.Context, probes []probe) error {
	if len(probes) > maxGathering { // they will be asked for in waves, which should not cover the same ground
		slices.SortFunc(probes, inFileOrder)
	}
	defer g.held.Release()
	g.reads.Later = true
	g.waitOf = map[tiers.Address]int{}
	g.waits = g.waits[:0]
	for probes := range slices.Chunk(probes, maxGathering) {
		if err := g.start(ctx, probes); err != nil {
			return err
		}
	}
	arrivals := make(chan tiers.Arrival, min(len(probes), maxGathering))
	for len(g.waitOf) > 0 {
		if err := g.ask(ctx, arrivals); err != nil {
			return err
		}
		for more := true; more; more = len(arrivals) > 0 {
			select {
			case a := <-arrivals:
				if err := g.arrive(ctx, a); err != nil {
					return err
				}
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

// start takes probes as far as they go with no piece fetched. The rows of those that need one are asked for together.
func (g *gatherer) start(ctx context.Context, probes []probe) error {
	var cold []*probe
	var wants []tiers.RowWant
	for i := range probes {
		p := &probes[i]
		if p.encoded != nil && !g.keptAreAsked {
			p.answer = p.file.Layer.Kept.Find(p.encoded)
		}
		isCold, err := g.descend(ctx, p)
		switch {
		case err != nil:
			return err
		case !isCold:
		case p.encoded != nil && !p.walking && g.reads.Wanted.HasSharedRows():
			cold = append(slices.Grow(cold, len(probes)-i), p)
			wants = append(slices.Grow(wants, len(probes)-i), tiers.RowWant{Layer: p.file.Layer, Key: p.encoded})
		default:
			g.await(p, g.reads.Wanted)
		}
	}
	if len(wants) > 0 {
		layer := wants[0].Layer
		if err := tiers.CoverBuffer(ctx, len(wants)*min(layer.RowBytes(), layer.MaxAnswerBytes())); err != nil {
			return err
		}
		layer.Source.FetchRows(ctx, wants, g.rowUses, &g.fetched)
	}
	for i, p := range cold {
		p.answer = wants[i].Answer
		p.waited = p.answer != nil
		if err := g.advance(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

func inFileOrder(a, b probe) int {
	if a.file != b.file {
		return cmp.Compare(a.file.Name, b.file.Name)
	}
	return slices.CompareFunc(a.key, b.key, func(a, b cell.Cell) int { return cell.Compare(&a, &b) })
}

// ask puts blocks first, since they let go of the leaves that their probes hold.
func (g *gatherer) ask(ctx context.Context, arrivals chan<- tiers.Arrival) error {
	if g.pending > maxPending*3/4 { // asking as each piece arrives would leave no neighbours to merge
		return nil
	}
	wants := g.extras
	for i := range g.due {
		for ; len(g.due[i]) > 0 && g.pending < maxPending; g.due[i] = g.due[i][1:] {
			id := g.due[i][0]
			if err := g.held.Resize(ctx, g.held.Bytes+g.waits[id].Footprint(), g.pending > 0); err != nil {
				if g.pending == 0 {
					return err
				}
				break // until more have arrived
			}
			g.pending += g.waits[id].weight()
			wants = append(wants, tiers.Want{Place: g.waits[id].Place, Arrivals: arrivals, ID: id, IsForRows: g.waits[id].isForRows()})
		}
	}
	g.extras = nil
	byLayer := map[*tiers.Layer][]tiers.Want{}
	for _, w := range wants {
		// Where reads are scattered, the rows that are kept from a block will do for those who come later.
		w.IsAwaited = g.isAhead && (!w.IsForRows || w.File.Layer.Source.Cache.Pattern() != tiers.ScatteredKeys)
		byLayer[w.File.Layer] = append(byLayer[w.File.Layer], w)
	}
	for l, wants := range byLayer {
		if err := l.Request(ctx, wants); err != nil {
			return err
		}
	}
	return nil
}

func (g *gatherer) arrive(ctx context.Context, a tiers.Arrival) error {
	w := g.waits[a.ID]
	if err := g.fetched.Count(a); err != nil {
		return err
	}
	g.held.Shrink(w.Footprint())
	if w.IsBlock() && g.reached != nil {
		var err error
		if a.Piece, err = a.Piece.Inflated(ctx, nil); err != nil {
			return err
		}
	}
	g.waits[a.ID] = wait{}
	g.pending -= w.weight()
	g.loaded += a.Piece.Size
	delete(g.waitOf, w.Address())
	keepsRows := w.isForRows() && a.Piece.Block != nil
	if !keepsRows {
		a.Piece.ShareBlock()
	}
	for _, p := range w.probes {
		p.waited = p.waited || a.Tier != tiers.Memory
		switch {
		case p.root == nil:
			p.root = a.Piece
		case p.leaf == nil:
			p.leaf = a.Piece
			if p.encoded != nil && p.filtered && g.rowUses == 0 { // as in KeepRow
				p.leaf.KeepAbsence(p.encoded, p.hash)
			}
		default:
			p.block = a.Piece.Block
			p.cached = a.Piece
			if keepsRows && p.encoded != nil {
				p.cached.KeepRow(p.key, g.rowUses)
			}
		}
		if err := g.advance(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

// advance takes a probe down to its end, or to a wait for a piece.
func (g *gatherer) advance(ctx context.Context, p *probe) error {
	isCold, err := g.descend(ctx, p)
	if isCold {
		g.await(p, g.reads.Wanted)
	}
	return err
}

// descend takes a probe down to its end, unless it needs the piece in reads.Wanted.
func (g *gatherer) descend(ctx context.Context, p *probe) (isCold bool, _ error) {
	if g.isNeedless != nil && g.isNeedless(p) {
		p.forget()
		return false, nil
	}
	err := p.descend(ctx, &g.reads)
	if g.reads.Bytes > 0 && p.cached != nil { // inflated from a mapping
		g.loaded += p.cached.Size
		if p.encoded != nil {
			p.cached.KeepRow(p.key, g.rowUses)
		}
	}
	g.loaded += g.reads.Bytes
	g.reads.Bytes = 0
	if errors.Is(err, tiers.ErrCold) {
		return true, nil
	}
	if err == nil && g.reached != nil {
		err = g.reached(p)
	}
	if err == nil && g.tally != nil && p.waited {
		g.tally.noteAwaited(p.reachedPlace())
	}
	p.forget()
	return false, err
}

// keepRow is for reached, if rows are to be kept even from blocks that were in memory already.
func (g *gatherer) keepRow(p *probe) error {
	if p.cached != nil && !p.waited {
		p.cached.KeepRow(p.key, g.rowUses)
	}
	return nil
}

// await has a probe wait for a piece. For a query, it asks for the blocks that come next too.
func (g *gatherer) await(p *probe, wanted tiers.Place) {
	id, known := g.waitOf[wanted.Address()]
	if !known && p.query != nil && wanted.IsBlock() && wanted.File.Layer.IsOversize(wanted.Footprint()) {
		if wanted.Footprint() > g.spare { // it could leave the cache before its cursor came to it
			p.forget()
			return
		}
		g.spare -= wanted.Footprint()
	}
	if !known {
		id = len(g.waits)
		g.waitOf[wanted.Address()] = id
		g.waits = append(g.waits, wait{Place: wanted})
		if wanted.IsBlock() {
			g.due[0] = append(g.due[0], id)
			if p.walking {
				g.extras = p.leaf.AppendPatch(g.extras, wanted.Position)
			}
		} else {
			g.due[1] = append(g.due[1], id)
		}
	}
	g.waits[id].probes = append(g.waits[id].probes, p)
	if p.query == nil || !wanted.IsBlock() {
		return
	}
	span := p.query.span(p.leaf, wanted.Position, 0, g.spare)
	g.spare -= span.Bytes - wanted.Footprint()
	g.tally.noteReadAhead(span)
	for i := 1; i < span.Blocks; i++ {
		g.extras = append(g.extras, tiers.Want{Place: span.Place(i)})
	}
}

// gatherStarts loads the first blocks that some cursors will need. They meet any error for themselves, in its turn.
func (v *Version) gatherStarts(ctx context.Context, probes []probe, tally *tally) {
	if len(probes) > 1 {
		g := gatherer{spare: v.source.Cache.Budget() / 4, tally: tally, isAhead: true}
		_ = g.run(ctx, probes)
	}
}
