package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
)

// At most maxGathering pieces, each counted as a leaf at least, are on their way for one call.
const (
	maxGathering   = 1024
	gatheringBytes = 64 << 10
	maxPending     = maxGathering * gatheringBytes
)

// probe is the way down one file to the block that can hold a key, or in which a query starts.
type probe struct {
	file  *file
	key   cell.Row
	query *Query
	// filtered says that the leaf's filter may end the probe.
	filtered bool
	// walking says that the block's neighbours will probably be wanted too.
	walking bool
	hash    uint64
	id, age int // the caller's, and its level's

	root, leaf, cached *piece
	block              format.Block
	blockAt            int
	waited             bool
}

// gatherer takes many probes down at once. Each goes on as soon as its own piece arrives, and neighbours are
// asked for together. Only the calling goroutine touches mapped memory.
type gatherer struct {
	// moot, if set, says which probes need go no further.
	moot func(*probe) bool
	// reached is told of each probe that has its block, or that the filter has ended. The block is lent.
	reached func(*probe) error
	// spare is how much more the probes of queries may read past their first blocks.
	spare int64
	// tally, if set, is told of the pieces that those have waited for.
	tally *Tally
	// loaded is the size in memory of all that has been fetched or checked.
	loaded int64

	// fetched counts what has arrived.
	fetched Reads

	reads   Reads
	waits   []wait
	waitOf  map[address]int
	due     [2][]int // waits not yet asked for: blocks, then roots and leaves
	extras  []want
	pending int64   // the weight of those asked for
	held    holding // their footprints
}

type wait struct {
	place
	probes []*probe
}

func (w *wait) weight() int64 { return max(w.footprint(), gatheringBytes) }

// gatherWidth is how many probes may load pieces that must stay in the cache until they are used: each brings at
// worst a leaf and a block or two, and all may fill a quarter of it.
func (v *Version) gatherWidth() int {
	return int(min(v.source.Cache.budget/4/int64(6*v.blockSize), maxGathering))
}

// run returns when every probe has been reached, or at the first error. It may reorder them.
func (g *gatherer) run(ctx context.Context, probes []probe) error {
	if len(probes) > maxGathering { // they will be asked for in waves, which should not cover the same ground
		slices.SortFunc(probes, inFileOrder)
	}
	defer g.held.release()
	g.reads.later, g.waitOf, g.waits = true, map[address]int{}, g.waits[:0]
	for i := range probes {
		if err := g.advance(ctx, &probes[i]); err != nil {
			return err
		}
	}
	arrivals := make(chan arrival, min(len(probes), maxGathering))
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
func (g *gatherer) ask(ctx context.Context, arrivals chan<- arrival) error {
	if g.pending > maxPending*3/4 { // asking as each piece arrives would leave no neighbours to merge
		return nil
	}
	wants := g.extras
	for i := range g.due {
		for ; len(g.due[i]) > 0 && g.pending < maxPending; g.due[i] = g.due[i][1:] {
			id := g.due[i][0]
			if err := g.held.resize(ctx, g.held.bytes+g.waits[id].footprint(), g.pending > 0); err != nil {
				if g.pending == 0 {
					return err
				}
				break // until more have arrived
			}
			g.pending += g.waits[id].weight()
			wants = append(wants, want{place: g.waits[id].place, arrivals: arrivals, id: id})
		}
	}
	g.extras = nil
	byLayer := map[*layer][]want{}
	for _, w := range wants {
		byLayer[w.file.layer] = append(byLayer[w.file.layer], w)
	}
	for l, wants := range byLayer {
		if err := l.request(ctx, wants); err != nil {
			return err
		}
	}
	return nil
}

func (g *gatherer) arrive(ctx context.Context, a arrival) error {
	w := g.waits[a.id]
	if err := g.fetched.count(a); err != nil {
		return err
	}
	g.held.shrink(w.footprint())
	if w.isBlock() && g.reached != nil {
		var err error
		if a.piece, err = a.piece.inflated(ctx, nil); err != nil {
			return err
		}
	}
	g.waits[a.id] = wait{}
	g.pending, g.loaded = g.pending-w.weight(), g.loaded+a.piece.size
	delete(g.waitOf, w.address())
	for _, p := range w.probes {
		p.waited = p.waited || a.tier != Memory
		switch {
		case p.root == nil:
			p.root = a.piece
		case p.leaf == nil:
			p.leaf = a.piece
		default:
			p.block, p.cached = a.piece.block, a.piece
		}
		if err := g.advance(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

func (g *gatherer) advance(ctx context.Context, p *probe) error {
	if g.moot != nil && g.moot(p) {
		p.forget()
		return nil
	}
	err := p.descend(ctx, &g.reads)
	if g.reads.Bytes > 0 && p.cached != nil { // inflated from a mapping
		g.loaded += p.cached.size
	}
	if g.loaded, g.reads.Bytes = g.loaded+g.reads.Bytes, 0; errors.Is(err, errCold) {
		g.await(p, g.reads.wanted)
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
func (p *probe) reachedPlace() place {
	if p.cached != nil {
		return p.cached.place
	}
	return p.leaf.place
}

func (p *probe) forget() { p.root, p.leaf, p.cached, p.block = nil, nil, nil, nil }

func (p *probe) descend(ctx context.Context, reads *Reads) (err error) {
	if p.root == nil {
		if p.root, err = p.file.loadRoot(ctx, reads); err != nil {
			return err
		}
	}
	if p.leaf == nil {
		if p.leaf, err = p.root.loadLeaf(ctx, p.root.Seek(p.key), reads); err != nil {
			return err
		}
	}
	if p.cached != nil || p.filtered && !p.leaf.mayContain(p.hash) {
		return nil
	}
	if p.query != nil && p.leaf.mapped != nil { // there is nothing to fetch for its cursor
		return nil
	}
	p.blockAt = p.leaf.Seek(p.key)
	if p.block, p.cached = p.leaf.resident(p.blockAt); p.block != nil {
		return p.leaf.admitResident(ctx, p.blockAt, p.cached)
	}
	p.block, p.cached, err = p.leaf.loadBlock(ctx, p.blockAt, reads)
	return err
}

func (g *gatherer) await(p *probe, wanted place) {
	id, known := g.waitOf[wanted.address()]
	if !known && p.query != nil && wanted.isBlock() && wanted.file.layer.isOversize(wanted.footprint()) {
		if wanted.footprint() > g.spare { // it could leave the cache before its cursor came to it
			p.forget()
			return
		}
		g.spare -= wanted.footprint()
	}
	if !known {
		id = len(g.waits)
		g.waitOf[wanted.address()], g.waits = id, append(g.waits, wait{place: wanted})
		if wanted.isBlock() {
			if g.due[0] = append(g.due[0], id); p.walking {
				g.extras = p.leaf.appendPatch(g.extras, wanted.index)
			}
		} else {
			g.due[1] = append(g.due[1], id)
		}
	}
	g.waits[id].probes = append(g.waits[id].probes, p)
	if p.query == nil || !wanted.isBlock() {
		return
	}
	last := p.query.endIn(p.leaf.Keys)
	end, _ := p.leaf.spanEnd(wanted.index, last, min(p.leaf.firstSpanBytes(last), g.spare))
	g.extras = slices.Grow(g.extras, end-wanted.index)
	for i := wanted.index + 1; i < end; i++ {
		g.extras, g.spare = append(g.extras, want{place: p.leaf.child(i)}), g.spare-p.leaf.child(i).footprint()
		if p.leaf.children[i].Load() == nil {
			g.tally.noteAwaited(p.leaf.child(i))
		}
	}
}

// gatherStarts loads the first blocks that some cursors will need. They meet any error for themselves, in its turn.
func (v *Version) gatherStarts(ctx context.Context, probes []probe, tally *Tally) {
	if len(probes) > 1 {
		g := gatherer{spare: v.source.Cache.budget / 4, tally: tally}
		_ = g.run(ctx, probes)
	}
}
