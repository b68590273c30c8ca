package engine

import (
	"context"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
)

// cursor walks the blocks of one run of files that fall within a query's range.
type cursor struct {
	track
	version         *Version
	first, files    []file // those from the first that the query may need, and those not yet opened
	root, leaf      *piece
	leafAt, blockAt int // positions in root and leaf
	blocks          int // met so far
	ended           bool
	// merged says that the query has other cursors. parked says that it has not loaded the block that it is at.
	merged, parked bool

	block    format.Block
	row, end int // the rows of block that are still to come
	reads    Reads
	tally    *Tally
	ahead

	// key is that of row, while cursors are being merged.
	key     cell.Row
	scratch []byte
}

func (c *cursor) rewind() {
	c.files, c.root, c.leaf, c.blocks, c.ended, c.reads.how = c.first, nil, nil, 0, false, scattered
	c.block, c.row, c.end, c.parked, c.reads.waited = nil, 0, 0, false, false
}

// isDormant reports whether a merged cursor has only its next key, from an index. nextBlock then loads the row.
func (c *cursor) isDormant() bool { return c.block == nil }

// nextBlock moves to the next block that has rows in range, and reports whether there is one. A merged cursor parks
// before an oversize block, or the scan would hold one for each.
func (c *cursor) nextBlock(ctx context.Context, q *Query) (ok bool, err error) {
	for !c.ended {
		if !c.parked {
			if ok, err = c.nextPlace(ctx, q); err != nil {
				return false, err
			} else if !ok {
				break
			}
		}
		oversize := c.leaf.mayBeOversize(c.blockAt)
		if oversize && c.blockAt >= q.endIn(c.leaf.Keys) { // the leaf has its one key, which is past the range
			break
		}
		c.parked = !c.parked && c.merged && oversize
		if c.parked {
			c.block, c.row, c.end = nil, 0, 0
			return true, nil
		}
		if err := c.enterBlock(ctx, q); err != nil {
			return false, err
		}
		if c.row < c.end {
			return true, nil
		}
	}
	c.ended = true
	return false, c.intact()
}

// nextPlace moves to the next block, and does not load it.
func (c *cursor) nextPlace(ctx context.Context, q *Query) (bool, error) {
	if c.merged && c.block != nil && c.leaf.mayBeOversize(c.blockAt) {
		c.dropOversize()
	}
	c.blockAt++
	if c.leaf == nil || c.blockAt == c.leaf.Len() {
		return c.nextLeaf(ctx, q)
	}
	return true, nil
}

func (c *cursor) enterBlock(ctx context.Context, q *Query) (err error) {
	var cached *piece
	c.block, cached = c.leaf.resident(c.blockAt)
	if c.block == nil {
		c.block, cached, err = c.loadBlock(ctx, q)
	} else if c.leaf.mayHaveLarge {
		err = c.leaf.admitResident(ctx, c.blockAt, cached)
	}
	if err == nil && c.merged && (cached != nil || c.reads.inflated != nil) {
		err = c.holdBlock(ctx)
	}
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	c.row, c.end = q.rowsIn(c.block, c.blocks == 0)
	c.tally.countBlock(c)
	if cached != nil {
		cached.heat.touch(c.row)
	}
	foundWholeKey := q.shared == q.keys && c.row < c.end
	c.blocks, c.ended = c.blocks+1, c.end < c.block.Rows() || foundWholeKey
	return nil
}

func (c *cursor) nextLeaf(ctx context.Context, q *Query) (ok bool, err error) {
	if c.leafAt++; c.root == nil || c.leafAt == c.root.Len() {
		if ok, err = c.nextFile(ctx, q); !ok {
			return false, err
		}
	}
	if c.leaf, err = c.loadLeaf(ctx); err != nil {
		return false, err
	}
	if q.filtered {
		c.leaf.Filter.Prefetch(q.hash)
	}
	if c.blockAt = 0; c.blocks == 0 {
		c.blockAt = c.leaf.Seek(q.Start)
	}
	// The leaf's last key is not below the range. If the partition key is not here, it is not further on.
	return !q.filtered || c.leaf.mayContain(q.hash), nil
}

func (c *cursor) nextFile(ctx context.Context, q *Query) (ok bool, err error) {
	if c.root != nil {
		c.files = q.skipFiles(c.files)
	}
	if err := c.intact(); err != nil || len(c.files) == 0 {
		return false, err
	}
	next := &c.files[0]
	if c.fetched > 0 && next.root.Load() == nil {
		c.gatherFiles(ctx, q)
	}
	if c.root, err = next.loadRoot(ctx, &c.reads); err != nil {
		return false, err
	}
	if c.files, c.leafAt = c.files[1:], 0; c.blocks == 0 {
		c.leafAt = c.root.Seek(q.Start)
	}
	return true, nil
}

func (c *cursor) intact() error {
	if c.root == nil {
		return nil
	}
	return c.root.intact()
}

// readKey copies or borrows the current row's key. Another cursor's rows may come next, and they stand only if
// this key, and the rows that were passed over before it, came from an intact file.
func (c *cursor) readKey(columns int) error {
	if len(c.key) != columns {
		c.key = make(cell.Row, columns)
	}
	switch {
	case c.parked:
		c.scratch = c.leaf.Keys.Row(c.blockAt, c.key, c.scratch[:0])
	case c.block != nil:
		c.scratch = c.block.Row(c.row, c.key, c.scratch[:0])
	case !key.Decode(c.key, c.first[0].FirstKey, c.index.Schema.Key):
		return errs.Corrupt("the first key that is recorded for %s is not a key", c.first[0].path())
	}
	return c.intact()
}

// byKey is a heap of cursors. Of those at one key, the newest is the least.
type byKey []*cursor

func (h byKey) Len() int      { return len(h) }
func (h byKey) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *byKey) Push(c any)   { *h = append(*h, c.(*cursor)) }

func (h byKey) Less(i, j int) bool { return compareCursors(h[i], h[j]) < 0 }

func compareCursors(a, b *cursor) int {
	if order := cell.CompareRows(a.key, b.key); order != 0 {
		return order
	}
	return a.age - b.age
}

func (h *byKey) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
