package engine

import (
	"context"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tiers"
)

// probe is the way down one file to the block that can hold a key, or in which a query starts.
type probe struct {
	file  *tiers.File
	key   cell.Row
	query *plan
	// encoded is the key, if its row alone will do.
	encoded []byte
	// filtered says that the leaf's filter may end the probe.
	filtered bool
	// walking says that the block's neighbours will probably be wanted too.
	walking bool
	hash    uint64
	id, age int // the caller's, and its level's

	root, leaf, cached *tiers.Piece
	block              format.Block
	blockAt            int
	waited             bool
	// answer is set, and block is not, if a cache has kept the key's row.
	answer tiers.Answer
}

// reachedPlace is the probe's block or, if the filter has ended it, its leaf.
func (p *probe) reachedPlace() tiers.Place {
	if p.cached != nil {
		return p.cached.Place
	}
	return p.leaf.Place
}

func (p *probe) forget() {
	p.root = nil
	p.leaf = nil
	p.cached = nil
	p.block = nil
	p.answer = nil
}

// seek returns the child of a root or leaf to go down to.
func (p *probe) seek(node *tiers.Piece) int {
	if p.query != nil {
		return p.query.firstChild(node)
	}
	return node.Seek(p.key)
}

// descend goes as far down as it can with no fetch. If one is needed, the error is tiers.ErrCold.
func (p *probe) descend(ctx context.Context, reads *tiers.Reads) (err error) {
	if p.answer != nil {
		return nil
	}
	if p.root == nil {
		if p.root, err = p.file.LoadRoot(ctx, reads); err != nil {
			return err
		}
	}
	if p.leaf == nil {
		if p.leaf, err = p.root.LoadLeaf(ctx, p.seek(p.root), reads); err != nil {
			return err
		}
	}
	if p.cached != nil || p.filtered && !p.leaf.MayContain(p.hash) {
		return nil
	}
	if p.query != nil && p.leaf.Mapped != nil { // there is nothing to fetch for its cursor
		return nil
	}
	p.blockAt = p.seek(p.leaf)
	if p.query != nil && p.query.expected > 0 && p.blockAt < p.leaf.Len() { // its first blocks may have come already
		p.blockAt = p.query.span(p.leaf, p.blockAt, 0, tiers.BoundedSpanBytes).FirstMissing()
	}
	p.block, p.cached = p.leaf.Resident(p.blockAt)
	if p.block != nil {
		return p.leaf.AdmitResident(ctx, p.blockAt, p.cached)
	}
	p.block, p.cached, err = p.leaf.LoadBlock(ctx, p.blockAt, reads)
	return err
}

// hasKey reports whether a probe that has been reached has found its key, with a row or as dead.
func (p *probe) hasKey() bool {
	if p.block == nil {
		return p.answer.IsStored()
	}
	row := p.block.Candidate(p.block.All(), p.key)
	if row >= 0 && p.block.Confirm(p.key, row) {
		return true
	}
	if p.cached != nil {
		p.cached.Heat.Touch(max(row, 0))
	}
	return false
}
