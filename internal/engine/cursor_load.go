package engine

import (
	"bytes"
	"context"

	"github.com/cistern/cistern/internal/format"
)

const (
	// A mapped scan reads this many blocks as a lookup would. Only one that goes on past them is likely to be long.
	scatteredBlocks = 4
	// gatheredFiles are opened together, so that small files do not cost three round trips each.
	gatheredFiles = 32
)

// ahead is what a cursor has fetched, or is fetching, before it needs it.
type ahead struct {
	cursors int   // it has the scan's memory divided by this
	fetched int64 // bytes so far
	keep    *quota
	span    []*piece
	spanOf  place // its first block
	stream  *stream
	// heldSpan is for span, and heldBlock for the block of a merged cursor.
	heldSpan, heldBlock holding
}

func (c *cursor) stop() {
	if c.stream != nil {
		c.stream.stop()
	}
	c.heldSpan.release()
	c.heldBlock.release()
	c.ahead, c.root, c.leaf, c.block, c.reads.inflated = ahead{}, nil, nil, nil, nil
	clear(c.key)
}

// holdBlock claims the room for a merged cursor's blocks. Those of one size are claimed once.
func (c *cursor) holdBlock(ctx context.Context) error {
	bytes := min(int64(len(c.block)), max(int64(c.index.BlockSize), largeBlockBytes)) // one oversize block is held at a time
	if bytes <= c.heldBlock.bytes {
		return nil
	}
	return c.heldBlock.resize(ctx, bytes, false)
}

// dropOversize lets go of the memory that the current block has taken, if that is oversize.
func (c *cursor) dropOversize() {
	if c.isOversize(int64(cap(c.reads.inflated))) {
		c.reads.inflated = nil
	}
	e := c.leaf.Child(c.blockAt).Extent
	if !c.isOversize(int64(e.Length)) {
		return
	}
	if len(c.span) == 1 {
		c.dropSpan()
	}
	if c.stream != nil {
		c.stream.dropBefore(e.End())
	}
}

func (c *cursor) dropSpan() {
	c.span = nil
	c.heldSpan.release()
}

// loadBlock gets the current block, which is not resident. It is lent until the cursor moves on.
func (c *cursor) loadBlock(ctx context.Context, q *Query) (_ format.Block, cached *piece, err error) {
	leaf, at := c.leaf, c.blockAt
	if leaf.mapped != nil {
		c.reads.how = access(c.blocks >= scatteredBlocks)
	}
	if leaf.mapped != nil || c.reads.later || at >= leaf.Len() {
		return leaf.loadBlock(ctx, at, &c.reads)
	}
	if c.spanned(at) == nil {
		if err := admitBlock(ctx, leaf.child(at).footprint()); err != nil {
			return nil, nil, err
		}
		left := tieredBytes/int64(c.cursors) - c.fetched
		if left <= 0 {
			block, err := c.streamBlock(ctx, q)
			return block, nil, err
		}
		if err := c.loadSpan(ctx, q, left); err != nil {
			return nil, nil, err
		}
	}
	if cached, err = c.spanned(at).inflated(ctx, c.keep); err != nil {
		return nil, nil, err
	}
	return cached.block, cached, nil
}

// loadSpan fetches the current block, and those after it within a limit.
func (c *cursor) loadSpan(ctx context.Context, q *Query, left int64) (err error) {
	leaf, at := c.leaf, c.blockAt
	last, cache := q.endIn(leaf.Keys), leaf.file.layer.source.Cache
	end, size := leaf.spanEnd(at, last, min(max(leaf.firstSpanBytes(last), (spanGrowth-1)*c.fetched), left))
	// The block itself has been admitted, and the scan can do without the rest.
	if c.heldSpan.resize(ctx, size-leaf.child(at).footprint(), true) != nil {
		end, size = leaf.spanEnd(at, last, 0)
	}
	for i := at + 1; i < end; i++ {
		if leaf.children[i].Load() == nil {
			c.tally.noteAwaited(leaf.child(i))
		}
	}
	if c.fetched += size; c.keep == nil {
		c.keep = newQuota(cache.budget / 8 / int64(c.cursors))
	}
	// If a later block has failed, the scan first yields those before it, and may never get there.
	if c.span, err = leaf.fetchSpan(ctx, at, end, c.keep, &c.reads, c.span); len(c.span) == 0 {
		return err
	}
	c.spanOf = leaf.child(at)
	return nil
}

// spanned returns the current leaf's i-th block if the last span has it.
func (c *cursor) spanned(i int) *piece {
	if i -= c.spanOf.index; c.spanOf.parent != c.leaf || i >= len(c.span) {
		return nil
	}
	return c.span[i]
}

// streamAhead asks for what follows the blocks that are at hand, and has the cursor stream from now on.
func (c *cursor) streamAhead(ctx context.Context, q *Query) {
	if c.stream != nil || c.leaf == nil || c.leaf.mapped != nil || c.ended {
		return
	}
	c.fetched = tieredBytes
	next := c.blockAt + 1
	if c.parked {
		next = c.blockAt
	}
	for next < c.leaf.Len() && (c.spanned(next) != nil || c.leaf.children[next].Load() != nil) {
		next++
	}
	from := c.root.Child(c.leafAt).End()
	if next < c.leaf.Len() {
		from = int64(c.leaf.Offset(next))
	}
	_ = c.streamFrom(ctx, q, format.Extent{Offset: uint32(from)}) // if it is refused, it asks again when it must
}

// streamFrom moves the stream to an extent of the current file. It reads no further than the range may go.
func (c *cursor) streamFrom(ctx context.Context, q *Query, e format.Extent) (err error) {
	f := c.leaf.file
	if c.stream == nil {
		if c.stream, err = newStream(ctx, f.layer, c.cursors); err != nil {
			return err
		}
	}
	limit := int64(f.Root.Offset)
	if last := q.endIn(c.leaf.Keys); last < c.leaf.Len() {
		limit = c.leaf.Child(last).End()
	} else if last = q.endIn(c.root.Keys); last < c.root.Len() {
		limit = c.root.Child(last).End()
	}
	c.stream.advance(f, e, limit)
	return nil
}

func (c *cursor) streamBlock(ctx context.Context, q *Query) (format.Block, error) {
	at := c.leaf.child(c.blockAt)
	c.dropSpan()
	c.reads.how, c.reads.waited = sequential, true
	if err := c.streamFrom(ctx, q, at.extent()); err != nil {
		return nil, err
	}
	stored, err := c.stream.read(at)
	if err != nil {
		return nil, err
	}
	if err := admitBlock(ctx, format.RawLength(stored)); err != nil {
		return nil, err
	}
	block, err := format.ParseBlock(stored, int(c.leaf.Child(at.index).Count), at.file.layer.index.Schema, &c.reads.inflated)
	return block, at.explain(err)
}

// loadLeaf gets the current leaf. It follows its blocks, so a stream often has it.
func (c *cursor) loadLeaf(ctx context.Context) (*piece, error) {
	at := c.root.child(c.leafAt)
	if c.stream == nil || c.root.mapped != nil || c.leafAt >= c.root.Len() || at.home().Load() != nil || !c.stream.covers(at) {
		return c.root.loadLeaf(ctx, c.leafAt, &c.reads)
	}
	data, err := c.stream.read(at)
	if err != nil {
		return nil, err
	}
	return at.parse(bytes.Clone(data), nil)
}

func (c *cursor) gatherFiles(ctx context.Context, q *Query) {
	var probes []probe
	width := min(gatheredFiles, c.version.gatherWidth()/c.cursors)
	for files := c.files; len(files) > 0 && len(probes) < width; files = q.skipFiles(files[1:]) {
		probes = append(probes, q.probe(&files[0]))
	}
	c.version.gatherStarts(ctx, probes, c.tally)
}
