package engine

import (
	"context"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tiers"
)

const (
	// A mapped scan reads this many blocks as a lookup would. Only one that goes on past them is likely to be long.
	scatteredBlocks = 4
	// gatheredFiles are opened together, so that small files do not cost their round trips in turn.
	gatheredFiles = 32
	// wantedUnit rounds the estimate of where a limit will be reached, or each small change in it would be a request.
	wantedUnit = 128 << 10
)

// ahead is what a cursor has fetched, or is fetching, before it needs it.
type ahead struct {
	cursors int   // it has the scan's memory divided by this
	fetched int64 // bytes so far
	keep    *tiers.Quota
	// lastSpan is the blocks that it last waited for, and spanPieces has those that came.
	lastSpan   tiers.Span
	spanPieces []*tiers.Piece
	stream     *tiers.Stream
	checker    *checker
	// inBulk says that all the range will be read, going forwards.
	inBulk bool
	// heldSpan is for spanPieces, and heldBlock for the block of a merged cursor.
	heldSpan, heldBlock tiers.Holding
}

func (c *cursor) stop() {
	if c.stream != nil {
		c.stream.Stop()
	}
	if c.checker != nil {
		c.checker.stop()
	}
	c.heldSpan.Release()
	c.heldBlock.Release()
	c.ahead = ahead{}
	c.root = nil
	c.leaf = nil
	c.block = nil
	c.reads.Inflated = nil
}

// holdBlock claims the room for a merged cursor's blocks. Those of one size are claimed once.
func (c *cursor) holdBlock(ctx context.Context) error {
	// One oversize block is held at a time, and that has been admitted.
	bytes := min(int64(len(c.block)), max(int64(c.Index.BlockSize), tiers.LargeBlockBytes))
	if bytes <= c.heldBlock.Bytes {
		return nil
	}
	return c.heldBlock.Resize(ctx, bytes, false)
}

// dropOversize lets go of the memory that the current block has taken, if that is oversize.
func (c *cursor) dropOversize() {
	if c.IsOversize(int64(cap(c.reads.Inflated))) {
		c.reads.Inflated = nil
	}
	e := c.leaf.Child(c.blockAt).Extent
	if !c.IsOversize(int64(e.Length)) {
		return
	}
	if len(c.spanPieces) == 1 {
		c.dropSpan()
	}
	if c.stream != nil {
		c.stream.DropThrough(e)
	}
}

func (c *cursor) dropSpan() {
	c.spanPieces = nil
	c.heldSpan.Release()
}

// loadBlock gets the current block, which is not resident. It is lent until the cursor moves on.
func (c *cursor) loadBlock(ctx context.Context, q *plan) (_ format.Block, cached *tiers.Piece, err error) {
	leaf, at := c.leaf, c.blockAt
	if leaf.Mapped != nil {
		c.reads.Access = tiers.Access(c.blocks >= scatteredBlocks)
	}
	if leaf.Mapped != nil || c.reads.Later || at >= leaf.Len() {
		return leaf.LoadBlock(ctx, at, &c.reads)
	}
	if c.spanned(at) == nil {
		if err := tiers.AdmitBlock(ctx, leaf.PlaceOf(at).Footprint()); err != nil {
			return nil, nil, err
		}
		left := tiers.TieredBytes/int64(c.cursors) - c.fetched
		if left <= 0 {
			block, err := c.streamBlock(ctx, q)
			return block, nil, err
		}
		if err := c.loadSpan(ctx, q, left); err != nil {
			return nil, nil, err
		}
	}
	if cached, err = c.spanned(at).Inflated(ctx, c.keep); err != nil {
		return nil, nil, err
	}
	return cached.Block, cached, nil
}

// loadSpan fetches the current block, and those that come next within a limit.
func (c *cursor) loadSpan(ctx context.Context, q *plan, left int64) (err error) {
	span := q.span(c.leaf, c.blockAt, c.fetched, left)
	// The block itself has been admitted, and the scan can do without the rest.
	if c.heldSpan.Resize(ctx, span.Bytes-span.Place(0).Footprint(), true) != nil {
		span = q.span(c.leaf, c.blockAt, 0, 0)
	}
	c.tally.noteReadAhead(span)
	c.fetched += span.Bytes
	if c.keep == nil {
		c.keep = tiers.NewQuota(c.Source.Cache.Budget() / 8 / int64(c.cursors))
	}
	c.lastSpan = span
	c.spanPieces, err = span.Fetch(ctx, c.keep, &c.reads, c.spanPieces)
	if len(c.spanPieces) > 0 { // if a later block has failed, the scan first yields these, and may never get there
		return nil
	}
	return err
}

// spanned returns the current leaf's i-th block if the last span has it.
func (c *cursor) spanned(i int) *tiers.Piece {
	at := (i - c.lastSpan.First) * c.lastSpan.Step
	if c.lastSpan.Leaf != c.leaf || at < 0 || at >= len(c.spanPieces) {
		return nil
	}
	return c.spanPieces[at]
}

// streamAhead asks for what follows the blocks that are at hand, and has the cursor stream from now on.
func (c *cursor) streamAhead(ctx context.Context, q *plan) {
	if c.stream != nil || c.leaf == nil || c.leaf.Mapped != nil || c.ended {
		return
	}
	c.fetched = tiers.TieredBytes
	next := c.blockAt + q.step
	if c.parked {
		next = c.blockAt
	}
	for next != c.blocksEnd && (c.spanned(next) != nil || c.leaf.Children[next].Load() != nil) {
		next += q.step
	}
	var from int64
	switch {
	case next < 0:
		from = int64(c.leaf.Offset(0))
	case q.Reverse:
		from = c.leaf.Child(next).End()
	case next < c.leaf.Len():
		from = int64(c.leaf.Offset(next))
	default:
		from = c.root.Child(c.leafAt).End()
	}
	_ = c.streamFrom(ctx, q, format.Extent{Offset: uint32(from)}) // if it is refused, it asks again when it must
}

// readInBulk has a cursor that has been opened read ahead as far as it ever will, and not a little more each time.
func (c *cursor) readInBulk(ctx context.Context, q *plan) {
	c.streamAhead(ctx, q)
	c.inBulk = c.stream != nil
	c.askForNextLeaf(ctx, q)
}

// askForNextLeaf fetches the leaf after this one, if the stream will not come to it in time: it follows its blocks.
func (c *cursor) askForNextLeaf(ctx context.Context, q *plan) {
	if !c.inBulk {
		return
	}
	next := c.leafAt + 1
	last, _ := q.lastChild(c.root)
	if next <= last && c.root.Child(next).End()-c.root.Child(c.leafAt).End() > c.stream.Window()/2 {
		// The cursor meets any error for itself.
		_ = c.Request(ctx, []tiers.Want{{Place: c.root.PlaceOf(next), IsAwaited: true}})
	}
}

// streamFrom moves the stream to an extent of the current file.
func (c *cursor) streamFrom(ctx context.Context, q *plan, e format.Extent) (err error) {
	if c.stream == nil {
		if c.stream, err = tiers.NewStream(ctx, c.Layer, c.cursors, q.Reverse); err != nil {
			return err
		}
	}
	wanted := q.blocksWanted(c.leaf, c.blockAt) * int64(c.leaf.Child(c.blockAt).Length)
	if q.Reverse {
		c.stream.Advance(c.leaf.File, e, max(c.rangeStartOffset(), (e.End()-wanted)/wantedUnit*wantedUnit))
	} else {
		c.stream.Advance(c.leaf.File, e, min(c.rangeEndOffset(q), ((int64(e.Offset)+wanted)/wantedUnit+1)*wantedUnit))
	}
	return nil
}

// rangeEndOffset returns how far into the current file the range may go.
func (c *cursor) rangeEndOffset(q *plan) int64 {
	for _, node := range [...]*tiers.Piece{c.leaf, c.root} {
		if last, ends := q.lastChild(node); ends {
			return node.Child(last).End()
		}
	}
	return int64(c.leaf.File.Root.Offset)
}

// rangeStartOffset is rangeEndOffset in reverse. A leaf follows its blocks, and so precedes those of the next.
func (c *cursor) rangeStartOffset() int64 {
	switch {
	case c.blocksEnd >= 0:
		return int64(c.leaf.Offset(c.blocksEnd + 1))
	case c.leavesEnd >= 0:
		return c.root.Child(c.leavesEnd).End()
	default:
		return 0
	}
}

func (c *cursor) streamBlock(ctx context.Context, q *plan) (format.Block, error) {
	at := c.leaf.PlaceOf(c.blockAt)
	c.dropSpan()
	c.reads.Access = tiers.Sequential
	c.reads.Waited = true
	if err := c.streamFrom(ctx, q, at.Extent()); err != nil {
		return nil, err
	}
	return c.stream.ReadBlock(ctx, at, &c.reads)
}

// loadLeaf gets the current leaf. It lies between blocks, so a stream often has it.
func (c *cursor) loadLeaf(ctx context.Context) (*tiers.Piece, error) {
	at := c.root.PlaceOf(c.leafAt)
	if c.stream == nil || c.root.Mapped != nil || c.root.Children[c.leafAt].Load() != nil || !c.stream.Covers(at) {
		return c.root.LoadLeaf(ctx, c.leafAt, &c.reads)
	}
	return c.stream.ReadLeaf(at)
}

func (c *cursor) gatherFiles(ctx context.Context, q *plan) {
	var probes []probe
	width := min(gatheredFiles, c.version.gatherWidth()/c.cursors)
	var rows int
	for files := c.files; len(files) > 0 && len(probes) < width && rows-q.dropped < q.left; {
		probes = append(probes, q.probe(q.nextFile(files)))
		rows += int(q.nextFile(files).Rows)
		files = q.skipFiles(q.laterFiles(files))
	}
	c.version.gatherStarts(ctx, probes, c.tally)
}
