package engine

import (
	"bytes"
	"context"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
)

// cursor walks the blocks of one run of files that fall within a query's range.
type cursor struct {
	files []file // not yet opened
	file  *file
	root  *root
	leaf  *leaf
	// leafAt and blockAt are positions in root and leaf. The range ends in endBlock, if leaf has that many.
	leafAt, blockAt, endBlock int
	seeking, ended            bool

	block    format.Block
	row, end int // the rows of block that are still to come
	reads    Reads

	// key is that of row, while cursors are being merged.
	key     cell.Row
	scratch []byte
}

func (c *cursor) reset(run []file, q *Query) {
	*c = cursor{files: filesFrom(run, q.encodedStart), seeking: true, reads: c.reads, key: c.key, scratch: c.scratch}
}

// nextBlock moves to the next block that has rows in range, and reports whether there is one.
func (c *cursor) nextBlock(ctx context.Context, q *Query) (ok bool, err error) {
	for !c.ended {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		if c.blockAt++; c.leaf == nil || c.blockAt == c.leaf.Len() {
			if ok, err = c.nextLeaf(ctx, q); err != nil {
				return false, err
			} else if !ok {
				break
			}
		}
		if c.block, err = c.file.loadBlock(ctx, c.leaf, c.blockAt, &c.reads); err != nil {
			return false, err
		}
		if c.seeking || c.blockAt == 0 {
			c.endBlock = q.seekEnd(c.leaf.Keys) // while the block's front is on its way
		}
		if c.row, c.end = 0, c.block.Rows(); c.seeking {
			c.row, c.seeking = c.block.Seek(q.Start), false
		}
		if c.blockAt >= c.endBlock {
			c.end, c.ended = q.seekEnd(c.block), true
		}
		if c.row < c.end {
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
	if c.leaf, err = c.file.loadLeaf(ctx, c.root, c.leafAt, &c.reads); err != nil {
		return false, err
	}
	if q.filtered {
		c.leaf.Filter.Prefetch(q.hash)
	}
	if c.blockAt = 0; c.seeking {
		c.blockAt = c.leaf.Keys.Seek(q.Start)
	}
	// The leaf's last key is not below the range. If the partition key is not here, it is not further on.
	return !q.filtered || c.leaf.Filter.MayContain(q.hash), nil
}

func (c *cursor) nextFile(ctx context.Context, q *Query) (ok bool, err error) {
	if err := c.intact(); err != nil || len(c.files) == 0 {
		return false, err
	}
	first := c.files[0].FirstKey
	if order := bytes.Compare(first[:min(len(first), len(q.encodedEnd))], q.encodedEnd); order > 0 || order == 0 && !q.ThroughEnd {
		return false, nil
	}
	next := &c.files[0]
	if c.root, err = next.loadRoot(ctx, &c.reads); err != nil {
		return false, err
	}
	if c.file, c.files, c.leafAt = next, c.files[1:], 0; c.seeking {
		c.leafAt = c.root.Keys.Seek(q.Start)
	}
	return true, nil
}

func (c *cursor) intact() error {
	if c.file == nil {
		return nil
	}
	return c.file.intact()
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

// byKey is a heap of cursors.
type byKey []*cursor

func (h byKey) Len() int           { return len(h) }
func (h byKey) Less(i, j int) bool { return cell.CompareRows(h[i].key, h[j].key) < 0 }
func (h byKey) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byKey) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *byKey) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
