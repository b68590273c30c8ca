package engine

import (
	"bytes"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/schema"
)

// hotSet is the encoded keys that stand for what a version has been reading. Keys, unlike blocks, mean the same in
// a version with other files and another partitioning.
type hotSet struct {
	// read has a key that was read from each block, by the block's uses.
	read [tiers.MaxUses + 1][][]byte
	// ends has the first and last keys of the blocks that were used again, since in the new version their rows
	// may straddle two.
	ends [tiers.MaxUses + 1][][]byte
	// rows has the keys of the kept rows that were used again, by their uses, and rowBytes is the size of those rows.
	rows     [tiers.MaxRowUses + 1][][]byte
	rowBytes int64

	columns []schema.Column
	limit   int
	row     cell.Row
	scratch []byte
}

// newHotSet returns a set with at most limit blocks for each number of uses.
func newHotSet(columns []schema.Column, limit int) *hotSet {
	return &hotSet{columns: columns, limit: limit, row: make(cell.Row, len(columns))}
}

const (
	// The copies of the rows' keys are outside the cache, so they may take only this part of the size that the rows may.
	copiedKeysShare  = 4
	sliceHeaderBytes = 24
)

// collectRows takes the keys of the most used rows, within a number and a size. It copies them: each would otherwise
// hold on to a whole segment of rows after the cache had let that go.
func (h *hotSet) collectRows(levels []level, rows int, room int64) {
	keyRoom := room / copiedKeysShare
	for uses := tiers.MaxRowUses; uses > 0; uses-- {
		for _, l := range levels {
			for encoded, answer := range l.Kept.Used(uses) {
				if rows == 0 || h.rowBytes >= room || keyRoom <= 0 {
					return
				}
				if answer.IsStored() {
					h.rows[uses] = append(h.rows[uses], bytes.Clone(encoded))
					keyRoom -= int64(sliceHeaderBytes + len(encoded))
					h.rowBytes += int64(len(encoded) + len(answer))
					rows--
				}
			}
		}
	}
}

func (h *hotSet) collectBlocks(levels []level) {
	for _, l := range levels {
		h.collectLayer(l.Layer)
	}
}

func (h *hotSet) collectLayer(l *tiers.Layer) {
	for i := range l.Files {
		if root := l.Files[i].LoadedRoot.Load(); root != nil {
			for j := range root.Children {
				if leaf := root.Children[j].Load(); leaf != nil {
					h.collectLeaf(leaf)
				}
			}
		}
	}
}

func (h *hotSet) collectLeaf(leaf *tiers.Piece) {
	if leaf.Children == nil && len(h.read[0]) == h.limit { // a stream swaps often, and a mapped table may be vast
		return
	}
	blocks := 0
	for i := range leaf.Len() {
		if h.collectBlock(leaf, i) {
			blocks++
		}
	}
	if _, uses, _ := leaf.Heat.Get(); blocks == 0 && uses > 0 { // its filter has been answering
		h.add(&h.read[uses], leaf.Keys, leaf.Len()/2)
	}
}

// collectBlock reports whether a leaf's i-th block has been read.
func (h *hotSet) collectBlock(leaf *tiers.Piece, i int) bool {
	block, cached := leaf.Resident(i)
	if block == nil {
		return false
	}
	if cached == nil { // all that is known of a mapped block is that it has been read, and the leaf has a key
		h.add(&h.read[0], leaf.Keys, i)
		return true
	}
	row, uses, used := cached.Heat.Get()
	if used {
		h.add(&h.read[uses], block, row)
	}
	if uses > 0 {
		h.add(&h.ends[uses], block, 0)
		h.add(&h.ends[uses], block, block.Rows()-1)
	}
	return used
}

func (h *hotSet) add(keys *[][]byte, block format.Block, row int) {
	if len(*keys) < h.limit {
		h.scratch = block.Row(min(row, block.Rows()-1), h.row, h.scratch[:0])
		*keys = append(*keys, key.Append(nil, h.row, h.columns))
	}
}
