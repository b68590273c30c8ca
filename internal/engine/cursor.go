package engine

import (
	"context"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tiers"
)

// cursor walks the blocks of one track that fall within a query's range, in the query's direction.
type cursor struct {
	// row is the next of block's rows. The cursor moves by the query's step until it comes to end.
	row, end int
	block    format.Block
	// head has the words of row's key, and headText its first column if that is a string. keys has the rest. They are
	// kept only while cursors are being merged.
	head     rank
	headText []byte
	keys     keyWindow
	// span is its position among the spans of the batch that is being made, or noSpan.
	span int

	track
	version      *Version
	first, files []tiers.File // those that the query may need, and those not yet opened
	root, leaf   *tiers.Piece
	// leafAt and blockAt are positions in root and leaf, and each end is one step past the last to take.
	leafAt, leavesEnd  int
	blockAt, blocksEnd int
	blocks             int // met so far
	ended              bool
	// merged says that the query has other cursors. parked says that it has not loaded the block that it is at.
	merged, parked bool

	reads tiers.Reads
	tally *tally
	ahead
}

const noSpan = -1

func (c *cursor) rewind() {
	c.files = c.first
	c.root = nil
	c.leaf = nil
	c.block = nil
	c.row = 0
	c.end = 0
	c.span = noSpan
	c.blocks = 0
	c.ended = false
	c.parked = false
	c.reads.Access = tiers.Scattered
	c.reads.Waited = false
}

// isDormant reports whether a merged cursor has no block, and knows from an index only a key that its rows do not come
// before. nextBlock wakes it.
func (c *cursor) isDormant() bool { return c.block == nil }

// nextBlock moves to the next block that has rows in range, and reports whether there is one. A merged cursor parks
// before an oversize block, or the scan would hold one for each.
func (c *cursor) nextBlock(ctx context.Context, q *plan) (bool, error) {
	for !c.ended {
		if !c.parked {
			ok, err := c.nextPlace(ctx, q)
			if err != nil {
				return false, err
			}
			if !ok {
				break
			}
		}
		oversize := c.leaf.MayBeOversize(c.blockAt)
		if oversize && c.blockAt >= q.endIn(c.leaf.Keys) { // the leaf has its one key, which is past the range
			c.ended = !q.Reverse
			continue
		}
		c.parked = !c.parked && c.merged && oversize
		if c.parked {
			c.block = nil
			c.end = c.row
			return true, nil
		}
		if err := c.enterBlock(ctx, q); err != nil {
			return false, err
		}
		if c.row != c.end {
			return true, nil
		}
	}
	c.ended = true
	return false, c.intact()
}

// nextPlace moves to the next block, and does not load it.
func (c *cursor) nextPlace(ctx context.Context, q *plan) (bool, error) {
	if c.merged && c.block != nil && c.leaf.MayBeOversize(c.blockAt) {
		c.dropOversize()
	}
	c.blockAt += q.step
	if c.leaf != nil && c.blockAt != c.blocksEnd {
		return true, nil
	}
	for {
		ok, err := c.nextLeaf(ctx, q)
		if !ok {
			return false, err
		}
		if c.asksFilter(q) && !c.leaf.MayContain(q.hash) {
			// The leaf's last key is not below the range. If the partition key is not here, it is not further on.
			if !q.Reverse {
				return false, nil
			}
		} else if !q.Reverse || c.blockAt > c.blocksEnd {
			return true, nil
		}
	}
}

// asksFilter reports whether the leaf's filter is worth asking. While queries keep finding rows, a lone cursor goes
// straight to a block that it can read in place, as a lookup does.
func (c *cursor) asksFilter(q *plan) bool {
	return q.filtered && (q.hits < trustedHits || c.merged || c.leaf.Mapped == nil || c.leaf.MayHaveLarge)
}

func (c *cursor) enterBlock(ctx context.Context, q *plan) (err error) {
	var cached *tiers.Piece
	c.block, cached = c.leaf.Resident(c.blockAt)
	if c.block == nil {
		c.block, cached, err = c.loadBlock(ctx, q)
	} else if c.leaf.MayHaveLarge {
		err = c.leaf.AdmitResident(ctx, c.blockAt, cached)
	}
	if err == nil && c.merged && (cached != nil || c.reads.Inflated != nil) {
		err = c.holdBlock(ctx)
	}
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	from, to := q.rowsIn(c.block, c.blocks == 0 || q.Reverse)
	c.tally.countBlock(c, from, to)
	if cached != nil {
		cached.Heat.Touch(from)
		cached.ShareBlock()
	}
	c.blocks++
	if q.Reverse {
		c.row = to - 1
		c.end = from - 1
		c.ended = from > 0
	} else {
		c.row = from
		c.end = to
		c.ended = to < c.block.Rows()
	}
	if q.shared == q.keys && from < to { // it has found the one key
		c.ended = true
	}
	if next := c.blockAt + q.step; c.blocks <= 2 && !c.ended && next != c.blocksEnd {
		c.leaf.Resident(next) // starts loading its front; the processor foresees the later ones
	}
	return nil
}

// Going forwards, a cursor learns from its blocks that the range has ended. In reverse it asks the indexes, which have
// the last key under each child, and so saves loading a block that ends before the range.
func (q *plan) childrenEnd(node *tiers.Piece) int {
	if q.Reverse {
		return node.Seek(q.Start) - 1
	}
	return node.Len()
}

func (c *cursor) nextLeaf(ctx context.Context, q *plan) (ok bool, err error) {
	c.leafAt += q.step
	for c.root == nil || c.leafAt == c.leavesEnd {
		ok, err = c.nextFile(ctx, q)
		if !ok {
			return false, err
		}
	}
	if c.leaf, err = c.loadLeaf(ctx); err != nil {
		return false, err
	}
	if c.asksFilter(q) {
		c.leaf.Filter.Prefetch(q.hash)
	}
	c.blockAt = 0
	if c.blocks == 0 || q.Reverse {
		c.blockAt = q.firstChild(c.leaf)
	}
	c.blocksEnd = q.childrenEnd(c.leaf)
	if q.Reverse && c.blocksEnd == c.leaf.Len()-1 {
		return false, c.leaf.ErrLastKey()
	}
	if c.blocks > 0 {
		c.checkAhead(q)
		c.askForNextLeaf(ctx, q)
	}
	return true, nil
}

func (c *cursor) nextFile(ctx context.Context, q *plan) (ok bool, err error) {
	if c.root != nil {
		c.files = q.skipFiles(c.files)
	}
	if err := c.intact(); err != nil || len(c.files) == 0 {
		return false, err
	}
	next := q.nextFile(c.files)
	if c.fetched > 0 && next.LoadedRoot.Load() == nil {
		c.gatherFiles(ctx, q)
	}
	if c.root, err = next.LoadRoot(ctx, &c.reads); err != nil {
		return false, err
	}
	c.files = q.laterFiles(c.files)
	c.leafAt = 0
	if c.blocks == 0 || q.Reverse {
		c.leafAt = q.firstChild(c.root)
	}
	c.leavesEnd = q.childrenEnd(c.root)
	// The range index has promised a key that is not below the range.
	if c.leafAt == c.root.Len() || c.leavesEnd == c.root.Len()-1 {
		return false, c.root.ErrLastKey()
	}
	if q.Reverse {
		c.leafAt = max(c.leafAt, c.leavesEnd) // the range may be empty
	}
	return true, nil
}

func (c *cursor) intact() error {
	if c.root == nil {
		return nil
	}
	return c.root.Intact()
}
