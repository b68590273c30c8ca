package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tiers"
)

// At most maxGathering pieces, each counted as a leaf at least, are on their way for one call.
const (
	maxGathering   = 1024
	gatheringBytes = 64 << 10
	maxPending     = maxGathering * gatheringBytes
)

// probe is the way down one file to the block that can hold a key, or in which a query starts.
type probe struct {
	file  *tiers.File
	key   cell.Row
	query *plan
	// filtered says that the leaf's filter may end the probe.
	filtered bool
	// walking says that the block's neighbours will probably be wanted too.
	walking bool
	hash    uint64
	id, age int // the caller's, and its level's

	root, leaf, cached *tiers.Piece
	block              format.Block
	blockAt            int
	waited             bool
}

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
	for i := range probes {
		if err := g.advance(ctx, &probes[i]); err != nil {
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
			wants = append(wants, tiers.Want{Place: g.waits[id].Place, Arrivals: arrivals, ID: id})
		}
	}
	g.extras = nil
	byLayer := map[*tiers.Layer][]tiers.Want{}
	for _, w := range wants {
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
	for _, p := range w.probes {
		p.waited = p.waited || a.Tier != tiers.Memory
		switch {
		case p.root == nil:
			p.root = a.Piece
		case p.leaf == nil:
			p.leaf = a.Piece
		default:
			p.block = a.Piece.Block
			p.cached = a.Piece
		}
		if err := g.advance(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

func (g *gatherer) advance(ctx context.Context, p *probe) error {
	if g.isNeedless != nil && g.isNeedless(p) {
		p.forget()
		return nil
	}
	err := p.descend(ctx, &g.reads)
	if g.reads.Bytes > 0 && p.cached != nil { // inflated from a mapping
		g.loaded += p.cached.Size
	}
	g.loaded += g.reads.Bytes
	g.reads.Bytes = 0
	if errors.Is(err, tiers.ErrCold) {
		g.await(p, g.reads.Wanted)
		return nil
	}
	if err == nil && g.reached != nil {
		err = g.reached(p)
	}
	if err == nil && g.tally != nil && p.waited {
		g.tally.noteAwaited(p.reachedPlace())
	}
	p.forget()
	return err
}

// reachedPlace is the probe's block or, if the filter has ended it, its leaf.
func (p *probe) reachedPlace() tiers.Place {
	if p.cached != nil {
		return p.cached.Place
	}
	return p.leaf.Place
}

func (p *probe) forget() {
	p.root = nil
	p.leaf = nil
	p.cached = nil
	p.block = nil
}

// seek returns the child of a root or leaf to go down to.
func (p *probe) seek(node *tiers.Piece) int {
	if p.query != nil {
		return p.query.firstChild(node)
	}
	return node.Seek(p.key)
}

// descend goes as far down as it can with no fetch. If one is needed, the error is tiers.ErrCold.
func (p *probe) descend(ctx context.Context, reads *tiers.Reads) (err error) {
	if p.root == nil {
		if p.root, err = p.file.LoadRoot(ctx, reads); err != nil {
			return err
		}
	}
	if p.leaf == nil {
		if p.leaf, err = p.root.LoadLeaf(ctx, p.seek(p.root), reads); err != nil {
			return err
		}
	}
	if p.cached != nil || p.filtered && !p.leaf.MayContain(p.hash) {
		return nil
	}
	if p.query != nil && p.leaf.Mapped != nil { // there is nothing to fetch for its cursor
		return nil
	}
	p.blockAt = p.seek(p.leaf)
	if p.query != nil && p.query.expected > 0 && p.blockAt < p.leaf.Len() { // its first blocks may have come already
		p.blockAt = p.query.span(p.leaf, p.blockAt, 0, tiers.BoundedSpanBytes).FirstMissing()
	}
	p.block, p.cached = p.leaf.Resident(p.blockAt)
	if p.block != nil {
		return p.leaf.AdmitResident(ctx, p.blockAt, p.cached)
	}
	p.block, p.cached, err = p.leaf.LoadBlock(ctx, p.blockAt, reads)
	return err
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
		g := gatherer{spare: v.source.Cache.Budget() / 4, tally: tally}
		_ = g.run(ctx, probes)
	}
}
