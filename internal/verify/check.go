package verify

import (
	"bytes"
	"cmp"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
)

// check is the job of checking a stretch. Its memory serves one stretch after another.
type check struct {
	stretch *stretch
	found   totals
	err     error

	// lastKey is the encoded key of the row before the block that is being checked. It is empty at the start of a file.
	lastKey           []byte
	rows              blockRows
	indexKey          cell.Row
	encoded           []byte
	scratch, inflated []byte
}

// Work checks the blocks.
func (c *check) Work() {
	f := c.stretch.file
	c.found = newTotals(f.layer.Schema)
	c.indexKey = make(cell.Row, len(f.layer.Schema.Key))
	c.err = nil
	for i, p := range c.stretch.blocks {
		if i == 0 {
			c.lastKey = c.keyBefore(p, c.lastKey[:0])
		}
		if err := c.checkBlock(p); err != nil {
			c.err = f.explain(err, int64(p.leaf.Offset(p.at)))
			return
		}
	}
}

// Finish adds the stretch to its file, and checks the file if that is the end of it.
func (c *check) Finish() error {
	s, f := c.stretch, c.stretch.file
	defer s.release()
	if c.err != nil {
		return c.err
	}
	f.found.add(&c.found)
	f.crc = format.Checksum(f.crc, s.bytes(s.from, s.to))
	if !s.isLast() {
		return nil
	}
	lastKey := c.appendIndexKey(nil, &f.root, f.root.Len()-1)
	if err := cmp.Or(f.checkTotals(s.bytes(f.Root.End(), s.to), lastKey), s.endErr); err != nil {
		return f.explain(err, f.Root.End())
	}
	return f.layer.addFile(f)
}

// keyBefore takes the key before a block from the indexes. If they have it wrong, that is an earlier stretch's fault.
func (c *check) keyBefore(p place, dst []byte) []byte {
	switch {
	case p.at > 0:
		return c.appendIndexKey(dst, &p.leaf.Node, p.at-1)
	case p.leaf.at > 0:
		return c.appendIndexKey(dst, &p.leaf.file.root, p.leaf.at-1)
	default:
		return dst
	}
}

func (c *check) appendIndexKey(dst []byte, node *format.Node, child int) []byte {
	c.scratch = node.Keys.Row(child, c.indexKey, c.scratch[:0])
	return key.Append(dst, c.indexKey, c.stretch.file.layer.Schema.Key)
}

// checkBlock checks a block and its entry in its leaf and, after the leaf's last, the leaf and its entry in the root.
func (c *check) checkBlock(p place) error {
	l := p.leaf
	child := l.Child(p.at)
	stored := c.stretch.bytes(int64(child.Offset), child.End())
	if err := child.Check(stored); err != nil {
		return err
	}
	block, err := format.ParseBlock(stored, int(child.Count), l.file.layer.Schema, &c.inflated)
	if err != nil {
		return err
	}
	if c.lastKey, err = c.rows.check(block, p, c.lastKey, &c.found); err != nil {
		return err
	}
	if err := c.checkIndexKey(&l.Node, p.at); err != nil || p.at < l.Len()-1 {
		return err
	}
	if l.dead != l.countDeadRows() {
		return errs.Corrupt("a leaf marks as dead a row that it does not have")
	}
	return c.checkIndexKey(&l.file.root, l.at)
}

// checkIndexKey checks that a node holds the last key of the child that has just been read.
func (c *check) checkIndexKey(node *format.Node, child int) error {
	c.encoded = c.appendIndexKey(c.encoded[:0], node, child)
	if !bytes.Equal(c.encoded, c.lastKey) {
		return errs.Corrupt("an index does not hold its child's last key")
	}
	return node.Keys.CheckHeads(len(c.indexKey), child)
}

// countDeadRows asks for each row of the leaf's blocks, as a read would.
func (l *leaf) countDeadRows() (dead int64) {
	for at := 0; l.Dead != nil && at < l.Len(); at++ {
		for row := range int(l.Child(at).Count) {
			if l.Dead.Has(at, row) {
				dead++
			}
		}
	}
	return dead
}
