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
	cursors int   // that share the scan's memory
	fetched int64 // bytes so far
	keep    *quota
	span    []*piece
	spanOf  place // its first block
	stream  *stream
}

func (c *cursor) stop() {
	if c.stream != nil {
		c.stream.stop()
	}
	c.ahead, c.block, c.reads.inflated = ahead{}, nil, nil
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
	if i := at - c.spanOf.index; c.spanOf.parent == leaf && i < len(c.span) {
		return c.span[i].block, c.span[i], nil
	}
	c.reads.waited = true
	last, cache := q.endIn(leaf.Keys), leaf.file.layer.source.Cache
	left := tieredBytes/int64(c.cursors) - c.fetched
	if left <= 0 {
		block, err := c.streamBlock(ctx, q, last)
		return block, nil, err
	}
	end, size := leaf.spanEnd(at, last, min(max(leaf.firstSpanBytes(last), (spanGrowth-1)*c.fetched), left))
	if c.fetched += size; c.keep == nil {
		c.keep = newQuota(cache.budget / 8 / int64(c.cursors))
	}
	// If a later block has failed, the scan first yields those before it, and may never get there.
	if c.span, err = leaf.fetchSpan(ctx, at, end, c.keep, &c.reads, c.span); len(c.span) == 0 {
		return nil, nil, err
	}
	c.spanOf = leaf.child(at)
	return c.span[0].block, c.span[0], nil
}

func (c *cursor) streamBlock(ctx context.Context, q *Query, last int) (format.Block, error) {
	at := c.leaf.child(c.blockAt)
	if c.stream == nil {
		c.stream, c.span = newStream(ctx, at.file.layer.source.Cache, c.cursors), nil
	}
	c.reads.how = sequential
	limit := int64(at.file.Root.Offset)
	if last < c.leaf.Len() {
		limit = c.leaf.Child(last).End()
	} else if last = q.endIn(c.root.Keys); last < c.root.Len() {
		limit = c.root.Child(last).End()
	}
	c.stream.advance(at.file, at.extent(), limit)
	stored, err := c.stream.read(at)
	if err != nil {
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
	l := c.files[0].layer
	for i := range min(len(c.files), gatheredFiles, l.gatherWidth()/c.cursors) {
		probes = q.appendProbe(probes, c.files[i:])
	}
	l.gatherStarts(ctx, probes)
}
