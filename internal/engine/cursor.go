package engine

import (
	"context"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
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
}

// nextBlock moves to the next block that has rows in range, and reports whether there is one.
func (c *cursor) nextBlock(ctx context.Context, q *Query) (ok bool, err error) {
	for !c.ended {
		if c.blockAt++; c.leaf == nil || c.blockAt == c.leaf.Len() {
			if ok, err = c.nextLeaf(ctx, q); err != nil {
				return false, err
			} else if !ok {
				break
			}
		}
		var cached *piece
		if c.block, cached = c.leaf.resident(c.blockAt); c.block == nil {
			if c.block, cached, err = c.loadBlock(ctx, q); err != nil {
				return false, err
			}
		}
		if err := ctx.Err(); err != nil {
			return false, err
		}
		c.tally.count(c.leaf, &c.reads)
		if c.row, c.end = q.rowsIn(c.block, c.blocks == 0); cached != nil {
			cached.heat.touch(c.row)
		}
		if c.blocks, c.ended = c.blocks+1, c.end < c.block.Rows(); c.row < c.end {
			return true, nil
		}
	}
	c.ended = true
	return false, c.intact()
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
	c.scratch = c.block.Row(c.row, c.key, c.scratch[:0])
	return c.intact()
}

// byKey is a heap of cursors. Of those at one key, the newest is the least.
type byKey []*cursor

func (h byKey) Len() int      { return len(h) }
func (h byKey) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *byKey) Push(c any)   { *h = append(*h, c.(*cursor)) }

func (h byKey) Less(i, j int) bool {
	order := cell.CompareRows(h[i].key, h[j].key)
	return order < 0 || order == 0 && h[i].age < h[j].age
}

func (h *byKey) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
